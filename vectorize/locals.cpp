// Where a local is stored. Inside a vector loop it holds each element once for every lane.

#include "ir/analysis/lengths.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

/// Larger locals come from the host, since a thread's stack may be small.
constexpr std::int64_t kMaxStackBytes = 48 << 10;

}  // namespace

const Buffer* Vectorizer::declare_buffer(const ir::Buffer& buffer, Storage storage) {
  const ir::Type stored = buffer.type == ir::Type::Bool ? ir::Type::U8 : buffer.type;
  return buffers_[&buffer] = &function_.buffers.emplace_back(Buffer{buffer.name, stored, storage, &buffer});
}

void Vectorizer::lower(const ir::Local& local, const ir::Location& location) {
  const ir::Buffer& buffer = *local.buffer;
  if (buffer.is_variable) {
    variables_[&buffer] = {scopes_.innermost(), lane_count()};
    return;
  }
  ir::Expr length = context_.make(ir::Op::Mul, {facts_.algebra().length(buffer), context_.integer(lane_count())});
  const ir::Interval elements = facts_.range(length);
  const bool is_constant = std::ranges::all_of(buffer.extents, [](ir::Expr extent) { return extent->sources == 0; });
  const bool fits_stack = is_constant && elements.is_point() && elements.low >= 0 &&
                          elements.high <= (kMaxStackBytes - stack_bytes_) / size_of(buffer.type);
  const bool was_reporting = std::exchange(reporting_, false);
  for (const ir::Check& check : length_checks(facts_, buffer)) lower(check, location);
  reporting_ = was_reporting;

  const std::size_t level = scopes_.place_for(0, false);
  if (fits_stack) {
    stack_bytes_ += elements.high * size_of(buffer.type);
    scopes_.add_at(level, {Allocate{declare_buffer(buffer, Storage::Stack),
                                    make_.index(std::max<std::int64_t>(elements.high, 1))}});
    return;
  }
  Value count = scalar(lane_count() == 1 ? length->operand(0) : length);
  const bool is_pooled = released_.contains(&buffer);
  const Buffer* declared = declare_buffer(buffer, is_pooled ? Storage::Pooled : Storage::Heap);
  scopes_.add_at(level, {Allocate{declared, is_pooled ? nullptr : count}});
  scopes_.add({Acquire{declared, is_pooled ? count : nullptr}});
}

void Vectorizer::lower(const ir::Release& release, const ir::Location& /*location*/) {
  if (const Buffer* buffer = buffers_.at(release.buffer); buffer->storage == Storage::Pooled)
    scopes_.add({Release{buffer}});
}

void Vectorizer::open_pool_for(const ir::Block& body) {
  if (ir::contains<ir::Release>(body)) scopes_.add({OpenPool{}});
}

}  // namespace lanewise::vectorize
