// A resampler reads each source row for several rows of its result, and does the same work along it every time. Here
// that work is done once for each source row.

#include <fmt/format.h>

#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

/// The tables must stay in the second cache.
constexpr std::int64_t kMaxEntries = 1 << 17;
constexpr std::size_t kMaxTables = 32;
/// Each use goes over all that it is made of, so the time to compile grows with the square of this.
constexpr std::size_t kMaxNodes = 2000;
/// Reading an entry, in irregular loads.
constexpr double kReadCost = 0.3;
constexpr double kRequiredGain = 0.6;

/// How a value depends on the outer loop.
struct Reach {
  Expr row = nullptr;     ///< Only through this index, in the offsets of its loads.
  bool is_mixed = false;  ///< In some other way.
};

class RowTabulator {
 public:
  RowTabulator(Workspace& workspace, const For& outer, const For& inner)
      : workspace_(workspace),
        context_(workspace.context),
        facts_(workspace.facts),
        outer_(outer),
        inner_(inner),
        across_(Dependence::on_loop(outer)),
        along_(inner.variable),
        row_(context_.variable("row", Type::I64, Role::Loop)) {
    across_.remove(inner.variable);
  }

  std::optional<Block> tabulated(const Place& place) {
    {
      const Facts::Scope in_outer(facts_, outer_);
      const Facts::Scope in_inner(facts_, inner_);
      for (const Stmt& stmt : inner_.body) {
        // The load of a `Let` stays where it is, since its buffer changes.
        const auto* let = stmt.as<Let>();
        if (!blocks_of(stmt).empty() || (let != nullptr && load_of(*let) != nullptr)) continue;
        for (Expr expr : exprs_of(stmt)) collect(expr);
      }
    }
    if (!pays()) return std::nullopt;
    const For all_rows{row_, context_.integer(rows_.low), context_.integer(rows_.high + 1), {}};
    if (!can_read_all(all_rows)) return std::nullopt;

    Block result;
    Block fill;
    Block body;
    Substitution from_tables(context_);
    std::unordered_map<Expr, const Buffer*> tables;
    for (const auto& [value, row, shape] : uses_) {
      const Buffer*& table = tables[shape];
      if (table == nullptr) {
        table = context_.buffer({"rows_table", value->type, BufferKind::Local, {context_.integer(entries())}});
        result.push_back({Local{table}, place});
        fill.push_back({Store{table, position(row_), shape}, place});
      }
      Expr entry = context_.variable(value->name.empty() ? "entry" : value->name, value->type, Role::Value);
      body.push_back({Let{entry, inherit(context_.load(table, position(row)), value)}, place});
      from_tables.replace(value, entry);
    }
    append(body, from_tables(inner_.body));
    append(result, Substitution(context_)(nested_in({&all_rows, &inner_}, std::move(fill), place)));
    append(result, nested_in({&outer_, &inner_}, std::move(body), place));
    return result;
  }

 private:
  struct Use {
    Expr value;
    Expr row;
    Expr shape;  ///< The value for any row, which uses with different rows may share.
  };

  Reach reach(Expr expr) {
    if (!across_(expr)) return {};
    if (const auto found = reaches_.find(expr); found != reaches_.end()) return found->second;
    Reach all{.is_mixed = expr->arity == 0 || expr->op == Op::If};
    const auto join = [&](const Reach& part) {
      all.is_mixed =
          all.is_mixed || part.is_mixed || (all.row != nullptr && part.row != nullptr && all.row != part.row);
      if (part.row != nullptr) all.row = part.row;
    };
    if (expr->op == Op::Load) {
      for (const Term& term : facts_.polynomial(expr->operand(0)).terms()) {
        for (Expr atom : term.atoms()) {
          if (across_(atom)) join({atom, !is_index_like(atom) || along_(atom)});
        }
      }
      all.is_mixed = all.is_mixed || all.row == nullptr;
    } else {
      for (Expr operand : expr->operands()) join(reach(operand));
    }
    return reaches_[expr] = all;
  }

