// Cuts a large reduction, scan or scatter-add over an outermost loop into parts that threads can take.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// The parts read the terms twice. That costs one thread little only where the terms come from beyond the caches.
std::optional<Block> scan_in_parts(Scheduler& scheduler, const Stmt& stmt) {
  constexpr std::int64_t kPartLength = 4096;
  constexpr std::int64_t kLeastLength = 1 << 24;
  const For& loop = *stmt.as<For>();
  const bool is_short = is_hinted(loop.end) && typical_trips(scheduler.facts, loop) < kLeastLength;
  if (is_short || !contended_buffers(scheduler.facts, loop, scheduler.settings.deterministic).empty())
    return std::nullopt;
  const std::string& label = label_of(loop);
  constexpr std::int64_t kPartsInTask = 4;
  auto trial =
      scheduler.attempt(Block{stmt}, {Step{"split_scan", {label}}.with("by", kPartLength).with("least", kLeastLength),
                                      Step{"parallel", {label + ".sums"}}.with("grain", kPartsInTask),
                                      Step{"parallel", {label + ".scans"}}.with("grain", kPartsInTask)});
  if (!trial) return std::nullopt;
  return scheduler.accept(
      std::move(*trial), stmt.location,
      fmt::format("a scan of {} elements or more is cut into parts that threads can take", kLeastLength));
}

std::optional<Block> in_parts(Scheduler& scheduler, const Stmt& stmt) {
  Facts& facts = scheduler.facts;
  const auto* fold = stmt.as<Fold>();
  const For* loop = fold != nullptr ? sole_loop(fold->body) : stmt.as<For>();
  if (loop == nullptr || scheduler.given("serial", *loop) != nullptr) return std::nullopt;
  if (fold == nullptr && !own_scans(loop->body).empty()) return scan_in_parts(scheduler, stmt);
  if (fold == nullptr && contended_buffers(facts, *loop, scheduler.settings.deterministic).empty()) return std::nullopt;
  const double cost = scheduler.cost({{*loop, stmt.location}});
  const Polynomial trips = facts.algebra().trips(*loop);
  if (trips.is_constant() && (cost < 4 * kTaskCost || trips.constant() <= 1)) return std::nullopt;
  const double least = std::fmin(std::fmax(std::ceil(kTaskCost * typical_trips(facts, *loop) / cost), 1), 1 << 30);
  auto trial = scheduler.attempt(
      Block{stmt}, {Step{"split_for_threads", {label_of(*loop)}}.with("least", static_cast<std::int64_t>(least))});
  if (!trial) return std::nullopt;
  return scheduler.accept(std::move(*trial), stmt.location, "");
}

}  // namespace

Block split_for_threads(Scheduler& scheduler, const Block& body) {
  const Facts::Scope scope(scheduler.facts);
  Block result;
  for (Stmt stmt : body) {
    scheduler.facts.learn(stmt);
    if (auto* branch = stmt.as<If>()) {
      for (const bool truth : {true, false}) {
        const Facts::Scope side(scheduler.facts, branch->condition, truth);
        Block& block = truth ? branch->then_body : branch->else_body;
        block = split_for_threads(scheduler, block);
      }
    }
    append(result, in_parts(scheduler, stmt).value_or(Block{stmt}));
  }
  return result;
}

}  // namespace lanewise::heuristics
