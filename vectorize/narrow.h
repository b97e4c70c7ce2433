#pragma once

#include "ir/analysis/lane_shape.h"

namespace lanewise::vectorize {

/// Rewrites varying `i64` arithmetic to `i32`, which takes half the registers and has more instructions.
class Narrower {
 public:
  explicit Narrower(ir::LaneShapes& shapes) : shapes_(shapes), facts_(shapes.facts()), context_(facts_.context()) {}

  /// An `i32` expression for the low 32 bits of an `i64`.
  ir::Expr low_bits(ir::Expr expr);
  /// `expr` computed from narrowed operands, or null if that is not possible or not new.
  ir::Expr rewrite(ir::Expr expr);
  /// Drops what was found under facts that no longer hold.
  void forget() { known_.clear(); }

 private:
  ir::Expr narrow_operation(ir::Expr expr);
  ir::Expr narrow_sum(ir::Expr expr);
  ir::Expr narrow_side(ir::Expr select, bool truth);
  bool operands_fit(ir::Expr expr);

  ir::LaneShapes& shapes_;
  ir::Facts& facts_;
  ir::Context& context_;
  std::unordered_map<ir::Expr, ir::Expr> known_;
};

}  // namespace lanewise::vectorize
