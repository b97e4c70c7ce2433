// jam LOOP by N: unroll-and-jam. N iterations run side by side through the loops within them, and share their loads.
//
//   for i < m {                           for i < m // 2 {
//     for p < k {                           for p < k {
//       s = reduce_sum(a[i, p] * x[p])        s0 = reduce_sum(a[2 * i, p] * x[p])
//     }                              =>       s1 = reduce_sum(a[2 * i + 1, p] * x[p])
//     y[i] = s                              }
//   }                                       y[2 * i] = s0; y[2 * i + 1] = s1
//                                         }
//                                         for m // 2 * 2 <= i_rest < m { ... }

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMaxCopies = 32;
constexpr std::size_t kMaxNodes = 8000;

/// Interleaves the copies of one loop's body.
class Jammer {
 public:
  /// `iterations` are the values of the loop's variable in the copies.
  Jammer(Context& context, const For& loop, const std::vector<Expr>& iterations)
      : context_(context), loop_(loop), differs_(loop.variable), changed_(buffers_changed(loop.body)) {
    for (Expr iteration : iterations) copies_.emplace_back(context).replace(loop.variable, iteration);
  }

  Block jam(const Block& block) {
    Block result;
    for (const Stmt& stmt : block) {
      const auto* branch = stmt.as<If>();
      if (const auto* inner = stmt.as<For>()) {
        result.push_back({jam(*inner), stmt.location});
      } else if (const auto* fold = stmt.as<Fold>()) {
        result.push_back({jam(*fold), stmt.location});
      } else if (branch != nullptr && !differs_(branch->condition)) {
        result.push_back({If{branch->condition, jam(branch->then_body), jam(branch->else_body)}, stmt.location});
      } else if (is_shared(stmt)) {
        result.push_back(stmt);
      } else {
        for (Expr variable : variables_bound_by(stmt)) differs_.add(variable);
        for (Substitution& copy : copies_) append(result, copy(Block{stmt}));
      }
    }
    return result;
  }

 private:
  For jam(const For& inner) {
    if (differs_(inner.begin) || differs_(inner.end)) {
      throw IllegalStep("the bounds of " + label_of(inner) + " depend on " + label_of(loop_));
    }
    if (has_break(inner)) throw IllegalStep(label_of(inner) + " may end early");
    For jammed = inner;
    jammed.body = jam(inner.body);
    return jammed;
  }

  Fold jam(const Fold& fold) {
    Fold jammed;
    for (Substitution& copy : copies_) {
      for (Reduction reduction : fold.reductions) {
        for (Expr& result : reduction.results) {
          differs_.add(result);
          Expr own = variable_like(context_, result);
          copy.replace(std::exchange(result, own), own);
        }
        jammed.reductions.push_back(std::move(reduction));
      }
    }
    jammed.body = jam(fold.body);
    return jammed;
  }

  /// Whether one statement serves all the copies.
  bool is_shared(const Stmt& stmt) const {
    if (stmt.as<Let>() == nullptr && stmt.as<Check>() == nullptr) return false;
    return std::ranges::none_of(exprs_of(stmt), std::cref(differs_)) &&
           std::ranges::none_of(buffers_read({stmt}), [&](const Buffer* buffer) { return changed_.contains(buffer); });
  }

  Context& context_;
  const For& loop_;
  Dependence differs_;
  BufferSet changed_;
  std::vector<Substitution> copies_;
};

Block jammed(Workspace& workspace, const For& loop, std::int64_t copies, const Location& location) {
  Context& context = workspace.context;
  Algebra& algebra = workspace.algebra;
  const Polynomial begin = algebra.polynomial(loop.begin);
  const Polynomial trips = algebra.trips(loop);
  if (!workspace.facts.is_small(begin) || !workspace.facts.is_small(algebra.polynomial(loop.end)))
    throw IllegalStep("the bounds of " + label_of(loop) + " may be too large to count its iterations");
  require_any_order(workspace, loop);
  if (node_count(loop.body) * static_cast<std::size_t>(copies) > kMaxNodes)
    throw IllegalStep("the copies of the body of " + label_of(loop) + " would be too large");

  Expr tile = variable_like(context, loop.variable);
  const Polynomial done = Polynomial::of_atom(tile) * copies;
  std::vector<Expr> iterations;
  iterations.reserve(static_cast<std::size_t>(copies));
  for (std::int64_t copy = 0; copy < copies; ++copy) iterations.push_back(algebra.expr(begin + done + copy));
  // A negative length must not move the remainder's start below its end.
  Expr tiles = algebra.apply(Op::FloorDiv, algebra.polynomial(algebra.apply(Op::Max, trips, 0)), copies);
  Block result{{For{tile, context.integer(0), tiles, Jammer(context, loop, iterations).jam(loop.body)}, location}};
  if (trips.content() % copies != 0 || trips.constant() % copies != 0) {
    Expr rest = workspace.labels.derive(context, loop.variable, "rest");
    Expr first = algebra.expr(begin + (algebra.polynomial(tiles) * copies));
    result.push_back(
        {For{rest, first, loop.end, Substitution(context).replace(loop.variable, rest)(loop.body)}, location});
  }
  return simplify(workspace, result);
}

void apply_jam(Workspace& workspace, Block& region, const Step& step) {
  require_copies_keep_order(workspace, region, step.subjects[0]);
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    return jammed(workspace, loop, step.number("by").value_or(1), location);
  });
}

}  // namespace

const Verb& jam_verb() {
  static const auto& verb = *new Verb{
      .name = "jam",
      .example = "jam i by 4",
      .arguments = {{}, {.word = "by", .kind = Argument::Number, .low = 2, .high = kMaxCopies}},
      .apply = apply_jam,
      .order = OrderRule::Carries,
  };
  return verb;
}

}  // namespace lanewise::ir
