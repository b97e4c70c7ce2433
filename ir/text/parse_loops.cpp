#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/text/slips.h"
#include "ir/typing.h"

namespace lanewise::ir::text {

void KernelParser::loop() {
  tokens_.expect("for");
  const std::size_t outer_names = defined_.size();
  range(false);
  while (tokens_.skip(",")) {
    tokens_.skip_separators();
    if (!tokens_.at("{") && !tokens_.at("in")) range(true);
  }
  awaited_.emplace_back();
  order();
  block(false);
  draft_.end_for();
  forget_since(outer_names);
  for (const Awaited& result : awaited_.back()) define(*result.name, {result.variable});
  awaited_.pop_back();
}

void KernelParser::range(bool joins) {
  const Token& first = tokens_.peek();
  // Such as `for (int i = 0`, `for (i < n)`, `for i in` or `for i <= n`.
  const std::size_t start = first.text == "(" ? 1 : 0;
  const bool is_new_name = tokens_.peek(start).kind == TokenKind::Name && !bindings_.contains(tokens_.peek(start).text);
  const std::string_view next = tokens_.peek(start + 1).text;
  const bool looks_like_c = start == 1 && (tokens_.at("=", 2) || tokens_.at("=", 3) || (is_new_name && next == "<"));
  if (looks_like_c || (is_new_name && (next == "in" || next == "=" || next == "<="))) {
    tokens_.fail(first, fmt::format("{}, with known names in its bounds", kLoopAdvice));
  }
  Expr begin = draft_.context().integer(0);
  if (!tokens_.at("<", 1) || first.kind == TokenKind::Number) {
    begin = bound();
    tokens_.expect("<=");
  }
  const Token& name = tokens_.expect_name();
  tokens_.expect("<");
  const Held held = hold(begin);
  const Expr end = bound();
  blame(name);
  define(name, {draft_.begin_for(std::string(name.text), release(held).expr(), end, joins)});
}

Expr KernelParser::bound() {
  const Token& first = tokens_.peek();
  const bool is_computed = tokens_.at("(", 1) && tokens_.skip(kComputedBound);
  const Operand operand = is_computed ? primary() : expression(Level::Sum);
  blame(first);
  return draft_.bound(operand);
}

void KernelParser::await(const Names& names, const Reduction& reduction, std::vector<Awaited>& awaited) {
  const std::size_t count = reduction.results.size();
  if (names.size() != count) {
    constexpr std::array kExamples{"result", "best, position", "mean, m2, count"};
    tokens_.fail(*names[0], fmt::format("'{0}' has {1} result{2}; write '{3} = {0}(...)'", name_of(reduction.kind),
                                        count, count == 1 ? "" : "s", kExamples.at(count - 1)));
  }
  for (std::size_t position = 0; position < count; ++position) {
    reduction.results[position]->name = names[position]->text;
    awaited.push_back({names[position], reduction.results[position]});
  }
}

void KernelParser::fold() {
  tokens_.expect("fold");
  std::vector<Reduction> reductions;
  std::vector<Awaited> results;
  do {
    const Names targets = names();
    tokens_.expect(":");
    const std::optional<ReduceKind> kind = reduction_named(tokens_.peek().text);
    if (!kind) tokens_.fail_expecting("a reduction, as in 'fold total: reduce_sum(f32)'");
    blame(tokens_.take());
    tokens_.expect("(");
    await(targets, reductions.emplace_back(draft_.new_reduction(*kind, type())), results);
    tokens_.expect(")");
    if (!folding_.emplace(targets[0]->text, reductions.back()).second) {
      tokens_.fail(*targets[0], quoted(targets[0]->text) + " is already being folded");
    }
  } while (list_goes_on());
  draft_.begin_fold(reductions);
  block(false);
  draft_.end_fold();
  for (const Reduction& reduction : reductions) folding_.erase(reduction.results[0]->name);
  for (const Awaited& result : results) define(*result.name, {result.variable});
}

void KernelParser::reduction(const Names& results, ReduceKind kind) {
  const Token& function = tokens_.take();
  tokens_.expect("(");
  const Operands arguments = operands(")");
  blame(function);
  if (const auto found = folding_.find(results[0]->text); found != folding_.end()) {
    const Reduction& folded = found->second;
    const bool matches =
        folded.kind == kind && std::ranges::equal(results, folded.results, {}, &Token::text, &Node::name);
    if (!matches) tokens_.fail(function, "this differs from what the 'fold' declares for " + quoted(results[0]->text));
    return draft_.accumulate(folded, arguments);
  }
  if (awaited_.empty()) tokens_.fail(function, quoted(function.text) + " needs a 'for' around it");
  await(results, draft_.reduce(kind, arguments), awaited_.back());
}

}  // namespace lanewise::ir::text
