#pragma once

// What every function of the C interface is made of: no exception gets out, pointers and enumerations are checked,
// and results are zero unless the call succeeds.

#include <lanewise.h>

#include <algorithm>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <lanewise/lanewise.hpp>

namespace lanewise::api::c {

/// A mistake in a call itself, whose message is given the function's name.
class BadCall : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Keeps the exception that is being handled as this thread's last error.
lw_status record_failure(const std::source_location& function) noexcept;

template <class Work>
lw_status guarded(Work work, const std::source_location& function = std::source_location::current()) noexcept {
  try {
    work();
    return LW_OK;
  } catch (...) {
    return record_failure(function);
  }
}

[[noreturn]] void refuse_null(std::string_view name);
[[noreturn]] void refuse_choice(std::string_view name, std::int32_t value);
[[noreturn]] void refuse_capacity(std::size_t capacity, std::size_t needed);

template <class Thing>
Thing& required(Thing* pointer, std::string_view name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

inline const char* text_of(const char* text, std::string_view name) { return &required(text, name); }

template <class Element>
std::span<Element> array_of(Element* first, std::size_t count, std::string_view name) {
  if (first == nullptr && count > 0) refuse_null(name);
  return {first, count};
}

/// `value` as the C++ enumeration that ends with `last`.
template <class Enum>
Enum choice(std::int32_t value, Enum last, std::string_view name) {
  if (value < 0 || value > static_cast<std::int32_t>(last)) refuse_choice(name, value);
  return static_cast<Enum>(value);
}

inline Type type_of(lw_type type) { return choice(type, Type::F8E5M2, "type"); }

/// A function with one returned value, which `work` computes. It is written last, since it may be an input too.
template <class Result, class Work>
lw_status returning(Result* result, Work work,
                    const std::source_location& function = std::source_location::current()) noexcept {
  Result value{};
  const lw_status status = guarded(
      [&] {
        if (result == nullptr) refuse_null("the last parameter, for the result,");
        value = work();
      },
      function);
  if (result != nullptr) *result = value;
  return status;
}

/// The same for two, which `work` gives as a pair.
template <class First, class Second, class Work>
lw_status returning(First* first, Second* second, Work work,
                    const std::source_location& function = std::source_location::current()) noexcept {
  if (first != nullptr) *first = {};
  if (second != nullptr) *second = {};
  return guarded(
      [&] {
        if (first == nullptr || second == nullptr) refuse_null("a parameter for a result");
        std::tie(*first, *second) = work();
      },
      function);
}

/// Whether a buffer is to be filled with `needed` elements, as opposed to a question about their number.
template <class Element>
bool wants_elements(Element* buffer, std::size_t capacity, std::size_t needed) {
  if (buffer == nullptr && capacity == 0) return false;
  if (buffer == nullptr) refuse_null("the buffer");
  if (capacity < needed) refuse_capacity(capacity, needed);
  return true;
}

/// A function that fills a buffer with the vector that `work` computes, and returns its length.
template <class Element, class Work>
lw_status filling(Element* buffer, std::size_t capacity, std::size_t* count, Work work,
                  const std::source_location& function = std::source_location::current()) noexcept {
  return returning(
      count,
      [&] {
        array_of(buffer, capacity, "the buffer");
        const std::vector<Element>& elements = work();
        if (wants_elements(buffer, capacity, elements.size())) std::ranges::copy(elements, buffer);
        return elements.size();
      },
      function);
}

}  // namespace lanewise::api::c
