// split_scan i by 8192 least 1000000
//
//   for i < n {                 var carry = 0
//     s = scan_sum(x[i])        for i_round in order {
//     y[i] = s            =>      for part < 64 { for i in its range { t = reduce_sum(x[i]) }; totals[part] = t }
//   }                             for part < 64 in order { t = totals[part]; totals[part] = carry; carry := carry + t }
//                                 for part < 64 { for i in its range { s = scan_sum(x[i]); y[i] = totals[part] + s } }
//                               }
//
// Threads can take the parts. A round's elements are still in the cache when they are read again. A loop of under
// `least` iterations stays whole. The grouping depends on the length alone.

#include "ir/transform/blocked.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kParts = 64;

/// The statements up to the last scan. They run twice, so they must have no effect, and need no scan's result.
std::span<const Stmt> head_of(const For& loop) {
  const std::size_t count = own_scans(loop.body).size();
  Dependence on_results;
  std::size_t scans = 0;
  for (std::size_t position = 0; position < loop.body.size() && count > 0; ++position) {
    const Stmt& stmt = loop.body[position];
    const auto* scan = stmt.as<Scan>();
    const bool is_plain =
        scan != nullptr ? scan->kind.has_value() : stmt.as<Let>() != nullptr || stmt.as<Check>() != nullptr;
    if (!is_plain || std::ranges::any_of(exprs_of(stmt), std::cref(on_results))) break;
    if (scan == nullptr) continue;
    on_results.add(scan->results[0]);
    if (++scans == count) return std::span(loop.body).first(position + 1);
  }
  throw IllegalStep(label_of(loop) + " must open with scans like scan_sum, of which none needs another");
}

class ScanSplitter {
 public:
  ScanSplitter(Workspace& workspace, const For& loop, std::int64_t length, const Location& location)
      : workspace_(workspace),
        context_(workspace.context),
        algebra_(workspace.algebra),
        loop_(loop),
        length_(length),
        location_(location),
        round_(derive("round", true)) {}

  Block run() {
    For summing = over_parts("sums", false);
    For carrying = over_parts("carries", true);
    For scanning = over_parts("scans", false);
    Block ahead;
    Block round;
    Fold fold;
    Block terms;
    Block saving;
    Block body;
    Substitution with_offsets(context_);
    const std::span<const Stmt> head = head_of(loop_);
    for (const Stmt& stmt : head) {
      body.push_back(stmt);
      const auto* scan = stmt.as<Scan>();
      if (scan == nullptr) {
        terms.push_back(stmt);
        continue;
      }
      Expr result = scan->results[0];
      const Op op = scan->combination.results[0]->op;
      Expr zero = context_.integer(0);
      const Buffer* carry =
          declare({result->name + "_before", result->type, BufferKind::Local, {context_.integer(1)}}, true, ahead);
      ahead.push_back({Store{carry, zero, scan->identities[0]}, location_});
      const Buffer* totals =
          declare({result->name + "_parts", result->type, BufferKind::Local, {context_.integer(kParts)}}, false, round);

      Expr total = variable_like(context_, result);
      fold.reductions.push_back({scan->kind.value_or(ReduceKind::Sum), {total}});
      terms.push_back({Accumulate{total, scan->values}, stmt.location});
      saving.push_back({Store{totals, summing.variable, total}, location_});

      Expr before = read(carry, zero, carrying.body);
      Expr own = read(totals, carrying.variable, carrying.body);
      carrying.body.push_back({Store{totals, carrying.variable, before}, location_});
      carrying.body.push_back({Store{carry, zero, context_.make(op, {before, own})}, location_});

      // As a `Let`, it is evaluated just once, like the scan's own result.
      Expr whole = variable_like(context_, result);
      body.push_back(
          {Let{whole, context_.make(op, {read(totals, scanning.variable, scanning.body), result})}, stmt.location});
      with_offsets.replace(result, whole);
    }
    append(body, with_offsets(Block(loop_.body.begin() + std::ssize(head), loop_.body.end())));

    fold.body = {over_part(summing.variable, std::move(terms))};
    summing.body = {{std::move(fold), location_}};
    append(summing.body, std::move(saving));
    scanning.body.push_back(over_part(scanning.variable, std::move(body)));
    append(round,
           {{std::move(summing), location_}, {std::move(carrying), location_}, {std::move(scanning), location_}});
    Expr rounds = algebra_.apply(Op::FloorDiv, algebra_.trips(loop_) + ((kParts * length_) - 1), kParts * length_);
    ahead.push_back({For{round_, context_.integer(0), rounds, std::move(round)}, location_});
    return ahead;
  }

 private:
  Expr derive(std::string_view role, bool is_ordered) {
    Expr variable = workspace_.labels.derive(context_, loop_.variable, role);
    variable->is_ordered = is_ordered;
    return variable;
  }

  For over_parts(std::string_view role, bool is_ordered) {
    return {derive(role, is_ordered), context_.integer(0), context_.integer(kParts), {}};
  }

  Stmt over_part(Expr part, Block body) {
    const Polynomial first = algebra_.polynomial(loop_.begin) +
                             (((Polynomial::of_atom(round_) * kParts) + Polynomial::of_atom(part)) * length_);
    return copy_loop(context_, {loop_.variable, loop_.begin, loop_.end, std::move(body)}, algebra_.expr(first),
                     context_.make(Op::Min, {algebra_.expr(first + length_), loop_.end}), location_);
  }

  const Buffer* declare(Buffer buffer, bool is_variable, Block& block) {
    buffer.is_variable = is_variable;
    const Buffer* declared = context_.buffer(std::move(buffer));
    block.push_back({Local{declared}, location_});
    return declared;
  }

  Expr read(const Buffer* buffer, Expr offset, Block& block) {
    Expr value = context_.variable("partial", buffer->type, Role::Value);
    block.push_back({Let{value, context_.load(buffer, offset)}, location_});
    return value;
  }

  Workspace& workspace_;
  Context& context_;
  Algebra& algebra_;
  const For& loop_;
  std::int64_t length_;
  const Location& location_;
  Expr round_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    if (loop.variable->is_ordered) throw IllegalStep(label_of(loop) + " runs in order");
    require_blockable(workspace.facts, loop);
    Algebra& algebra = workspace.algebra;
    Expr is_long = algebra.apply(Op::Le, step.number("least").value_or(1), algebra.trips(loop));
    Block parts = ScanSplitter(workspace, loop, step.number("by").value_or(1), location).run();
    return simplify(workspace, {{If{is_long, std::move(parts), {{loop, location}}}, location}});
  });
}

}  // namespace

const Verb& split_scan_verb() {
  static const auto& verb =
      *new Verb{"split_scan",
                "split_scan i by 8192 least 1000000",
                {{""}, {"by", Argument::Number, 1, 1, 1, 1 << 24}, {"least", Argument::Number, 0}},
                carry_out,
                OrderRule::Decides};
  return verb;
}

}  // namespace lanewise::ir
