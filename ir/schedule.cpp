#include "ir/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "ir/text/syntax.h"

namespace lanewise::ir {

Step& Step::with(std::string word, std::vector<std::string> values) {
  clauses.push_back({std::move(word), std::move(values)});
  return *this;
}

Step& Step::with(std::string word, std::int64_t number) {
  return with(std::move(word), std::vector{std::to_string(number)});
}

const std::vector<std::string>& Step::values(std::string_view word) const {
  static const auto& none = *new std::vector<std::string>;
  const auto found = std::ranges::find(clauses, word, &Clause::word);
  return found != clauses.end() ? found->values : none;
}

std::optional<std::string> Step::name(std::string_view word) const {
  return values(word).empty() ? std::nullopt : std::optional(values(word).front());
}

std::optional<std::int64_t> Step::number(std::string_view word) const {
  return values(word).empty() ? std::nullopt : as_number(values(word).front());
}

std::optional<std::int64_t> as_number(std::string_view value) {
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  return stop == value.data() + value.size() && error == std::errc{} ? std::optional(number) : std::nullopt;
}

std::string schedule_name(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !text::is_word_character(c); }, '_');
  if (name.empty() || text::is_digit(name[0])) name.insert(0, "t");
  return text::is_reserved(name) ? name + "_" : name;
}

std::string print(const Step& step) {
  std::string line = step.verb;
  if (!step.subjects.empty()) line += fmt::format(" {}", fmt::join(step.subjects, ", "));
  for (const auto& [word, values] : step.clauses) line += fmt::format(" {} {}", word, fmt::join(values, ", "));
  return line;
}

std::string print(const Schedule& schedule, std::string_view kernel_name) {
  std::string block =
      fmt::format("schedule {}{} {{\n", schedule_name(std::string(kernel_name)), schedule.is_exact ? " exactly" : "");
  for (const Step& step : schedule.steps) {
    std::string reason = step.reason;
    std::ranges::replace_if(reason, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
    block += reason.empty() ? fmt::format("  {}\n", print(step)) : fmt::format("  {:<36}  # {}\n", print(step), reason);
  }
  return block + "}\n";
}

}  // namespace lanewise::ir
