#pragma once

#include <string>
#include <string_view>

#include "ir/expr.h"
#include "ir/text/syntax.h"

namespace lanewise::ir::text {

/// Appends `expr` as a tree, in parentheses if it binds more loosely than `level`. A constant is a bare literal if
/// `type_is_implied`, or if its type is the default one. Once `out` is `longest` bytes long, the rest is "...".
void append_expression(std::string& out, Expr expr, Level level = Level::Any, bool type_is_implied = false,
                       std::size_t longest = std::string::npos);

/// Whether an expression beside a literal gives it its type.
bool implies_type(Expr expr);

/// `text` as a string token.
std::string string_literal(std::string_view text);

}  // namespace lanewise::ir::text
