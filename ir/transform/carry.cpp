// carry t
//
//   for 1 <= t < n in order {                var y_1 = y[0]
//     y[t] = y[t - 1] * x[t]          =>     for 1 <= t < n in order { now = y_1 * x[t]; y[t] = now; y_1 := now }
//   }
//
// Predictive commoning: what one of the last few iterations stored is kept in variables, and not read back.

#include <fmt/core.h>

#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMaxDistance = 4;

class Carrier {
 public:
  Carrier(Workspace& workspace, const For& loop, const Location& location)
      : context_(workspace.context),
        facts_(workspace.facts),
        loop_(loop),
        location_(location),
        body_(loop.body),
        changes_(Dependence::on_loop(loop)) {}

  Block run() {
    // The first values are read ahead of the loop, so no check may stand before the accesses that vouch for them.
    const auto certain =
        static_cast<std::size_t>(std::ranges::find_if(loop_.body, guards_accesses) - loop_.body.begin());
    for (std::size_t position = 0; position < certain; ++position) {
      if (const auto* store = loop_.body[position].as<Store>(); store != nullptr && is_sole(*store))
        carry(*store, position);
    }
    if (ahead_.empty()) throw IllegalStep(label_of(loop_) + " reads back nothing that its last few iterations stored");
    body_.insert(body_.begin() + static_cast<std::ptrdiff_t>(certain), updates_.begin(), updates_.end());
    ahead_.push_back({For{loop_.variable, loop_.begin, loop_.end, std::move(body_)}, location_});
    return std::move(ahead_);
  }

 private:
  bool is_sole(const Store& store) const {
    return !store.adds && !store.buffer->is_variable && (store.offset->sources & kFromLoads) == 0 &&
           !any_stmt(loop_.body, [&](const Stmt& stmt) {
             const auto* other = stmt.as<Store>();
             const auto* local = stmt.as<Local>();
             return (other != nullptr && other != &store && other->buffer == store.buffer) ||
                    (local != nullptr && local->buffer == store.buffer);
           });
  }

  /// How many iterations earlier the store wrote what `load` reads, or 0.
  std::int64_t distance(const Polynomial& stored, const Polynomial& slope, Expr load) {
    const bool moves =
        facts_.is_small(slope) && (facts_.proves_nonnegative(slope - 1) || facts_.proves_nonnegative(-slope - 1));
    for (std::int64_t back = 1; back <= (moves ? kMaxDistance : 1); ++back) {
      if (facts_.polynomial(load->operand(0)) == stored - (slope * back)) return back;
    }
    return 0;
  }

  void carry(const Store& store, std::size_t position) {
    const Polynomial stored = facts_.polynomial(store.offset);
    const auto [slope, rest] = stored.split(loop_.variable);
    if (!slope.partition(changes_).first.is_zero() || !rest.partition(changes_).first.is_zero()) return;
    std::vector<const Buffer*> variables;
    for (Stmt& stmt : std::span(body_).first(position)) {
      auto* let = stmt.as<Let>();
      if (let == nullptr || let->value->op != Op::Load || let->value->buffer != store.buffer) continue;
      const std::int64_t back = distance(stored, slope, let->value);
      while (std::ssize(variables) < back) {
        const std::int64_t next = std::ssize(variables) + 1;
        variables.push_back(declare(store, next, stored - (slope * next)));
      }
      if (back > 0) let->value = context_.load(variables[static_cast<std::size_t>(back - 1)], zero());
    }
    for (std::size_t older = variables.size(); older-- > 1;) {
      Expr value = context_.variable("", store.buffer->type, Role::Value);
      updates_.push_back({Let{value, context_.load(variables[older - 1], zero())}, location_});
      updates_.push_back({Store{variables[older], zero(), value}, location_});
    }
    if (!variables.empty()) updates_.push_back({Store{variables[0], zero(), store.value}, location_});
  }

  const Buffer* declare(const Store& store, std::int64_t back, const Polynomial& offset) {
    const Type type = store.buffer->type;
    const Buffer* variable = context_.buffer({.name = fmt::format("{}_back_{}", store.buffer->name, back),
                                              .type = type,
                                              .kind = BufferKind::Local,
                                              .extents = {context_.integer(1)},
                                              .is_variable = true});
    Expr load = context_.load(
        store.buffer, Substitution(context_).replace(loop_.variable, loop_.begin)(facts_.algebra().expr(offset)));
    Expr first = context_.variable("first", type, Role::Value);
    Expr runs = context_.make(Op::Lt, {loop_.begin, loop_.end});
    append(ahead_, {{Let{first, context_.make(Op::If, {runs, load, context_.constant(type, 0)})}, location_},
                    {Local{variable}, location_},
                    {Store{variable, zero(), first}, location_}});
    return variable;
  }

  Expr zero() const { return context_.integer(0); }

  Context& context_;
  Facts& facts_;
  const For& loop_;
  const Location& location_;
  Block body_;
  Dependence changes_;
  Block ahead_;
  Block updates_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    if (!loop.variable->is_ordered) throw IllegalStep(label_of(loop) + " does not run in order");
    return simplify(workspace, Carrier(workspace, loop, location).run());
  });
}

}  // namespace

const Verb& carry_verb() {
  static const auto& verb = *new Verb{"carry", "carry t", {{""}}, carry_out, OrderRule::Decides};
  return verb;
}

}  // namespace lanewise::ir
