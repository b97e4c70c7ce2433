// A row's passes wait on each other: each needs the reduction before it, which ends in a long chain of dependent
// instructions. Over a block of rows, one pass at a time, the processor overlaps those chains.

#include "ir/transform/blocked.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kBlockRows = 8;
/// In a longer row the waiting hardly counts, and a block would leave the first cache.
constexpr std::int64_t kLongestRow = 256;
/// With a single reduction, overlapping one row's loads with another's arithmetic is soon worth more.
constexpr std::int64_t kLongestRowOfOneFold = 128;
/// Each stage copies the statements after it, so the time to compile grows with the square of this.
constexpr std::int64_t kMostFolds = 16;

bool is_fold(const Stmt& stmt) { return stmt.as<Fold>() != nullptr; }

const For* pass_of(const Stmt& stmt) {
  const auto* fold = stmt.as<Fold>();
  return fold != nullptr ? sole_loop(fold->body) : stmt.as<For>();
}

/// Whether the body is a series of short vector passes, with a reduction ahead of another pass.
bool has_short_passes(Workspace& workspace, const For& rows) {
  const std::int64_t folds = std::ranges::count_if(rows.body, is_fold);
  if (folds > kMostFolds) return false;
  const std::int64_t longest = folds == 1 ? kLongestRowOfOneFold : kLongestRow;
  Facts& facts = workspace.facts;
  const Facts::Scope scope(facts, rows);
  bool after_fold = false;
  bool waits = false;
  for (const Stmt& stmt : rows.body) {
    if (stmt.as<Let>() != nullptr || stmt.as<Store>() != nullptr) continue;
    const For* pass = pass_of(stmt);
    if (pass == nullptr || contains<For>(pass->body)) return false;
    const int lanes = workspace.lanes(*pass);
    const Interval trips = trip_range(facts, *pass);
    if (!trips.is_point() || trips.low < lanes || trips.high > longest ||
        estimate_turn(facts, *pass, lanes, workspace.options.prices).non_contiguous > 0)
      return false;
    waits = waits || after_fold;
    after_fold = after_fold || is_fold(stmt);
  }
  return waits;
}

class Staggerer {
 public:
  Staggerer(Workspace& workspace, const For& rows, const Place& place)
      : context_(workspace.context),
        place_(place),
        row_(workspace, rows, kBlockRows, place),
        rest_(row_.at_place(rows.body)) {}

  Block blocks() {
    while (!rest_.empty()) {
      // A stage ends with a reduction that another pass waits for.
      const auto fold = std::ranges::find_if(rest_, is_fold);
      const auto end = std::count_if(fold, rest_.end(), pass_of) > 1 ? std::next(fold) : rest_.end();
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
          context_.buffer({name + "_rows", value->type, BufferKind::Local, {context_.integer(kBlockRows)}});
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
  Blocked row_;
  Block rest_;
  Block locals_;
  Block stages_;
  Block reads_;
};

}  // namespace

Block stagger_rows(Workspace& workspace, const Block& body) {
  Facts& facts = workspace.facts;
  return rewrite_loops_upward(workspace, body, [&](const For& rows, const Place& place) -> std::optional<Block> {
    if (!can_be_blocked(facts, rows) || typical_trips(facts, rows) < 2 * kBlockRows ||
        !has_short_passes(workspace, rows))
      return std::nullopt;
    if (workspace.must_keep_order(rows)) return std::nullopt;
    workspace.remark(place, "the rows over " + rows.variable->name + " are short, so each pass takes several in turn");
    return simplify(workspace, Staggerer(workspace, rows, place).blocks());
  });
}

}  // namespace lanewise::ir
