// distribute i by 8
//
//   for i < n {                                 for i_block < n // 8 {
//     for j < m { s = reduce_sum(x[i, j]) }       local s_rows: f32[8]
//     for j < m { y[i, j] = x[i, j] / s }   =>    for i < 8 { for j < m { s = ... }; s_rows[i] = s }
//   }                                             for i < 8 { for j < m { ... / s_rows[i] } }
//                                               }
//
// A local of the row gets a copy for each row of the block. Each nest in the row becomes a perfect nest of its own.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "ir/transform/fuse.h"
#include "ir/transform/locals.h"
#include "ir/transform/ragged.h"

namespace lanewise::ir {
namespace {

/// Each stage copies the statements after it, so the time to compile grows with the square of this.
constexpr std::int64_t kMostPasses = 16;

bool is_fold(const Stmt& stmt) { return stmt.as<Fold>() != nullptr; }
bool holds_a_loop(const Stmt& stmt) {
  return stmt.as<For>() != nullptr || (is_fold(stmt) && contains<For>(stmt.as<Fold>()->body));
}
bool is_nest(const Stmt& stmt) { return fusible_loop(stmt) != nullptr && contains<For>(fusible_loop(stmt)->body); }

bool uses(const Stmt& stmt, Expr variable) {
  const Dependence depends(variable);
  return any_stmt({stmt}, [&](const Stmt& each) { return std::ranges::any_of(exprs_of(each), std::cref(depends)); });
}

/// Binds a value just ahead of its first use, so that it stands between no two loops of a nest.
void sink(const Stmt& binding, Block& block) {
  Expr variable = binding.as<Let>()->variable;
  const auto is_user = [&](const Stmt& stmt) { return uses(stmt, variable); };
  const auto user = std::ranges::find_if(block, is_user);
  if (user == block.end()) return;
  auto* loop = user->as<For>();
  const Dependence depends(variable);
  if (loop != nullptr && is_nest(*user) && !depends(loop->begin) && !depends(loop->end) &&
      std::none_of(std::next(user), block.end(), is_user))
    return sink(binding, loop->body);
  block.insert(user, binding);
}

class Distributor {
 public:
  Distributor(Workspace& workspace, const For& rows, const Step& step, const Location& location)
      : workspace_(workspace),
        context_(workspace.context),
        step_(step),
        location_(location),
        block_rows_(step.number("by").value_or(1)),
        row_(workspace, rows, block_rows_, location),
        rest_(row_.at_position(rows.body)),
        written_(buffers_changed(rest_)),
        ragged_(workspace, row_, reads_, own_, location) {}

  Block blocks() {
    const Facts::Scope scope(workspace_.facts, *row_.over_blocks({})[0].as<For>());
    while (!rest_.empty()) {
      const auto first = std::ranges::find_if(rest_, [&](const Stmt& stmt) { return is_fold(stmt) || is_apart(stmt); });
      if (first == rest_.end() || is_apart(*first)) {
        add_stage(first == rest_.begin() ? std::next(first) : first);
      } else {
        // A stage ends with a reduction that another pass waits for.
        add_stage(std::count_if(first, rest_.end(), holds_a_loop) > 1 ? std::next(first) : rest_.end());
      }
    }
    append(locals_, std::move(stages_));
    return row_.over_blocks(std::move(locals_));
  }

 private:
  bool is_listed(std::string_view clause, const For& loop) const {
    return std::ranges::any_of(step_.values(clause),
                               [&](const std::string& name) { return names(name, label_of(loop)); });
  }
  bool is_widened(const Stmt& stmt) const {
    return fusible_loop(stmt) != nullptr && is_listed("widen", *fusible_loop(stmt));
  }
  bool is_peeled(const Stmt& stmt) const {
    return any_stmt({stmt},
                    [&](const Stmt& each) { return each.as<For>() != nullptr && is_listed("peel", *each.as<For>()); });
  }
  /// Whether it is a stage of its own.
  bool is_apart(const Stmt& stmt) const { return is_nest(stmt) || is_widened(stmt) || is_peeled(stmt); }

  /// Runs the statements up to `end` on each row of the block, and keeps what they bind for the later ones.
  void add_stage(Block::iterator end) {
    Block stage;
    for (Stmt& stmt : std::ranges::subrange(rest_.begin(), end)) {
      if (const auto* local = stmt.as<Local>()) {
        expand(*local->buffer, stmt.location);
      } else {
        stage.push_back(std::move(stmt));
      }
    }
    rest_.erase(rest_.begin(), end);
    if (stage.size() == 1 && is_peeled(stage[0])) {
      for (Stmt& nest : ragged_.peel(stage[0], stages_)) add_loop({std::move(nest)});
      return;
    }
    if (stage.size() == 1 && is_widened(stage[0])) stage[0] = ragged_.widen(stage[0], stages_);
    add_loop(std::move(stage));
    // Such values as 1 / sqrt(variance) are computed for all rows in one vector.
    if (const std::vector<Expr> values = row_values(); !values.empty()) add_loop({}, values);
  }

  void expand(const Buffer& local, const Location& location) {
    Buffer rows = local;
    rows.extents.insert(step_.name("locals") ? rows.extents.end() : rows.extents.begin(),
                        context_.integer(block_rows_));
    require_small(workspace_, rows.extents, "the rows of " + local.name);
    rows.slope.reset();
    append(locals_, checks_of_declaration(workspace_.facts, Local{&local}, location));
    locals_.push_back({Local{expanded_[&local] = context_.buffer(std::move(rows))}, location});
    own_.insert(&local);
  }

