#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/operand.h"
#include "ir/stmt.h"

// The typing rules that the parser, the builder and the verifier share. A broken rule throws a plain `Error` with the
// cause, to which the caller adds the place.

namespace lanewise::ir {

/// A literal as a constant of `type`; an expression as it is.
Expr typed(Context& context, const Operand& operand, Type type);
/// The same where nothing gives a literal its type.
Expr typed(Context& context, const Operand& operand);
/// The same for operands that stand beside each other.
std::vector<Expr> typed_alike(Context& context, std::span<const Operand> operands);

Expr make_operation(Context& context, Op op, std::span<const Operand> operands);
Expr make_cast(Context& context, Type type, const Operand& operand);
Expr make_bitcast(Context& context, Type type, const Operand& operand);
/// Whether `name` is an operator, function, cast or bitcast in text.
bool is_function(std::string_view name);
/// For a name that is none of those.
[[noreturn]] void refuse_function(std::string_view name);
/// One of those, by its name.
Expr make_call(Context& context, std::string_view name, std::span<const Operand> operands);

/// That a node suits its operands.
void check_node(Expr node);
/// `role` says what the expression is, as in "a subscript".
void check_type(Expr expr, Type type, std::string_view role);
void check_sides(Expr then_value, Expr else_value);
void check_store(const Store& store);

/// Whether the node itself, apart from its operands, can fail at run time.
bool can_fail(Expr node);

/// "reduce_sum" and so on.
std::string_view name_of(ReduceKind kind);
std::optional<ReduceKind> reduction_named(std::string_view name);
/// "; did you mean ...?" for an unknown function or reduction, or nothing.
std::string suggest_function(std::string_view name);
/// The types of the results of a reduction over values of `type`.
std::vector<Type> result_types(ReduceKind kind, Type type);
/// The two operands of `reduce_dot`. A literal takes the type of the other.
std::array<Expr, 2> factors(Context& context, std::span<const Operand> operands);
void check_reduced(ReduceKind kind, Type type, std::span<const Expr> operands);

}  // namespace lanewise::ir
