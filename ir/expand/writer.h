#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ir/draft.h"

namespace lanewise::ir::expand {

/// An expression with C++ operators, which follow the typing rules of the text.
class Term {
 public:
  Term(Context& context, Expr expr) : context_(&context), expr_(expr) {}

  operator Operand() const { return expr_; }  // NOLINT(google-explicit-constructor)
  Expr expr() const { return expr_; }
  Type type() const { return expr_->type; }
  std::optional<std::int64_t> constant() const { return as_integer(expr_); }

  /// This is the first operand. Exact operations on constants are folded, so an expansion can choose by the result.
  Term apply(Op op, Operands others = {}) const;
  Term to(Type type) const;
  Term bits_as(Type type) const;

 private:
  Context* context_;
  Expr expr_;
};

inline Term operator+(Term a, const Operand& b) { return a.apply(Op::Add, {b}); }
inline Term operator-(Term a, const Operand& b) { return a.apply(Op::Sub, {b}); }
inline Term operator*(Term a, const Operand& b) { return a.apply(Op::Mul, {b}); }
inline Term operator&(Term a, const Operand& b) { return a.apply(Op::And, {b}); }
inline Term operator|(Term a, const Operand& b) { return a.apply(Op::Or, {b}); }
inline Term operator^(Term a, const Operand& b) { return a.apply(Op::Xor, {b}); }
inline Term operator<<(Term a, const Operand& b) { return a.apply(Op::Shl, {b}); }
inline Term operator>>(Term a, const Operand& b) { return a.apply(Op::Shr, {b}); }
inline Term operator<(Term a, const Operand& b) { return a.apply(Op::Lt, {b}); }
inline Term operator<=(Term a, const Operand& b) { return a.apply(Op::Le, {b}); }
inline Term operator>(Term a, const Operand& b) { return a.apply(Op::Gt, {b}); }
inline Term operator>=(Term a, const Operand& b) { return a.apply(Op::Ge, {b}); }
inline Term operator-(Term a) { return a.apply(Op::Neg); }
inline Term operator~(Term a) { return a.apply(Op::Not); }
inline Term equal(Term a, const Operand& b) { return a.apply(Op::Eq, {b}); }
inline Term min(Term a, const Operand& b) { return a.apply(Op::Min, {b}); }
inline Term max(Term a, const Operand& b) { return a.apply(Op::Max, {b}); }
inline Term select(Term condition, const Operand& a, const Operand& b) { return condition.apply(Op::Select, {a, b}); }
/// How many binary digits an `i64` from 0 to 2^51 has.
Term bit_width(Term count);

/// Writes the statements of an expansion into a draft. Its names start with `prefix`, apart from the user's.
class Writer {
 public:
  using Body = std::function<void(Term)>;

  Writer(Draft& draft, std::string prefix) : draft_(draft), prefix_(std::move(prefix)) {}

  Term term(Expr expr) const { return {draft_.context(), expr}; }
  Term integer(std::int64_t value, Type type = Type::I64) const { return term(draft_.context().integer(value, type)); }
  /// An `i64` operand of the construct, evaluated now. `role` is for the error, as in "a count".
  Term argument(const Operand& operand, std::string_view role);
  Term length(const Buffer* buffer) const;

  Term let(const std::string& name, Term value);
  void check(Term condition, std::string message);

  const Buffer* local(const std::string& name, Type type, Term length);
  /// Evaluated now, so that later stores do not change it.
  Term load(const Buffer* buffer, const Operand& offset);
  void store(const Buffer* buffer, const Operand& offset, const Operand& value);

  const Buffer* variable(const std::string& name, Term value);
  Term read(const Buffer* variable);
  void assign(const Buffer* variable, Term value) { draft_.assign(variable, value); }

  void loop(const std::string& name, Term count, const Body& body);
  void ordered_loop(const std::string& name, Term count, const Body& body);
  /// Folds what `body` gives over a loop.
  Term reduce(ReduceKind kind, const std::string& name, Term count, const std::function<Term(Term)>& body);
  /// Writes only one side if `condition` is a constant.
  void branch(Term condition, const std::function<void()>& then_body, const std::function<void()>& else_body = {});

 private:
  Draft& draft_;
  std::string prefix_;
};

}  // namespace lanewise::ir::expand
