#include "codegen/names.h"

#include <algorithm>
#include <ranges>

#include "ir/op.h"

namespace lanewise::codegen {
namespace {

/// C++'s own words, predefined macros, and what emitted code names besides the operations and types of the IR.
constexpr std::string_view kReserved =
    "alignas alignof and and_eq asm auto bitand bitor break case catch char char8_t char16_t char32_t class compl "
    "concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default "
    "delete do double dynamic_cast else enum explicit export extern false float for friend goto if import inline int "
    "long module mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct "
    "switch template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual "
    "void volatile wchar_t while xor xor_eq linux unix i386 errno assert "
    "lanewise unfused_sum arguments runtime failure fail parallel_for any all first_lane last_lane shuffle permute "
    "transpose "
    "transpose_copy gather gather_near load_lanes load_strided store_strided scatter scatter_add "
    "Vec Mask Status Runtime Failure Scratch Divider Sum CascadedSum Prod Min Max Any Xor ArgMin ArgMax Welford "
    "add_groups load_group load_groups Dot Entry Task run_apart ScratchPool PooledScratch";

bool is_reserved(const std::string& name) {
  // Never destroyed, so that a thread may still compile while the process exits.
  static const auto& reserved = *new std::unordered_set<std::string>([] {
    std::unordered_set<std::string> words;
    for (std::size_t start = 0; start < kReserved.size();) {
      const std::size_t stop = std::min(kReserved.find(' ', start), kReserved.size());
      words.emplace(kReserved.substr(start, stop - start));
      start = stop + 1;
    }
    for (const ir::OpInfo& row : ir::all_ops()) words.emplace(row.vec_function);
    return words;
  }());
  return reserved.contains(name) || ir::type_named(name).has_value();
}

bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string as_identifier(std::string_view name_in_source) {
  constexpr std::size_t kMaxLength = 64;
  std::string name;
  for (const char letter : name_in_source.substr(0, kMaxLength)) {
    if (is_lower(letter) || is_upper(letter) || is_digit(letter)) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "value";
  if (is_digit(name[0])) name.insert(0, "value_");
  const bool could_be_macro = name.size() > 2 && std::ranges::none_of(name, is_lower);
  const bool could_be_constant = name.size() > 1 && name[0] == 'k' && is_upper(name[1]);
  return could_be_macro || could_be_constant || name.starts_with("lanewise") ? "v_" + name : name;
}

}  // namespace

std::string Names::take(std::string_view name_in_source) {
  const std::string stem = as_identifier(name_in_source);
  int& suffix = last_suffix_[stem];
  const int earlier_suffix = suffix;
  std::string name = stem;
  while (in_use_.contains(name) || is_reserved(name)) name = stem + "_" + std::to_string(++suffix);
  in_use_.insert(name);
  taken_.push_back({name, &suffix, earlier_suffix});
  return name;
}

void Names::release_since(std::size_t mark) {
  for (; taken_.size() > mark; taken_.pop_back()) {
    in_use_.erase(taken_.back().name);
    *taken_.back().last_suffix = taken_.back().earlier_suffix;
  }
}

}  // namespace lanewise::codegen
