#include "ir/suggest.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace lanewise::ir {
namespace {

constexpr std::size_t kLongestWord = 64;

constexpr auto kTranslations = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"float", "f32"},
    {"double", "f64"},
    {"half", "f16"},
    {"int", "i32"},
    {"long", "i64"},
    {"short", "i16"},
    {"char", "i8"},
    {"unsigned", "u32"},
    {"size_t", "i64"},
    {"float16", "f16"},
    {"float32", "f32"},
    {"float64", "f64"},
    {"bfloat16", "bf16"},
    {"float8_e4m3fn", "f8e4m3"},
    {"float8_e5m2", "f8e5m2"},
    {"int8", "i8"},
    {"int16", "i16"},
    {"int32", "i32"},
    {"int64", "i64"},
    {"uint8", "u8"},
    {"uint16", "u16"},
    {"uint32", "u32"},
    {"uint64", "u64"},
    {"where", "select"},
    {"maximum", "max"},
    {"minimum", "min"},
    {"fmax", "max"},
    {"fmin", "min"},
    {"fabs", "abs"},
    {"ln", "log"},
    {"sum", "reduce_sum"},
    {"True", "true"},
    {"False", "false"},
    {"INFINITY", "inf"},
    {"NAN", "nan"},
    {"NaN", "nan"},
    {"and", "&"},
    {"or", "|"},
    {"not", "~"},
    {"elif", "else if"},
    {"fabsf", "abs"},
    {"fmaxf", "max"},
    {"fminf", "min"},
    {"power", "pow"},
    {"prod", "reduce_prod"},
    {"argmax", "reduce_argmax"},
    {"argmin", "reduce_argmin"},
    {"assert", "check"},
    {"def", "kernel"},
    {"void", "kernel"},
    {"pi", "3.141592653589793"},
    {"M_PI", "3.141592653589793"},
});

/// Words that have no counterpart, and what to do.
constexpr auto kWorkarounds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"while", "the only loop is 'for i < n'"},
    {"break", "iterations run in any order, so put the work under an 'if'"},
    {"continue", "put the rest of the loop under an 'if'"},
    {"return", "a kernel returns nothing, so store to an 'out' buffer"},
    {"len", "use the 'size' parameter that gives the extent"},
    {"static_cast", "write a cast as in f32(x)"},
    {"clamp", "write min(max(x, low), high)"},
    {"clip", "write min(max(x, low), high)"},
    {"relu", "write max(x, 0)"},
    {"reduce_mean", "divide a 'reduce_sum' by the count"},
    {"reduce_all", "write 'reduce_min', which takes bool"},
});

bool differ_only_in_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

/// The insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() > kLongestWord) return {};
  const std::size_t too_far = word.size() < 2 ? 1 : word.size() < 6 ? 2 : 3;
  std::pair<std::size_t, std::string_view> best{too_far, {}};
  for (const std::string_view candidate : candidates) {
    if (candidate.size() + 2 < word.size() || candidate.size() > word.size() + 2) continue;
    best = std::min(best, {differ_only_in_case(word, candidate) ? 0 : edit_distance(word, candidate), candidate});
  }
  return best.second.empty() ? "" : "; did you mean " + quoted(best.second) + "?";
}

std::string suggest_translation(std::string_view word) {
  if (word != "size_t" && word.ends_with("_t")) word.remove_suffix(2);
  for (const auto& [foreign, ours] : kTranslations) {
    if (foreign == word) return "; write " + quoted(ours);
  }
  for (const auto& [foreign, advice] : kWorkarounds) {
    if (foreign == word) return "; " + std::string(advice);
  }
  return {};
}

std::string quoted(std::string_view text) {
  return "'" + std::string(text.substr(0, kLongestWord)) + (text.size() > kLongestWord ? "...'" : "'");
}

}  // namespace lanewise::ir
