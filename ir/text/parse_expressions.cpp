#include <fmt/core.h>

#include <array>
#include <limits>

#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/typing.h"

namespace lanewise::ir::text {
namespace {

std::optional<Op> infix_operator(const Token& token) {
  if (token.kind != TokenKind::Symbol) return std::nullopt;
  for (const OpInfo& row : all_ops()) {
    if (is_infix(row.op) && row.name == token.text) return row.op;
  }
  return std::nullopt;
}

Literal negated(Literal literal) {
  if (!literal.is_integer || literal.magnitude != 0) literal.value = -literal.value;
  return literal;
}

}  // namespace

Expr KernelParser::made_at(const Token& token, Expr expr) {
  if (expr->line == 0) expr->line = token.line;
  return draft_.admit(expr);
}

Operand KernelParser::release(const Held& held) {
  // An `if` further right has become a statement, which must not overtake this operand.
  const bool overtaken = held.position < draft_.position();
  if (!overtaken || held.operand.is_literal() || held.operand.expr()->arity == 0) return held.operand;
  return draft_.evaluate_at(held.position, held.operand.expr());
}

Operand KernelParser::expression(Level loosest) {
  Operand left = unary();
  while (true) {
    const std::optional<Op> op = infix_operator(tokens_.peek());
    if (!op || level_of(*op) < loosest) return left;
    const Token& symbol = tokens_.take();
    const Held held = hold(left);
    const Operand right = expression(tighter(level_of(*op)));
    if (is_comparison(*op) && infix_operator(tokens_.peek())) {
      tokens_.fail(tokens_.peek(), "comparisons do not chain, and '&' binds tighter; write (a < b) & (b < c)");
    }
    blame(symbol);
    left = made_at(symbol, make_operation(draft_.context(), *op, std::array{release(held), right}));
  }
}

Operand KernelParser::unary() {
  const Token& token = tokens_.peek();
  if (++nesting_ > kMaxNesting)
    tokens_.fail(token, fmt::format("expressions are nested more than {} deep", kMaxNesting));
  const bool negates = tokens_.skip("-");
  const bool inverts = !negates && tokens_.skip("~");
  const Operand operand = negates || inverts ? unary() : primary();
  --nesting_;
  if (!negates && !inverts) return operand;
  if (negates && operand.is_literal()) return negated(operand.literal());
  blame(token);
  return made_at(token, make_operation(draft_.context(), negates ? Op::Neg : Op::Not, {&operand, 1}));
}

Operand KernelParser::primary() {
  const Token& token = tokens_.peek();
  if (token.kind == TokenKind::Number) return tokens_.number(tokens_.take());
  if (token.kind == TokenKind::Name) return named();
  if (tokens_.skip("true") || tokens_.skip("false")) return draft_.context().boolean(token.text == "true");
  if (tokens_.skip("inf")) return std::numeric_limits<double>::infinity();
  if (tokens_.skip("nan")) return std::numeric_limits<double>::quiet_NaN();
  if (tokens_.at("if")) {
    if (const std::optional<Operand> value = branch()) return *value;
    tokens_.fail(token, "this 'if' is used as a value, so each side must end in one");
  }
  if (!tokens_.skip("(")) tokens_.fail_expecting("a value");
  const Operand inner = expression();
  tokens_.expect(")");
  return inner;
}

Operand KernelParser::named() {
  const Token& name = tokens_.take();
  if (tokens_.skip("(")) return call(name);
  if (tokens_.skip("[")) {
    const Buffer* buffer = look_up_buffer(name);
    const Operands subscripts = operands("]");
    blame(name);
    return made_at(name, draft_.context().load(buffer, draft_.flat_offset(buffer, subscripts)));
  }
  const auto [variable, buffer, line] = look_up(name);
  if (buffer != nullptr && buffer->is_variable) return draft_.read(buffer);
  if (variable == nullptr) tokens_.fail(name, quoted(name.text) + " is a buffer; write a subscript after it");
  return variable;
}

Operand KernelParser::call(const Token& name) {
  blame(name);
  if (name.text == "search_left" || name.text == "search_right") return search(name, name.text == "search_right");
  if (!is_function(name.text)) {
    const auto found = bindings_.find(name.text);
    if (found == bindings_.end() || found->second.buffer == nullptr) refuse_function(name.text);
    tokens_.fail(name, quoted(name.text) + " is a buffer; write its subscripts in [ ]");
  }
  const Operands arguments = operands(")");
  blame(name);
  return made_at(name, make_call(draft_.context(), name.text, arguments));
}

Operands KernelParser::operands(std::string_view closer) {
  std::vector<Held> held;
  tokens_.list(closer, [&] {
    if (held.size() > kMaxRank) tokens_.fail(tokens_.peek(), fmt::format("a list has at most {} items", kMaxRank));
    held.push_back(hold(expression()));
  });
  // From the right, so that the positions of those further left stay true.
  const std::size_t end = draft_.position();
  Operands result;
  for (; !held.empty(); held.pop_back()) {
    result.insert(result.begin(), held.back().position < end ? release(held.back()) : held.back().operand);
  }
  return result;
}

}  // namespace lanewise::ir::text
