#include "ir/transform/footprint.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMostRows = 1 << 20;
constexpr int kMostClamps = 4;

bool holds(const Stmt& stmt, const For& loop) {
  return stmt.as<For>() == &loop || std::ranges::any_of(blocks_of(stmt), [&](const Block* inner) {
           return any_stmt(*inner, [&](const Stmt& each) { return each.as<For>() == &loop; });
         });
}

bool is_from_loops(Expr atom) { return (atom->sources & kFromLoops) != 0; }

class FootprintFinder {
 public:
  FootprintFinder(Facts& facts, Block& region, const Buffer* local, const For& reader)
      : facts_(facts), region_(region), local_(local), reader_(reader) {
    within_reader_.add_bound_in(reader.body);
  }

  Footprint find() {
    const Block between = find_producer(region_);
    const For& producer = *found_.producer->as<For>();
    require_movable(producer, between);
    for (Footprint::Rows& rows : found_.locals) measure(rows, producer);
    if (!has_reads_) throw IllegalStep(fmt::format("{} does not read {}", label_of(reader_), local_->name));
    if (found_.reach.magnitude() > kSmall / 2 || found_.rows() > kMostRows) {
      throw IllegalStep(fmt::format("found no constant bound on the rows of {} that an iteration of {} reads",
                                    local_->name, label_of(reader_)));
    }
    return std::move(found_);
  }

 private:
  /// Gives the statements that the producer would move past or into.
  Block find_producer(Block& block) {
    const auto last = std::ranges::find_if(block, [&](const Stmt& stmt) { return holds(stmt, reader_); });
    const auto first = std::find_if(block.begin(), last, [&](const Stmt& stmt) { return touches(stmt, local_); });
    if (first != last && first->as<For>() != nullptr) {
      found_.producer = &*first;
      return {first + 1, last + 1};
    }
    if (first == last && last->as<For>() != &reader_) {
      for (Block* inner : blocks_of(*last)) {
        if (std::ranges::any_of(*inner, [&](const Stmt& stmt) { return holds(stmt, reader_); }))
          return find_producer(*inner);
      }
    }
    throw IllegalStep(
        fmt::format("{} must be written by one loop ahead of {}, without results", local_->name, label_of(reader_)));
  }

  void require_movable(const For& producer, const Block& between) {
    const auto refuse = [&](const std::string& cause) {
      throw IllegalStep(fmt::format("the loop that writes {} {}", local_->name, cause));
    };
    if (feeds_outer_fold(producer.body)) refuse("also feeds a reduction");
    if (!facts_.is_small(facts_.polynomial(producer.begin)) || !facts_.is_small(facts_.polynomial(producer.end)))
      refuse("has bounds that may be too large");
    const BufferSet read = buffers_read(producer.body);
    const BufferSet changed = buffers_written(between);
    BufferSet seen;
    for_each_stmt(producer.body, [&](const Stmt& stmt) {
      if (const auto* own = stmt.as<Local>()) seen.insert(own->buffer);
      const auto element = element_of(stmt);
      if (!element) return;
      const Buffer* buffer = element->buffer;
      if (changed.contains(buffer)) refuse(fmt::format("uses {}, which is written after it", buffer->name));
      if (stmt.as<Store>() == nullptr || !seen.insert(buffer).second) return;
      if (buffer->kind != BufferKind::Local || buffer->is_window) refuse("also writes " + buffer->name);
      // Its checks stay where they are, without the stores.
      if (read.contains(buffer) && contains<Check>(producer.body)) refuse("may fail, and reads " + buffer->name);
      found_.locals.push_back({buffer, facts_.polynomial(element->offset).split(producer.variable).first, {}});
    });
    if (std::ranges::count(found_.locals, local_, &Footprint::Rows::buffer) == 0) refuse("was not found");
  }

  void measure(Footprint::Rows& rows, const For& producer) {
    const std::string& name = rows.buffer->name;
    const Dependence within_producer = Dependence::on_loop(producer);
    const auto is_in = [&](const For& loop) {
      return std::ranges::count(facts_.loops(), loop.variable, &For::variable) > 0;
    };
    std::optional<Polynomial> first_row;
    for_each_access(facts_, region_, rows.buffer, [&](Stmt& stmt, Element element) {
      const bool is_producer = is_in(producer);
      if (!is_producer && (!is_in(reader_) || !first_row))
        throw IllegalStep(fmt::format("{} is also used outside {}", name, label_of(reader_)));
      const bool is_sized = (facts_.algebra().expr(rows.width)->sources & ~kFromSizes) == 0;
      auto at = is_sized ? split_offset(facts_, facts_.polynomial(element.offset), rows.width) : std::nullopt;
      if (!at)
        throw IllegalStep(fmt::format("line {} may cross the rows of {} that {} writes", stmt.location.line, name,
                                      label_of(producer)));
      const Polynomial own_row = Polynomial::of_atom(producer.variable);
      if (!first_row) first_row = at->row - own_row;
      at->row = at->row - *first_row;
      if (is_producer && (at->row != own_row || !first_row->partition(within_producer).first.is_zero()))
        throw IllegalStep(fmt::format("each iteration of {} must keep to its own row of {}", label_of(producer), name));
      if (!is_producer) add_read(at->row);
      rows.accesses.push_back({&stmt, *at});
    });
  }

  void add_read(const Polynomial& row) {
    if (!has_reads_) found_.anchor = trend(row) - trend(row).constant();
    const Interval reach = bounds(row - found_.anchor, kMostClamps);
    found_.reach = std::exchange(has_reads_, true) ? unite(found_.reach, reach) : reach;
    const For& innermost = facts_.loops().back();
    const auto is_innermost = [&](const Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      return loop != nullptr && loop->variable == innermost.variable && !contains<For>(loop->body);
    };
    if (!row.partition(Dependence(innermost.variable)).first.is_zero() && any_stmt(reader_.body, is_innermost))
      found_.has_rows_in_innermost = true;
  }

