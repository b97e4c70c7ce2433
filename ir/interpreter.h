#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ir/kernel.h"

namespace lanewise::ir {

struct RunFailure {
  CheckKind kind = CheckKind::User;
  Location location;
  std::string subject;  ///< The check's message, or the name of the buffer or size.
  std::int64_t value = 0;
  std::int64_t limit = 0;
  std::string message;  ///< All of the above with the kernel's name, for people.
};

/// Runs a verified kernel in the plainest way, in loop order, up to its first failure. It is the oracle of the tests.
/// There is an argument for each parameter, in order: a buffer's first element, or the address of a size or scalar.
/// Float sums, products and Welford's statistics are kept in wider precision. `Kernel::assumptions` are not looked at.
std::optional<RunFailure> interpret(const Kernel& kernel, std::span<void* const> arguments);

/// `interpret`, where a race between iterations, or a read of a local's element that nothing has written, is a failure
/// too. The loops of the variables in `unmarked` count as independent, even if they are ordered.
std::optional<RunFailure> interpret_checked(const Kernel& kernel, std::span<void* const> arguments,
                                            std::span<const Expr> unmarked = {});

/// Whether every one of `Kernel::assumptions` is true of these arguments.
bool assumptions_hold(const Kernel& kernel, std::span<void* const> arguments);

}  // namespace lanewise::ir
