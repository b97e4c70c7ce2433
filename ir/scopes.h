#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// The most that a value depends on: sizes and constants; loop variables too; or scalars and memory too.
enum class Origin : std::uint8_t { Sizes, Loops, Data };

/// Knows which variables and buffers are in scope during a walk through a kernel, and so which expressions are.
/// A broken rule throws a plain `Error` with the cause.
class Scopes {
 public:
  void open() { serials_.push_back(++last_serial_); }
  void close() { serials_.pop_back(); }

  /// A parameter belongs to the outermost scope, and anything else to the innermost.
  void bind(Expr variable, Origin origin);
  void declare(const Buffer* buffer);

  /// Requires that all of `expr` is in scope. A node is looked at once for as long as it stays in scope.
  Origin require(Expr expr);
  void require(const Buffer* buffer) const;

 private:
  /// The innermost scope that something depends on.
  struct Home {
    std::size_t level = 0;
    std::size_t serial = 0;
    Origin origin = Origin::Sizes;
  };

  Home home_at(std::size_t level, Origin origin) const { return {level, serials_[level], origin}; }
  template <class Key>
  bool in_scope(const std::unordered_map<Key, Home>& homes, Key key) const;

  std::vector<std::size_t> serials_{0};
  std::size_t last_serial_ = 0;
  std::unordered_map<Expr, Home> nodes_;
  std::unordered_map<const Buffer*, Home> buffers_;
};

}  // namespace lanewise::ir