  /// Takes clamps apart, so that each side gets a proof of its own.
  Interval bounds(const Polynomial& value, int clamps_left) {
    for (const Term& term : value.terms()) {
      Expr atom = term.factors[0];
      if (clamps_left == 0 || term.degree > 1 || (atom->op != Op::Min && atom->op != Op::Max) || !is_from_loops(atom))
        continue;
      const auto with = [&](Expr side) {
        const Polynomial& instead = facts_.polynomial(side);
        return facts_.is_exact(instead)
                   ? bounds(value - Polynomial(term) + (instead * term.coefficient), clamps_left - 1)
                   : Interval{};
      };
      const Interval a = with(atom->operand(0));
      const Interval b = with(atom->operand(1));
      const bool is_least = (atom->op == Op::Min) == (term.coefficient > 0);
      return intersect(facts_.tight_range(value), is_least
                                                      ? Interval{std::min(a.low, b.low), std::min(a.high, b.high)}
                                                      : Interval{std::max(a.low, b.low), std::max(a.high, b.high)});
    }
    return facts_.tight_range(value);
  }

  /// A guess at how a row follows the reader and the loops around it: without clamps, and with inner loops at their
  /// start. The distance from it is then proved.
  Polynomial trend(const Polynomial& row) {
    Polynomial result = row.constant();
    for (const Term& term : row.terms()) {
      Polynomial product = term.coefficient;
      for (Expr atom : term.atoms()) product = product * trend(atom);
      result = result + product;
    }
    return result;
  }

  Polynomial trend(Expr atom) {
    constexpr int kMostSteps = 200;
    if (is_fixed_at_entry(atom) || (atom->role == Role::Loop && !within_reader_(atom)))
      return Polynomial::of_atom(atom);
    if (++steps_ > kMostSteps) return 0;
    if (const auto loop = std::ranges::find(facts_.loops(), atom, &For::variable); loop != facts_.loops().end())
      return trend(facts_.polynomial(loop->begin));
    if (atom->op == Op::FloorDiv && as_integer(atom->operand(1)) > 0) {
      const Polynomial dividend = trend(facts_.polynomial(atom->operand(0)));
      if (dividend.is_constant() || dividend.overflowed()) return 0;
      return Polynomial::of_atom(
          facts_.context().make(Op::FloorDiv, {facts_.algebra().expr(dividend), atom->operand(1)}));
    }
    if (atom->op != Op::Min && atom->op != Op::Max && atom->op != Op::Abs && atom->op != Op::Select) return 0;
    for (Expr operand : atom->operands().subspan(atom->op == Op::Select ? 1 : 0)) {
      const Polynomial side = trend(facts_.polynomial(operand));
      if (!side.partition(is_from_loops).first.is_zero()) return side;
    }
    return 0;
  }

  Facts& facts_;
  Block& region_;
  const Buffer* local_;
  const For& reader_;
  Dependence within_reader_;
  Footprint found_;
  bool has_reads_ = false;
  int steps_ = 0;
};

/// Whether the value never falls as `variable` grows.
bool is_monotonic(Algebra& algebra, const Polynomial& value, Expr variable) {
  const Dependence moves(variable);
  return std::ranges::all_of(value.terms(), [&](const Term& term) {
    if (std::ranges::none_of(term.atoms(), std::cref(moves))) return true;
    Expr atom = term.factors[0];
    return term.degree == 1 && term.coefficient > 0 &&
           (atom == variable ||
            (atom->op == Op::FloorDiv && is_monotonic(algebra, algebra.polynomial(atom->operand(0)), variable)));
  });
}

/// Whether the value and its dividends are far from overflowing.
bool is_small_throughout(Facts& facts, const Polynomial& value) {
  return facts.is_small(value) && std::ranges::all_of(value.terms(), [&](const Term& term) {
           return std::ranges::all_of(term.atoms(), [&](Expr atom) {
             return atom->op != Op::FloorDiv || is_small_throughout(facts, facts.polynomial(atom->operand(0)));
           });
         });
}

/// Calls `visit` under the ranges of `loop` and the loops around it.
void inside(Facts& facts, const Block& block, const For& loop, const std::function<void()>& visit) {
  for (const Stmt& stmt : block) {
    if (!holds(stmt, loop)) continue;
    const Facts::Scope scope(facts);
    if (const auto* around = stmt.as<For>()) facts.enter(*around);
    if (stmt.as<For>() == &loop) return visit();
    for (const Block* inner : blocks_of(stmt)) inside(facts, *inner, loop, visit);
  }
}

}  // namespace

Footprint find_footprint(Facts& facts, Block& region, const Buffer* local, const For& reader) {
  Footprint footprint = FootprintFinder(facts, region, local, reader).find();
  inside(facts, region, reader, [&] {
    if (!is_small_throughout(facts, footprint.anchor))
      throw IllegalStep(fmt::format("the numbers of the rows of {} may be too large", local->name));
  });
  footprint.never_moves_back = is_monotonic(facts.algebra(), footprint.anchor, reader.variable);
  return footprint;
}

Polynomial previous_anchor(Algebra& algebra, const Polynomial& anchor, const For& reader) {
  Expr previous = algebra.expr(Polynomial::of_atom(reader.variable) - 1);
  return algebra.polynomial(Substitution(algebra.context()).replace(reader.variable, previous)(algebra.expr(anchor)));
}

}  // namespace lanewise::ir
