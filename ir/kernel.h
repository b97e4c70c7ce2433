#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/expr.h"
#include "ir/schedule.h"
#include "ir/stmt.h"

namespace lanewise::ir {

/// A size or scalar (`variable`), or else a `buffer`.
struct Param {
  Expr variable = nullptr;
  const Buffer* buffer = nullptr;

  const std::string& name() const { return buffer != nullptr ? buffer->name : variable->name; }
  Type type() const { return buffer != nullptr ? buffer->type : variable->type; }
};

/// Copies share their `Context`, so they belong to one thread.
struct Kernel {
  std::string name;
  std::vector<Param> params;
  Block body;
  std::shared_ptr<Context> context;
  Location location;
  /// Conditions on the sizes under which `body` was optimized. A call that breaks one needs a version without them.
  std::vector<Expr> assumptions;
  Schedule schedule;  ///< As its author gave it; mostly empty.
};

/// The most that a size, or the length of a buffer, may be.
constexpr std::int64_t kMaxSize = std::int64_t{1} << 48;

}  // namespace lanewise::ir
