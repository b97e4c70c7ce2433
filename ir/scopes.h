#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/node_table.h"

namespace lanewise::ir {

/// What a value depends on: sizes and constants alone, or more.
enum class Origin : std::uint8_t { Sizes, Data };

/// Knows which variables and buffers are in scope during a walk through a kernel, and so which expressions are.
/// A broken rule throws a plain `Error` with the cause.
class Scopes {
 public:
  void open() { serials_.push_back(++last_serial_); }
  void close() { serials_.pop_back(); }

  /// A parameter belongs to the outermost scope, and anything else to the innermost.
  void bind(Expr variable, Origin origin);
  void declare(const Buffer* buffer);
  /// Ends the scope of a local of the innermost block.
  void release(const Buffer* buffer);

  /// Requires that all of `expr` is in scope. A node is looked at once for as long as it stays in scope.
  Origin require(Expr expr);
  void require(const Buffer* buffer) const;

 private:
  /// The innermost scope that something depends on. No scope has the serial 0.
  struct Home {
    std::uint32_t level = 0;
    std::uint32_t serial = 0;
    Origin origin = Origin::Sizes;
  };

  Home home_at(std::uint32_t level, Origin origin) const { return {level, serials_[level], origin}; }
  std::uint32_t innermost() const { return static_cast<std::uint32_t>(serials_.size() - 1); }
  bool is_open(const Home& home) const { return home.level <= innermost() && serials_[home.level] == home.serial; }

  std::uint32_t last_serial_ = 1;
  std::vector<std::uint32_t> serials_{last_serial_};  ///< Of the open scopes, outermost first.
  NodeTable<Home> nodes_;
  std::unordered_map<const Buffer*, Home> buffers_;
};

}  // namespace lanewise::ir
