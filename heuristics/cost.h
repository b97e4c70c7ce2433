// The static estimate of what loops cost, by which the heuristics choose.
#pragma once

#include <cstdint>

#include "ir/analysis/access.h"
#include "ir/analysis/facts.h"
#include "ir/analysis/trips.h"

namespace lanewise::heuristics {

/// What things cost on a target, in the unit of `OpInfo::cost`.
struct Prices {
  ir::AccessRules rules;
  double gathered_lane = 2.4;
  double scattered_lane = 5;
  double strided_load_lane = 1.4;
  double strided_store_lane = 3;
  double masked_store = 30;
  double window_register = 3;                  ///< Loading and permuting one register of a window.
  bool has_wide_integer_instructions = false;  ///< 64-bit multiplications, minima and conversions.
};

/// The least work that is worth waking a thread for: several microseconds.
constexpr double kTaskCost = 30000;

/// The work of one iteration of a loop, scalar or vector, with the loops inside it.
struct Work {
  double cost = 0;
  int operations = 0;
  int non_contiguous = 0;  ///< Loads, stores and operations that go lane by lane.
  int irregular = 0;       ///< Those, and the accesses that need shuffles or masks.
  int math_calls = 0;      ///< Approximate functions, each a long chain of instructions.
};

/// With `loop` running `lanes` iterations at a time. The facts are those outside it.
Work estimate_iteration(ir::Facts& facts, const ir::For& loop, int lanes, const Prices& prices);
/// The cost of a block if each innermost loop runs in the better way of scalar and vector.
double estimate_block(ir::Facts& facts, const ir::Block& block, const Prices& prices);
/// What one iteration of an outer loop around a recurrence computes outside its inner loops, as scalar code. Other
/// outer loops compute little there, and get 0.
double estimate_between_loops(ir::Facts& facts, const ir::For& loop, const Prices& prices);
/// The cost of all iterations, with a masked or overlapped last one.
double estimate_loop(ir::Facts& facts, const ir::For& loop, int lanes, const Work& work);

}  // namespace lanewise::heuristics