  /// Finds the largest values that depend on one row.
  void collect(Expr expr) {
    if (!across_(expr) || !along_(expr) || expr->op == Op::If || !seen_.insert(expr).second) return;
    const auto [row, is_mixed] = reach(expr);
    if (is_mixed) {
      for (Expr operand : expr->operands()) collect(operand);
    } else if (irregular_loads(expr) > 0) {
      const Interval range = facts_.range(row);
      rows_ = uses_.empty() ? range : Interval{std::min(rows_.low, range.low), std::max(rows_.high, range.high)};
      uses_.push_back({expr, row, for_any_row(expr, row)});
    }
  }

  Expr for_any_row(Expr value, Expr row) {
    Substitution any_row(context_);
    std::unordered_set<Expr> seen;
    // Only whole offsets are replaced, since one row's index may be a part of another's.
    for_each_node(value, seen, [&](Expr node) {
      if (node->op != Op::Load || !across_(node)) return;
      Expr offset = workspace_.algebra.expr(facts_.polynomial(node->operand(0)));
      offset = Substitution(context_).replace(row, row_)(offset);
      any_row.replace(node, context_.load(node->buffer, workspace_.algebra.expr(facts_.polynomial(offset))));
    });
    return any_row(value);
  }

  int irregular_loads(Expr value) {
    int count = 0;
    std::unordered_set<Expr> seen;
    for_each_node(value, seen, [&](Expr node) {
      if (node->op != Op::Load) return;
      const auto bends = [&](Expr atom) { return atom->arity > 0 && along_(atom); };
      count += facts_.polynomial(node->operand(0)).partition(bends).first.is_zero() ? 0 : 1;
    });
    return count;
  }

  bool pays() {
    if (uses_.empty() || rows_.low < -kMaxEntries || rows_.high > kMaxEntries || rows_.low > rows_.high) return false;
    const double trips = typical_trips(facts_, outer_);
    double before = 0;
    double after = 0;
    std::unordered_set<Expr> shapes;
    for (const Use& use : uses_) {
      const int loads = irregular_loads(use.value);
      before += trips * loads;
      after += trips * kReadCost;
      if (shapes.insert(use.shape).second) after += static_cast<double>(rows_.high - rows_.low + 1) * loads;
    }
    return after <= kRequiredGain * before && shapes.size() <= kMaxTables &&
           std::ssize(shapes) * entries() <= kMaxEntries;
  }

  /// The tables also hold rows that the loop would have passed over.
  bool can_read_all(const For& all_rows) {
    const Facts::Scope in_rows(facts_, all_rows);
    const Facts::Scope in_inner(facts_, inner_);
    Speculation speculation(facts_);
    return std::ranges::all_of(uses_, [&](const Use& use) { return speculation.is_safe(use.shape); });
  }

  std::int64_t width() const { return *as_integer(inner_.end); }
  std::int64_t entries() const { return (rows_.high - rows_.low + 1) * width(); }

  Expr position(Expr row) {
    return workspace_.algebra.expr(((Polynomial::of_atom(row) - rows_.low) * width()) +
                                   Polynomial::of_atom(inner_.variable));
  }

  Workspace& workspace_;
  Context& context_;
  Facts& facts_;
  const For& outer_;
  const For& inner_;
  Dependence across_;
  Dependence along_;
  Expr row_;
  Interval rows_;
  std::vector<Use> uses_;
  std::unordered_map<Expr, Reach> reaches_;
  std::unordered_set<Expr> seen_;
};

}  // namespace

Block tabulate_rows(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](const For& outer, const Place& place) -> std::optional<Block> {
    const For* inner = sole_loop(outer.body);
    if (inner == nullptr || contains<For>(inner->body) || as_integer(inner->begin) != 0) return std::nullopt;
    if (const std::int64_t width = as_integer(inner->end).value_or(0); width < 1 || width > kMaxEntries)
      return std::nullopt;
    if (node_count(inner->body) > kMaxNodes) return std::nullopt;
    const std::optional<Block> result = RowTabulator(workspace, outer, *inner).tabulated(place);
    if (!result) return std::nullopt;
    workspace.remark(place, fmt::format("the work along {} is done once for each row that {} reads",
                                        inner->variable->name, outer.variable->name));
    return simplify(workspace, *result);
  });
}

}  // namespace lanewise::ir
