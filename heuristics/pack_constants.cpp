// Lays a constant operand out as a register tile reads it. The reader's loops stay as they are, so that they still
// fuse.
//
//                                               for j < n, p < k { w_packed[j // 64, p, j % 64] = w[j, p] }
//   for i < m, j < n, p < k { w[j, p] }   =>    for i < m, j < n, p < k { w_packed[j // 64, p, j % 64] }

#include "heuristics/pack_constants.h"

#include <algorithm>

#include "heuristics/contraction.h"
#include "ir/transform/hoist_constants.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// With no more rows than this, lanes run along the sum, and need no panels.
constexpr double kFewRows = 3;

class Packer {
 public:
  Packer(Workspace& workspace, const Target& target, const Kernel& kernel, const BufferSet& constants)
      : workspace_(workspace),
        algebra_(workspace.algebra),
        target_(target),
        constants_(constants),
        changes_(dependence_on_the_call(kernel, constants)) {}

  Block run(const Block& body) {
    const Block readers = rewrite_loops_downward(workspace_, body, std::bind_front(&Packer::pack, this));
    append(fills_, readers);
    return std::move(fills_);
  }

 private:
  std::optional<Block> pack(const For& outermost, const Location& location) {
    const auto nest = as_contraction(workspace_.facts, outermost);
    // Under an `if`, a load may be valid only for the sizes that pass it.
    if (!nest || !nest->is_long() || workspace_.facts.is_conditional()) return std::nullopt;
    Substitution from_panels(workspace_.context);
    const std::size_t known = fills_.size();
    for (const Contraction::Value& load : nest->values) {
      if (!constants_.contains(load.buffer) || load.is_guarded()) continue;
      if (const int columns = columns_of(*nest, load); columns >= 0)
        from_panels.replace(load.expr, packed(*nest, load, columns, location));
    }
    if (fills_.size() == known) return std::nullopt;
    Block reader{{outermost, location}};
    substitute(reader, from_panels);
    return reader;
  }

  static void substitute(Block& block, Substitution& substitution) {
    for (Stmt& stmt : block) {
      map_exprs(stmt, [&](Expr expr) { return substitution(expr); });
      for (Block* inner : blocks_of(stmt)) substitute(*inner, substitution);
    }
  }

  /// Whether the loop may be empty for some sizes of the constants, and so keep a load within them.
  bool may_guard(const For& loop) const {
    bool has_fixed_size = false;
    std::unordered_set<Expr> seen;
    for (Expr bound : {loop.begin, loop.end})
      for_each_node(bound, seen, [&](Expr node) { has_fixed_size |= node->role == Role::Size && !changes_(node); });
    const bool is_plain = as_integer(loop.begin) == 0 && loop.end->role == Role::Size;
    const bool is_from_data = !is_index_like(loop.begin) || !is_index_like(loop.end);
    return (has_fixed_size && !is_plain) || is_from_data || trip_range(workspace_.facts, loop).high <= 0;
  }

  /// The loop that the lanes will run across, or -1 if the load is no panel.
  int columns_of(const Contraction& nest, const Contraction::Value& load) const {
    Dependence others = changes_;
    for (const For& around : workspace_.facts.loops()) {
      if (may_guard(around)) return -1;
      others.add(around.variable);
    }
    double rows = 1;
    for (int loop = 0; loop <= nest.innermost(); ++loop) {
      const For& source = *nest.loops[loop].source;
      if ((load.loops & only(loop)) == 0) {
        if (may_guard(source)) return -1;
        rows *= nest.loops[loop].trips;
      } else if (as_integer(source.begin) != 0 || (source.end->sources & ~kFromSizes) != 0 || others(source.end) ||
                 !load.strides[loop].is_affine) {
        return -1;
      }
    }
    const int columns = nest.first_sum - 1;
    const bool is_panel = (load.loops & only(columns)) != 0 && (load.loops & nest.sum_loops()) == nest.sum_loops() &&
                          !nest.loops[columns].stores_apart && !nest.loops[columns].is_reduced && rows > kFewRows;
    return is_panel && is_index_like(load.expr->operand(0)) && !others(load.expr) ? columns : -1;
  }

  /// Adds the loops that pack, and gives the load from what they wrote.
  Expr packed(const Contraction& nest, const Contraction::Value& load, int columns, const Location& location) {
    Context& context = workspace_.context;
    const For& across = *nest.loops[columns].source;
    const int lanes = natural_lanes(across, target_.prices.rules.register_bytes);
    const std::int64_t width = std::min(std::int64_t{lanes} * target_.registers / 8, std::int64_t{kMaxLanes});
    if (nest.loops[columns].most_trips < width) return load.expr;
    const std::int64_t group = group_size(workspace_.facts, nest, target_);

    std::vector<const For*> loops;
    std::vector<Expr> extents;
    Expr offset = context.integer(0);
    const auto add_axis = [&](Expr subscript, Expr extent) {
      offset = context.make(Op::Add, {context.make(Op::Mul, {offset, extent}), subscript});
      extents.push_back(extent);
    };
    for (int loop = 0; loop <= nest.innermost(); ++loop) {
      if ((load.loops & only(loop)) == 0) continue;
      const For& source = *loops.emplace_back(nest.loops[loop].source);
      const std::int64_t block = loop == columns ? width : (loop == nest.innermost() ? group : 1);
      const auto blocks_in = [&](Expr count) {
        return block == 1 ? count : context.make(Op::FloorDiv, {count, context.integer(block)});
      };
      add_axis(blocks_in(source.variable), blocks_in(algebra_.expr(algebra_.polynomial(source.end) + (block - 1))));
    }
    add_axis(context.make(Op::FloorMod, {across.variable, context.integer(width)}), context.integer(width));
    if (group > 1)
      add_axis(context.make(Op::FloorMod, {loops.back()->variable, context.integer(group)}), context.integer(group));

    const Buffer* panels =
        context.buffer({load.buffer->name + "_packed", load.buffer->type, BufferKind::Local, extents});
    fills_.push_back({Local{panels}, location});
    append(fills_, Substitution(context)(nested_in(loops, {{Store{panels, offset, load.expr}, location}}, location)));
    return inherit(context.load(panels, offset), load.expr);
  }

  Workspace& workspace_;
  Algebra& algebra_;
  const Target& target_;
  const BufferSet& constants_;
  Dependence changes_;
  Block fills_;
};

}  // namespace

void pack_constants(Workspace& workspace, const Target& target, Kernel& kernel, const BufferSet& constants) {
  kernel.body = Packer(workspace, target, kernel, constants).run(kernel.body);
}

}  // namespace lanewise::heuristics
