// The rules of scans, which the parser, the builder and the verifier share.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_set>

#include "ir/stmt.h"

namespace lanewise::ir {

/// The kind of "scan_sum", "scan_prod", "scan_min" or "scan_max".
std::optional<ReduceKind> scan_named(std::string_view name);
std::string_view scan_name(ReduceKind kind);

/// One of those over `value`, still without its result. Throws `Error` if it does not take the value's type.
Scan named_scan(Context& context, ReduceKind kind, Expr value);

/// Throws `Error` unless the identities and the combination suit the values.
void check_scan(const Scan& scan);

/// That a combination can compute `value` from what is `known` in it, which then grows.
void check_in_combination(Expr value, std::unordered_set<Expr>& known);

}  // namespace lanewise::ir
