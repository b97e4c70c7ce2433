#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/draft.h"
#include "ir/text/syntax.h"
#include "ir/text/tokens.h"

namespace lanewise::ir::text {

/// Reads one kernel, from its parameter list on, into a `Draft`.
class KernelParser {
 public:
  KernelParser(Tokens& tokens, const Token& name, Location location);

  Kernel parse();

 protected:
  struct Binding {
    Expr variable = nullptr;
    const Buffer* buffer = nullptr;
    int line = 0;
  };
  /// A reduction's result, whose name starts to count when its loop or fold ends.
  struct Awaited {
    const Token* name;
    Expr variable;
  };
  /// An operand that has been read, and how many statements its block had then.
  struct Held {
    Operand operand;
    std::size_t position;
  };
  using Names = std::vector<const Token*>;

  // parse_statements.cpp
  void parameters();
  void parameter();
  void buffer(BufferKind kind);
  Type type();
  std::optional<Operand> block(bool may_have_value);
  std::optional<Operand> statement();
  bool at_declaration() const;
  std::optional<Operand> branch();
  void check();
  bool list_goes_on();
  void store();
  Names names();
  void assignment();

  // parse_loops.cpp
  void loop();
  void range(bool joins);
  Expr bound();
  void fold();
  void reduction(const Names& results, ReduceKind kind);
  void await(const Names& names, const Reduction& reduction, std::vector<Awaited>& awaited);

  // parse_order.cpp
  /// `in order` and `while`, after the ranges of a loop.
  void order();
  void break_statement();
  void variable();
  void update();
  void scan(const Names& results);
  void general_scan(const Names& results);

  // parse_sorting.cpp
  void sort();
  /// After the opening bracket.
  Operand search(const Token& function, bool right);

  // parse_expressions.cpp
  Operand expression(Level loosest = Level::Comparison);
  Operand unary();
  Operand primary();
  Operand named();
  Operand call(const Token& name);
  Operands operands(std::string_view closer);
  Held hold(const Operand& operand) const { return {operand, draft_.position()}; }
  /// The operand, evaluated where it was read if statements have come since.
  Operand release(const Held& held);
  Expr made_at(const Token& token, Expr expr);

  // names.cpp
  void define(const Token& name, Binding binding);
  const Binding& look_up(const Token& name) const;
  std::string advice_for_unknown(const Token& name) const;
  const Buffer* look_up_buffer(const Token& name) const;
  void forget_since(std::size_t count);

  /// The token that an error of the `Draft` or the typing rules is laid to.
  void blame(const Token& token) { blamed_ = &token; }

  Tokens& tokens_;
  Draft draft_;
  Location kernel_location_;
  const Token* blamed_;
  std::size_t nesting_ = 0;
  bool in_parameters_ = true;
  /// If it is set, a buffer may have no extents. It is then declared with one element, and listed here.
  std::optional<std::vector<std::string_view>> of_rank_zero_;
  std::unordered_map<std::string_view, Binding> bindings_;
  std::vector<std::string_view> defined_;                    ///< The keys of `bindings_`, oldest first.
  std::unordered_map<std::string_view, int> ended_;          ///< The line of each name whose scope has ended.
  std::vector<std::vector<Awaited>> awaited_;                ///< For each open `for`.
  std::unordered_map<std::string_view, Reduction> folding_;  ///< The reductions of the open `fold`s, by first name.
};

}  // namespace lanewise::ir::text
