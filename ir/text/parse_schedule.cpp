#include "ir/text/parse_schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/transform/verb.h"

namespace lanewise::ir::text {
namespace {

bool is_word(const Token& token) { return token.kind == TokenKind::Name || token.kind == TokenKind::Keyword; }

std::vector<std::string> parse_list(Tokens& tokens) {
  std::vector<std::string> values;
  do {
    if (!is_word(tokens.peek()) && tokens.peek().kind != TokenKind::Number)
      tokens.fail_expecting("a name or a whole number");
    values.emplace_back(tokens.take().text);
  } while (tokens.skip(","));
  return values;
}

Step parse_step(Tokens& tokens) {
  if (!is_word(tokens.peek())) tokens.fail_expecting("a step, such as 'split i by 8'");
  const Token& verb = tokens.take();
  Step step{.verb = std::string(verb.text), .origin = tokens.origin_of(verb)};
  std::vector<std::vector<std::string>> lists;
  while (tokens.peek().kind != TokenKind::Separator && tokens.peek().kind != TokenKind::End && !tokens.at("}"))
    lists.push_back(parse_list(tokens));
  // No word is reserved here. Clauses come in pairs, so an odd list out is the subjects.
  auto next = lists.begin();
  if (lists.size() % 2 == 1) step.subjects = *next++;
  for (; next != lists.end(); next += 2) step.with(fmt::to_string(fmt::join(next[0], ", ")), next[1]);
  try {
    check_syntax(step);
  } catch (const IllegalStep& error) {
    tokens.fail(verb, error.what());
  }
  return step;
}

}  // namespace

std::vector<Step> parse_steps(Tokens& tokens) {
  std::vector<Step> steps;
  std::size_t quoted_bytes = 0;
  for (tokens.skip_separators(); tokens.peek().kind != TokenKind::End && !tokens.at("}"); tokens.skip_separators()) {
    // Each step keeps a copy of its line, for errors.
    if (quoted_bytes > 4 * kMaxSourceBytes)
      tokens.fail(tokens.peek(), "the line is too long; give each step a line of its own");
    quoted_bytes += steps.emplace_back(parse_step(tokens)).origin.line_text.size();
  }
  return steps;
}

void parse_schedule_block(Tokens& tokens, std::vector<Kernel>& kernels) {
  const Token& start = tokens.expect("schedule");
  if (kernels.empty()) tokens.fail(start, "a schedule comes after its kernel");
  const auto named = [&](std::string_view name) {
    return std::ranges::find(kernels.rbegin(), kernels.rend(), name, &Kernel::name);
  };
  auto kernel = kernels.rbegin();
  if (is_word(tokens.peek()) && (!tokens.at("exactly") || named("exactly") != kernels.rend())) {
    const Token& name = tokens.take();
    kernel = named(name.text);
    if (kernel == kernels.rend()) {
      std::vector<std::string_view> names(kernels.size());
      std::ranges::transform(kernels, names.begin(), &Kernel::name);
      tokens.fail(name, "no kernel above is named " + quoted(name.text) + suggest(name.text, names));
    }
  }
  // A printed schedule holds the steps that it was made from, so it takes their place.
  if (tokens.skip("exactly")) {
    kernel->schedule = {.is_exact = true};
  }
  tokens.expect("{");
  std::ranges::move(parse_steps(tokens), std::back_inserter(kernel->schedule.steps));
  tokens.expect("}");
}

}  // namespace lanewise::ir::text
