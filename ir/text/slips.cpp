#include "ir/text/slips.h"

#include <array>
#include <utility>

#include "ir/suggest.h"

namespace lanewise::ir::text {
namespace {

constexpr std::string_view kContinuationAdvice = "to go on in the next line, put the expression in parentheses";
constexpr std::string_view kChoiceAdvice = "write select(c, a, b), or if c { a } else { b }";
constexpr std::string_view kUpdateAdvice = "write it out, as in y[i] = y[i] * v";
constexpr std::string_view kModuleAdvice = "write a function without its module, as in exp(x)";

constexpr auto kForeignSymbols = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"&&", "write '&', with each comparison in parentheses: (a < b) & (c < d)"},
    {"||", "write '|', with each comparison in parentheses: (a < b) | (c < d)"},
    {"**", "write pow(a, b)"},
    {"/*", kCommentAdvice},
    {"-=", "write '+=' and negate the value"},
    {"*=", kUpdateAdvice},
    {"/=", kUpdateAdvice},
    {"++", "a loop is written 'for i < n', and 'y[i] += 1' adds one"},
    {"<>", "write '!='"},
    {"=<", "write '<='"},
    {"=>", "write '>='"},
    {"->", "a kernel returns nothing, so give it an 'out' buffer"},
    {"::", kModuleAdvice},
    {".", kModuleAdvice},
    {"!", "write '~' to negate a bool"},
    {"?", kChoiceAdvice},
    {"'", "a string stands in double quotes"},
    {"\\", kContinuationAdvice},
    {"\xC2\xA0", "it is a no-break space, so write a plain one"},
    {"\xE2\x80\x8B", "it is a zero-width space, so delete it"},
    {"\xEF\xBB\xBF", "it is an invisible byte-order mark, so delete it"},
    {"\xC3\x97", "write the ASCII '*'"},
    {"\xE2\x88\x92", "write the ASCII '-'"},
    {"\xE2\x80\x93", "write the ASCII '-'"},
    {"\xE2\x80\x9C", "write the ASCII '\"'"},
});

std::string_view advice_for_value(const Token& previous, const Token& found) {
  if (found.text == "=") return previous.text == "==" ? "write '==' to compare" : kUpdateAdvice;
  if (found.kind == TokenKind::String) return kCommentAdvice;
  if (is_line_end(found) || (is_line_end(previous) && found.kind == TokenKind::Symbol)) return kContinuationAdvice;
  return found.text == "+" ? "leave it out" : "";
}

std::string_view advice_for(std::string_view wanted, const Token& previous, const Token& found) {
  if (found.text == "//") return kCommentAdvice;
  if (found.text == "[" && previous.text == "]") return "write one pair of brackets, as in x[i, j]";
  if (found.text == ":" && wanted == "',' or ']'") return "there are no slices, so write a loop";
  if (wanted == "a value") return advice_for_value(previous, found);
  if (wanted == "'<'" || wanted == "'<='") return kLoopAdvice;
  if (wanted == "'{'") return found.text == "=" ? "write '==' to compare" : "every block stands in braces";
  if (wanted == "'kernel'") return "write one as in 'kernel zero(size n, out y: f32[n]) { ... }'";
  return found.text == "if" ? kChoiceAdvice : "";
}

}  // namespace

std::optional<std::string> foreign_symbol(std::string_view text) {
  for (const auto& [symbol, advice] : kForeignSymbols) {
    if (symbol[0] == text[0] && text.starts_with(symbol))
      return "there is no " + quoted(symbol).append("; ").append(advice);
  }
  return std::nullopt;
}

std::string advise(std::string_view wanted, const Token& previous, const Token& found) {
  if (std::string translation = suggest_translation(found.text); !translation.empty()) return translation;
  const std::string_view advice = advice_for(wanted, previous, found);
  return advice.empty() ? "" : "; " + std::string(advice);
}

}  // namespace lanewise::ir::text
