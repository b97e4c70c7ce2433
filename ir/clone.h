#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "ir/kernel.h"

namespace lanewise::ir {

/// `kernel` in a `Context` of its own. Passes that start from a clone disturb no other thread, and give the same
/// result however often the kernel has been compiled before. Each use of a size in `values` becomes that constant.
Kernel clone(const Kernel& kernel, const std::unordered_map<Expr, std::int64_t>& values = {});

/// The body of `callee` in `context`, with one of `arguments` in place of each parameter. A size or scalar may be given
/// any expression of its type.
Block inlined(Context& context, const Kernel& callee, std::span<const Param> arguments);

/// An extent of another kernel in `context`, with an expression for each of its sizes.
Expr with_sizes(Context& context, Expr extent, const std::unordered_map<Expr, Expr>& sizes);

}  // namespace lanewise::ir
