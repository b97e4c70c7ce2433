// A loop over one group of narrow products, inside a vector loop, becomes a dot-product step:
//
//   for q < 4 { s = reduce_sum(i32(a[4 * p + q]) * i32(b[4 * j + q])) }
//
//   ->    add_groups<u8, i8>(s, broadcast(load_groups(a, 4 * p)), load_groups(b, 4 * j))

#include "ir/analysis/groups.h"

#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {

using heuristics::GroupMethod;
using ir::Expr;

/// The group must be contiguous, and all lanes must have the same one or consecutive ones.
bool Vectorizer::can_load_groups(Expr load, const ir::For& loop) {
  const auto [step, first] = facts_.polynomial(load->operand(0)).split(loop.variable);
  const ir::Polynomial across = first.partition([&](Expr atom) { return varies(atom); }).first;
  return step == ir::Polynomial(1) && first.partition(ir::Dependence(loop.variable)).first.is_zero() &&
         !lanes_->shapes.is_private(load->buffer) &&
         (across.is_zero() ||
          across == ir::Polynomial::of_atom(lanes_->shapes.variable()) * as_integer(loop.end).value_or(0));
}

Value Vectorizer::load_groups(Expr load, const ir::For& loop) {
  const bool is_vector = varies(load->operand(0));
  std::vector<Value> operands{scalar(facts_.polynomial(load->operand(0)).split(loop.variable).second)};
  if (is_vector && lanes_->count != nullptr) operands.push_back(make_.prefix_mask(lanes_->count, lane_count()));
  report_access(load->line, *load->buffer, "load",
                {.kind = is_vector ? ir::AccessKind::Contiguous : ir::AccessKind::Uniform}, false);
  Value groups = make_.node({.op = Op::LoadGroups,
                             .type = {ir::Type::U32, is_vector ? lane_count() : 1},
                             .operands = std::move(operands),
                             .buffer = buffers_.at(load->buffer)});
  return define(load->buffer->name + "_groups", is_vector ? groups : make_.broadcast(groups, lane_count()));
}

bool Vectorizer::lower_as_groups(const ir::For& loop) {
  if (lanes_ == nullptr || lanes_->mask != nullptr) return false;
  const std::vector<ir::NarrowProduct> products = products_of_group(loop);
  const auto is_possible = [&](const ir::NarrowProduct& product) {
    const Accumulators& sum = reductions_.at(product.target);
    // Only `reduce_dot` lets denormals be flushed.
    const ir::ReduceKind kind = is_float(product.target->type) ? ir::ReduceKind::Dot : ir::ReduceKind::Sum;
    // The spare lanes of a tail load zeros, which must add nothing to a sum across the lanes.
    const bool ignores_tail = lanes_->count == nullptr || sum.per_lane || (varies(product.a) && varies(product.b));
    return sum.reduction->kind == kind && ignores_tail && can_load_groups(product.a, loop) &&
           can_load_groups(product.b, loop) &&
           group_method(target_, product.a->type, product.b->type) != GroupMethod::None;
  };
  if (products.empty() || !std::ranges::all_of(products, is_possible)) return false;

  std::unordered_map<Expr, Value> loaded;
  const auto groups_of = [&](Expr load) {
    Value& groups = loaded[load];
    return groups != nullptr ? groups : groups = load_groups(load, loop);
  };
  std::map<std::pair<Expr, std::size_t>, const Accumulator*> offsets;
  for (auto [target, a, b] : products) {
    const GroupMethod method = group_method(target_, a->type, b->type);
    // The unsigned operand comes first. Where one is made so, the second sum is over the other, which more rows share.
    if (a->type == b->type ? varies(a) && !varies(b) : is_signed(a->type)) std::swap(a, b);
    Accumulators& sum = reductions_.at(target);
    AddGroups step{accumulator(sum, lane_count()), groups_of(a), groups_of(b), a->type, b->type,
                   method != GroupMethod::Pairs};
    if (method == GroupMethod::Offset) {
      Value signs = make_.broadcast(make_.constant(ir::Type::U32, 0x80808080), lane_count());
      step.a = make_.apply(ir::Op::Xor, {step.a, signs});
      step.a_type = ir::Type::U8;
      const Accumulator*& offset = offsets[{b, sum.level}];
      if (offset == nullptr) {
        offset = &function_.accumulators.emplace_back(
            Accumulator{b->buffer->name + "_times_128", ir::ReduceKind::Sum, step.accumulator->type});
        scopes_.add_at(sum.level, {Declare{offset}});
        scopes_.add({AddGroups{offset, signs, step.b, ir::Type::U8, ir::Type::I8, true}});
      }
      sum.offsets.push_back(offset);
    }
    scopes_.add({step});
  }
  return true;
}

}  // namespace lanewise::vectorize
