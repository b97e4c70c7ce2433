#include "ir/analysis/liveness.h"

#include "ir/analysis/lane_shape.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {

std::optional<Element> element_of(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return Element{store->buffer, store->offset};
  const auto* let = stmt.as<Let>();
  Expr load = let != nullptr ? load_of(*let) : nullptr;
  return load != nullptr ? std::optional(Element{load->buffer, load->operand(0)}) : std::nullopt;
}

LiveRanges live_ranges(const Block& block) {
  LiveRanges ranges;
  for (std::size_t position = 0; position < block.size(); ++position) {
    const auto note = [&](const Stmt& stmt) {
      const auto element = element_of(stmt);
      if (element && element->buffer->kind == BufferKind::Local)
        ranges.try_emplace(element->buffer, LiveRange{position, position}).first->second.last = position;
    };
    note(block[position]);
    for (const Block* inner : blocks_of(block[position])) for_each_stmt(*inner, note);
  }
  return ranges;
}

}  // namespace lanewise::ir
