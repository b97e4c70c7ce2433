#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/analysis/facts.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {

/// `f(j + period) == f(j) + shift` for every `j` of a loop.
struct Periodicity {
  std::int64_t period = 1;
  std::int64_t shift = 0;
};

/// How values differ across the lanes when one loop runs as a vector.
class LaneShapes {
 public:
  /// The facts are consulted as they stand at each question, which must be asked from inside the loop.
  LaneShapes(Facts& facts, const For& loop);

  Facts& facts() const { return facts_; }
  Expr variable() const { return variable_; }
  /// False for a uniform value, which is the same in every lane.
  bool varies(Expr expr) const { return varies_(expr); }
  /// For a new variable.
  void add_varying(Expr variable) { varies_.add(variable); }
  /// Whether each lane has a copy of its own of this buffer.
  bool is_private(const Buffer* buffer) const { return private_.contains(buffer); }
  /// `{the terms that vary, the uniform rest}` of an `i64` expression.
  std::pair<Polynomial, Polynomial> split(Expr expr) const;

  /// For an expression of the loop's variable alone.
  std::optional<Periodicity> periodicity(Expr expr);
  /// About how much a value that moves steadily, like a resampler's index, changes from one lane to the next.
  std::optional<double> slope(Expr expr);
  std::optional<double> slope(const Polynomial& polynomial);

 private:
  std::optional<Periodicity> compute_periodicity(Expr expr);
  std::optional<double> compute_slope(Expr expr);

  Facts& facts_;
  Expr variable_;
  Dependence varies_;
  BufferSet private_;
  std::unordered_map<Expr, Expr> values_;
  std::unordered_map<Expr, std::optional<Periodicity>> periodicities_;
  std::unordered_map<Expr, std::optional<double>> slopes_;
  int slope_depth_ = 0;
};

/// The load that a `Let` is, with or without a guard; or null.
Expr load_of(const Let& let);

}  // namespace lanewise::ir
