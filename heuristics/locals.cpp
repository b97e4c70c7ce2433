#include "heuristics/locals.h"

#include "ir/analysis/trips.h"
#include "ir/transform/locals.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

std::vector<const Buffer*> locals_of(const Block& body, std::size_t most_nodes) {
  Buffers locals;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>(); local != nullptr && !local->buffer->is_variable)
      locals.push_back(local->buffer);
  });
  return locals.empty() || node_count(body) > most_nodes ? Buffers() : locals;
}

double typical_length(const Facts& facts, const Buffer& buffer) {
  double length = 1;
  for (Expr extent : buffer.extents) length *= std::max(static_cast<double>(typical_value(facts, extent)), 0.0);
  return length;
}

bool is_large(Scheduler& scheduler, const Buffer& local) {
  constexpr std::int64_t kLeastBytes = 256 << 10;
  if (bytes_of(scheduler.facts, local).high < kLeastBytes) return false;
  bool is_unknown = false;
  std::unordered_set<Expr> seen;
  for (Expr extent : local.extents)
    for_each_node(extent, seen,
                  [&](Expr node) { is_unknown = is_unknown || (node->role == Role::Size && node->hint == 0); });
  return is_unknown || typical_length(scheduler.facts, local) * size_of(local.type) >= kLeastBytes;
}

Location location_of_store(const Block& body, const Buffer* local) {
  Location location;
  any_stmt(body, [&](const Stmt& stmt) {
    location = stmt.location;
    return stmt.as<Store>() != nullptr && stmt.as<Store>()->buffer == local;
  });
  return location;
}

}  // namespace lanewise::heuristics