  void move_to_rows(Block& block) {
    Algebra& algebra = workspace_.algebra;
    const Polynomial row = Polynomial::of_atom(row_.position());
    for (Stmt& stmt : block) {
      for (Block* inner : blocks_of(stmt)) move_to_rows(*inner);
      const auto element = element_of(stmt);
      if (!element || !own_.contains(element->buffer)) continue;
      const Polynomial offset = algebra.polynomial(element->offset);
      const Polynomial length = algebra.polynomial(algebra.length(*element->buffer));
      redirect(
          context_, stmt,
          {expanded_.at(element->buffer),
           algebra.expr(step_.name("locals") ? offset * block_rows_ + row : algebra.multiply(row, length) + offset)});
    }
  }

  /// Whether a later stage can evaluate it again. That keeps what is known of a bound's range.
  bool can_repeat(const Stmt& stmt) const {
    if (stmt.as<Let>() == nullptr) return false;
    bool repeats = true;
    for_each_node({stmt}, [&](Expr node) {
      repeats = repeats && (node->op == Op::Load ? !written_.contains(node->buffer) : !is_float(node->type));
    });
    return repeats;
  }

  void add_loop(Block body, const std::vector<Expr>& values = {}) {
    const Block earlier = reads_;
    Substitution from_memory(context_);
    Block stores;
    const auto keep = [&](Expr value) {
      const std::string name = value->name.empty() ? "value" : value->name;
      const Buffer* buffer =
          context_.buffer({name + "_rows", value->type, BufferKind::Local, {context_.integer(block_rows_)}});
      locals_.push_back({Local{buffer}, location_});
      stores.push_back({Store{buffer, row_.position(), value}, location_});
      Expr read = context_.variable(name, value->type, Role::Value);
      read->hint = value->hint;
      reads_.push_back({Let{read, context_.load(buffer, row_.position())}, location_});
      from_memory.replace(value, read);
    };
    for (const Stmt& stmt : rest_.empty() ? Block() : body) {
      if (can_repeat(stmt)) {
        reads_.push_back({Let{stmt.as<Let>()->variable, from_memory(stmt.as<Let>()->value)}, stmt.location});
      } else {
        std::ranges::for_each(variables_bound_by(stmt), keep);
      }
    }
    std::ranges::for_each(values, keep);
    rest_ = renamed(from_memory, std::move(rest_));
    append(body, std::move(stores));
    move_to_rows(body);
    for (const Stmt& read : earlier | std::views::reverse) sink(read, body);
    append(stages_, row_.over_positions(body));
  }

  /// The block with other expressions, and the same variables and locals.
  static Block renamed(Substitution& substitution, Block block) {
    for (Stmt& stmt : block) {
      map_exprs(stmt, [&](Expr expr) { return substitution(expr); });
      for (Block* inner : blocks_of(stmt)) *inner = renamed(substitution, std::move(*inner));
    }
    return block;
  }

  /// The largest float expressions of the later stages that need only what the rows have kept.
  std::vector<Expr> row_values() const {
    Dependence later(row_.position());
    later.add_bound_in(rest_);
    const auto is_row_value = [&](Expr node) {
      return node->arity > 0 && is_float(node->type) && (node->sources & kFromValues) != 0 &&
             (node->sources & kFromLoads) == 0 && !later(node);
    };
    std::vector<Expr> values;
    std::unordered_set<Expr> seen;
    for_each_node(rest_, [&](Expr node) {
      if (is_row_value(node)) return;
      for (Expr operand : node->operands()) {
        if (is_row_value(operand) && seen.insert(operand).second) values.push_back(operand);
      }
    });
    return values;
  }

  Workspace& workspace_;
  Context& context_;
  const Step& step_;
  const Location& location_;
  std::int64_t block_rows_;
  Blocked row_;
  Block rest_;
  BufferSet written_;
  Block locals_;
  Block stages_;
  Block reads_;
  BufferSet own_;
  std::unordered_map<const Buffer*, const Buffer*> expanded_;
  RaggedRows ragged_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  if (const auto layout = step.name("locals"); layout && *layout != "interleaved")
    throw IllegalStep("write 'locals interleaved', or leave that clause out");
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& rows, const Location& location) {
    const std::int64_t passes =
        std::ranges::count_if(rows.body, [](const Stmt& stmt) { return is_fold(stmt) || is_nest(stmt); });
    if (passes == 0 || passes > kMostPasses)
      throw IllegalStep(fmt::format("{} must hold from 1 to {} reductions or nests", label_of(rows), kMostPasses));
    for (const std::string& label : step.values("peel")) require_loops(workspace, rows.body, label);
    for (const std::string& label : step.values("widen")) {
      for (const For* loop : require_loops(workspace, rows.body, label)) {
        if (std::ranges::count(rows.body, loop, fusible_loop) == 0)
          throw IllegalStep(fmt::format("{} must stand right in {}", label_of(*loop), label_of(rows)));
      }
    }
    require_blockable(workspace.facts, rows);
    require_any_order(workspace, rows);
    return simplify(workspace, Distributor(workspace, rows, step, location).blocks());
  });
}

}  // namespace

const Verb& distribute_verb() {
  static const auto& verb = *new Verb{"distribute",
                                      "distribute i by 8",
                                      {{""},
                                       {"by", Argument::Number, 1, 1, 2, 256},
                                       {"locals", Argument::Word, 0},
                                       {"widen", Argument::Loop, 0, kMostPasses},
                                       {"peel", Argument::Loop, 0, kMostPasses}},
                                      carry_out};
  return verb;
}

}  // namespace lanewise::ir
