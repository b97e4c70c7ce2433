// Ordered loops, variables and scans.

#include <fmt/core.h>

#include <array>

#include "ir/scan.h"
#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/typing.h"

namespace lanewise::ir::text {

void KernelParser::order() {
  if (tokens_.at("while")) tokens_.fail(tokens_.peek(), "'while' needs 'in order' before it");
  if (!tokens_.skip("in")) return;
  tokens_.expect("order");
  draft_.order_loop();
  if (!tokens_.skip_past_lines("while")) return;
  const Token& first = tokens_.peek();
  const Operand operand = expression();
  blame(first);
  Expr condition = typed(draft_.context(), operand);
  check_type(condition, Type::Bool, "a condition");
  draft_.break_if(draft_.context().make(Op::Not, {condition}));
}

void KernelParser::break_statement() {
  const Token& word = tokens_.take();
  if (!tokens_.skip("if")) tokens_.fail(word, "write 'break if CONDITION', directly in the body of a loop 'in order'");
  const Operand condition = expression();
  blame(word);
  draft_.break_if(condition);
}

void KernelParser::variable() {
  tokens_.take();
  const Token& name = tokens_.expect_name();
  if (!tokens_.skip("=")) tokens_.fail_expecting("'=' and a first value, which gives the type, as in 'var n = i32(0)'");
  const Operand value = expression();
  blame(name);
  define(name, {.buffer = draft_.add_variable(std::string(name.text), value)});
}

void KernelParser::update() {
  const Token& name = tokens_.expect_name();
  const auto found = bindings_.find(name.text);
  if (found == bindings_.end() || found->second.buffer == nullptr) {
    tokens_.fail(
        name, fmt::format("':=' changes a 'var', and {} is none; declare one with 'var', or write '=' to name a value",
                          quoted(name.text)));
  }
  const Buffer* target = found->second.buffer;
  const Token& symbol = tokens_.take();
  const Operand value = expression();
  blame(symbol);
  draft_.assign(target, value);
}

void KernelParser::scan(const Names& results) {
  const Token& function = tokens_.take();
  tokens_.expect("(");
  const Operands values = operands(")");
  if (values.size() != 1 || results.size() != 1)
    tokens_.fail(function, fmt::format("write 'so_far = {}(value)'", function.text));
  blame(function);
  Expr result = draft_.scan(scan_named(function.text).value_or(ReduceKind::Sum), values[0]);
  define(*results[0], {draft_.let(std::string(results[0]->text), result)});
}

/// As in `a, b = scan(x, y) from (1.0, 0.0) with (a1, b1, a2, b2) { a1 * a2, b1 * a2 + b2 }`.
void KernelParser::general_scan(const Names& results) {
  const Token& function = tokens_.take();
  tokens_.expect("(");
  const Operands values = operands(")");
  if (results.size() != values.size())
    tokens_.fail(function, fmt::format("a scan of {0} values has {0} results, not {1}", values.size(), results.size()));
  if (!tokens_.skip_past_lines("from")) tokens_.fail_expecting("'from' and the identities, as in 'from (0.0)'");
  tokens_.expect("(");
  const Operands identities = operands(")");
  if (!tokens_.skip_past_lines("with"))
    tokens_.fail_expecting("'with' and a combination, as in 'with (a, b) { a + b }'");
  const Token& opener = tokens_.expect("(");
  Names parameters;
  tokens_.list(")", [&] { parameters.push_back(&tokens_.expect_name()); });
  if (parameters.size() != 2 * values.size()) {
    tokens_.fail(opener, fmt::format("the combination takes {} names: the earlier tuple, and then the later one",
                                     2 * values.size()));
  }
  const auto name = [&](const Names& names, const std::vector<Expr>& variables) {
    for (std::size_t position = 0; position < names.size(); ++position) {
      variables[position]->name = names[position]->text;
      define(*names[position], {variables[position]});
    }
  };

  const std::size_t outer_names = defined_.size();
  blame(function);
  name(parameters, draft_.begin_scan(values, identities));
  tokens_.expect("{");
  for (tokens_.skip_separators(); tokens_.at("=", 1); tokens_.skip_separators()) assignment();
  const Token& first = tokens_.peek();
  Operands combined{expression()};
  while (tokens_.skip(",")) {
    tokens_.skip_separators();
    combined.push_back(expression());
  }
  tokens_.skip_separators();
  tokens_.expect("}");
  forget_since(outer_names);
  blame(first);
  name(results, draft_.end_scan(combined));
}

}  // namespace lanewise::ir::text
