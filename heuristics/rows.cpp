// Gives each iteration of a loop its own row of a local that only this loop touches, as fused loops leave them.

#include <fmt/core.h>

#include "heuristics/locals.h"
#include "ir/transform/locals.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

Block keep_rows(Scheduler& scheduler, const Block& original) {
  constexpr std::size_t kMaxNodes = 3000;
  // Over shorter rows the loop itself may be the best vector dimension, which a local in its body would prevent.
  constexpr double kLeastRow = 16;
  Block body = original;
  for (const Buffer* local : locals_of(original, kMaxNodes)) {
    const For* loop = loop_confining(body, local);
    if (loop == nullptr || scheduler.given("vectorize", *loop) != nullptr) continue;
    if (std::ranges::count(locals_of(loop->body, kMaxNodes), local) > 0) continue;
    auto trial = scheduler.attempt(body, {Step{"stage", {schedule_name(local->name)}}.with("at", {label_of(*loop)})});
    if (!trial) continue;
    const auto is_long_row = [&](const Buffer* row) {
      return row->name == local->name && typical_length(scheduler.facts, *row) >= kLeastRow;
    };
    if (std::ranges::none_of(locals_of(trial->result, kMaxNodes), is_long_row)) continue;
    body = scheduler.accept(
        std::move(*trial), location_of_store(body, local),
        fmt::format("{} holds only the row of one iteration of {}", local->name, loop->variable->name));
  }
  return body;
}

}  // namespace lanewise::heuristics
