#include "ir/parser.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/text/parse_schedule.h"

namespace lanewise::ir {
namespace {

using text::TokenKind;

/// Takes the next word off `text`. An `=` is a word even without spaces around it.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view word = text.substr(0, text.starts_with('=') ? 1 : text.find_first_of(" \t="));
  text.remove_prefix(word.size());
  return word;
}

std::optional<InputHint> read_hint(const text::Token& comment) {
  std::string_view rest = comment.text.substr(1);
  if (take_word(rest) != "input") return std::nullopt;
  InputHint hint{.name = std::string(take_word(rest)), .line = comment.line};
  const std::string_view relation = take_word(rest);
  if (relation == "=") hint.value = take_word(rest);
  if (relation == "in") {
    hint.low = take_word(rest);
    hint.high = take_word(rest);
  }
  return hint.value.empty() && hint.high.empty() ? std::nullopt : std::optional(hint);
}

/// The closing brace of a kernel, or else the end of the file.
const text::Token& end_of_kernel(text::Tokens& tokens, std::string_view name) {
  const auto more = [&] { return tokens.peek().kind != TokenKind::End; };
  while (more() && !(tokens.at("kernel") && tokens.at(name, 1))) tokens.take();
  while (more() && !tokens.at("{")) tokens.take_with_contents();
  return tokens.peek(tokens.peek().to_partner);
}

}  // namespace

std::vector<Kernel> parse(std::string_view text, std::string_view file_name) {
  text::Tokens tokens(text, file_name);
  tokens.skip_separators();
  if (tokens.skip("version") && !tokens.skip("1")) {
    tokens.fail_expecting("1, the only version of the format that this release reads");
  }
  std::vector<Kernel> kernels;
  std::unordered_set<std::string_view> names;
  for (tokens.skip_separators(); kernels.empty() || tokens.peek().kind != TokenKind::End; tokens.skip_separators()) {
    if (tokens.at("schedule")) {
      text::parse_schedule_block(tokens, kernels);
      continue;
    }
    std::string label = tokens.skip("@") ? tokens.take_string() : "";
    const int line = tokens.expect("kernel").line;
    const text::Token& name = tokens.expect_name();
    if (!names.insert(name.text).second) tokens.fail(name, "there is already a kernel named " + quoted(name.text));
    if (names.size() > kMaxKernels)
      tokens.fail(name, "a file holds at most " + std::to_string(kMaxKernels) + " kernels");
    kernels.push_back(text::KernelParser(tokens, name, {line, std::move(label)}).parse());
  }
  return kernels;
}

Schedule parse_schedule(std::string_view text, std::string_view file_name) {
  text::Tokens tokens(text, file_name, /*is_schedule=*/true);
  tokens.skip_separators();
  if (!tokens.skip("schedule")) return {text::parse_steps(tokens)};
  Schedule schedule;
  if (tokens.peek().kind == TokenKind::Name && (!tokens.at("exactly") || tokens.at("exactly", 1))) tokens.take();
  schedule.is_exact = tokens.skip("exactly");
  tokens.expect("{");
  schedule.steps = text::parse_steps(tokens);
  tokens.expect("}");
  tokens.skip_separators();
  if (tokens.peek().kind != TokenKind::End) tokens.fail_expecting("the end of the schedule");
  return schedule;
}

int last_line_of(std::string_view text, std::string_view kernel_name) {
  text::Tokens tokens(text, kernel_name);
  return end_of_kernel(tokens, kernel_name).line;
}

std::vector<InputHint> input_hints(std::string_view text, std::string_view kernel_name) {
  text::Tokens tokens(text, kernel_name);
  const int last_line = end_of_kernel(tokens, kernel_name).line;
  std::vector<InputHint> hints;
  std::unordered_map<std::string, std::size_t> positions;
  for (const text::Token& comment : tokens.comments()) {
    const std::optional<InputHint> hint = read_hint(comment);
    if (!hint) continue;
    const auto [found, is_new] = positions.emplace(hint->name, hints.size());
    if (is_new) hints.push_back(*hint);
    if (hint->line <= last_line) hints[found->second] = *hint;
  }
  return hints;
}

}  // namespace lanewise::ir
