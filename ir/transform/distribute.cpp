// distribute i by 8
//
//   for i < n {                                 for i_block < n // 8 {
//     for j < m { s = reduce_sum(x[i, j]) }       local s_rows: f32[8]
//     for j < m { y[i, j] = x[i, j] / s }   =>    for i < 8 { for j < m { s = ... }; s_rows[i] = s }
//   }                                             for i < 8 { for j < m { ... / s_rows[i] } }
//                                               }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/blocked.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

/// Each stage copies the statements after it, so the time to compile grows with the square of this.
constexpr std::int64_t kMostFolds = 16;

bool is_fold(const Stmt& stmt) { return stmt.as<Fold>() != nullptr; }
bool holds_a_loop(const Stmt& stmt) {
  return stmt.as<For>() != nullptr || (is_fold(stmt) && contains<For>(stmt.as<Fold>()->body));
}

class Distributor {
 public:
  Distributor(Workspace& workspace, const For& rows, std::int64_t block_rows, const Place& place)
      : context_(workspace.context),
        place_(place),
        block_rows_(block_rows),
        row_(workspace, rows, block_rows, place),
        rest_(row_.at_place(rows.body)) {}

  Block blocks() {
    while (!rest_.empty()) {
      // A stage ends with a reduction that another pass waits for.
      const auto fold = std::ranges::find_if(rest_, is_fold);
      const auto end = std::count_if(fold, rest_.end(), holds_a_loop) > 1 ? std::next(fold) : rest_.end();
      Block stage(rest_.begin(), end);
      rest_.erase(rest_.begin(), end);
      add_stage(std::move(stage));
    }
    append(locals_, std::move(stages_));
    return row_.over_blocks(std::move(locals_));
  }

 private:
  /// Runs `stage` on each row of the block, and keeps what it binds for the later ones.
  void add_stage(Block stage) {
    std::vector<Expr> bound;
    for (const Stmt& stmt : stage) std::ranges::copy(variables_bound_by(stmt), std::back_inserter(bound));
    add_loop(std::move(stage), rest_.empty() ? std::vector<Expr>{} : bound);
    // Such values as 1 / sqrt(variance) are computed for all rows in one vector.
    if (const std::vector<Expr> values = row_values(); !values.empty()) add_loop({}, values);
  }

  void add_loop(Block statements, const std::vector<Expr>& kept) {
    Block body = reads_;
    append(body, std::move(statements));
    Substitution from_memory(context_);
    for (Expr value : kept) {
      const std::string name = value->name.empty() ? "value" : value->name;
      const Buffer* buffer =
          context_.buffer({name + "_rows", value->type, BufferKind::Local, {context_.integer(block_rows_)}});
      locals_.push_back({Local{buffer}, place_});
      body.push_back({Store{buffer, row_.place(), value}, place_});
      Expr read = context_.variable(name, value->type, Role::Value);
      reads_.push_back({Let{read, context_.load(buffer, row_.place())}, place_});
      from_memory.replace(value, read);
    }
    rest_ = from_memory(rest_);
    append(stages_, row_.over_places(body));
  }

  /// The largest float expressions of the later stages that need only what the rows have kept.
  std::vector<Expr> row_values() const {
    Dependence later(row_.place());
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

  Context& context_;
  const Place& place_;
  std::int64_t block_rows_;
  Blocked row_;
  Block rest_;
  Block locals_;
  Block stages_;
  Block reads_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& rows, const Place& place) {
    const std::int64_t folds = std::ranges::count_if(rows.body, is_fold);
    if (folds == 0 || folds > kMostFolds)
      throw IllegalStep(fmt::format("{} must hold from 1 to {} loops with reductions", label_of(rows), kMostFolds));
    for (const Stmt& stmt : rows.body) {
      if (const auto* local = stmt.as<Local>())
        throw IllegalStep(fmt::format("each iteration of {} has its own {}", label_of(rows), local->buffer->name));
    }
    require_blockable(workspace.facts, rows);
    require_any_order(workspace, rows);
    return simplify(workspace, Distributor(workspace, rows, step.number("by").value_or(1), place).blocks());
  });
}

}  // namespace

const Verb& distribute_verb() {
  static const auto& verb =
      *new Verb{"distribute", "distribute i by 8", {{""}, {"by", Argument::Number, 1, 1, 2, 256}}, carry_out};
  return verb;
}

}  // namespace lanewise::ir
