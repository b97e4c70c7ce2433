// split_for_threads i least 4096
//
//   for i < n { s = reduce_sum(x[i]) }    =>    for part < parts { for i in its range { own = ... }; s_parts[part] =
//   own }
//                                               for part < parts { s = reduce_sum(s_parts[part]) }
//
// A part has at least `least` iterations, and its own copy of each buffer that the loop adds to.
// The parts depend on the sizes alone, never on the thread count, so neither do the results.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "ir/analysis/independence.h"
#include "ir/printer.h"
#include "ir/transform/blocked.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMaxReductionParts = 64;
constexpr std::int64_t kScatterParts = 8;
/// A part's copy of a buffer is cleared, saved and merged; this many additions for each element hide that.
constexpr std::int64_t kAdditionsPerElement = 4;
/// With two copies for each part, larger buffers would take gigabytes of scratch memory.
constexpr std::int64_t kMaxScatterBytes = 128 << 20;

using Buffers = std::vector<const Buffer*>;

/// A loop in parts.
struct Split {
  Block parts;  ///< Runs them, and merges their scatter-adds.
  Block feed;   ///< Feeds their partial results to the loop's reductions.
};

/// For one use.
class Splitter {
 public:
  Splitter(Workspace& workspace, const For& loop, std::int64_t least, const Location& location)
      : workspace_(workspace),
        context_(workspace.context),
        algebra_(workspace.algebra),
        loop_(loop),
        least_(least),
        location_(location),
        trips_(algebra_.trips(loop)),
        part_(context_.variable("part", Type::I64, Role::Loop)) {}

  /// The condition on the sizes under which copies of `buffers` pay.
  Expr copies_pay(const Buffers& buffers) {
    Facts& facts = workspace_.facts;
    Polynomial elements;
    int widest = 1;
    for (const Buffer* buffer : buffers) {
      elements = elements + algebra_.polynomial(length_of(*buffer));
      widest = std::max(widest, size_of(buffer->type));
    }
    const Polynomial least_work = elements * (kScatterParts * kAdditionsPerElement);
    if (!facts.is_small(least_work)) return context_.boolean(false);
    Expr is_busy =
        algebra_.apply(Op::Le, least_work, algebra_.multiply(trips_, algebra_.polynomial(inner_trips(loop_))));
    Expr fits = algebra_.apply(Op::Le, elements, kMaxScatterBytes / widest);
    Expr pays = Simplifier(facts)(algebra_.both(is_busy, fits));
    const Facts::Scope if_it_runs(facts, algebra_.less(0, trips_), true);
    return facts.decide(is_busy) == false ? context_.boolean(false) : pays;
  }

  /// Each part has reductions of its own, and adds to its own copy of each of `buffers`. Gives nothing if threads
  /// could not take the parts.
  std::optional<Split> split(const std::vector<Reduction>& reductions, const Buffers& buffers) {
    cut(buffers.empty() ? kMaxReductionParts : kScatterParts);
    Split result;
    Block each_part;
    Block saving;
    Block merging;
    Substitution to_own(context_);
    for (const Buffer* buffer : buffers) to_own.replace(buffer, copy(buffer, result.parts, each_part, saving, merging));
    Stmt run = run_of_part();
    if (!reductions.empty()) run = {Fold{reductions, {std::move(run)}}, location_};
    append(each_part, to_own(Block{std::move(run)}));
    if (const auto* own = each_part.back().as<Fold>())
      result.feed = {merge_reductions(reductions, own->reductions, result.parts, saving)};
    append(each_part, std::move(saving));
    Block parts = simplify(workspace_, {{For{part_, context_.integer(0), count_, std::move(each_part)}, location_}});
    const For* shared = sole_loop(parts);
    if (shared == nullptr || shared->variable != part_ ||
        !contended_buffers(workspace_.facts, *shared, workspace_.options.deterministic).empty()) {
      return std::nullopt;
    }
    append(result.parts, std::move(parts));
    append(result.parts, std::move(merging));
    return result;
  }

 private:
  Expr length_of(const Buffer& buffer) { return Simplifier(workspace_.facts)(algebra_.length(buffer)); }

  /// The loop that feeds `reductions` with the results of each part's `own`, which `saving` stores.
  Stmt merge_reductions(const std::vector<Reduction>& reductions, const std::vector<Reduction>& own, Block& ahead,
                        Block& saving) {
    For merge{context_.variable("part", Type::I64, Role::Loop), context_.integer(0), count_, {}, true};
    for (std::size_t which = 0; which < own.size(); ++which) {
      Accumulate accumulate{reductions[which].results[0], {}};
      for (Expr partial : own[which].results) {
        const Buffer* saved =
            declare(partial->name + "_parts", partial->type, context_.integer(kMaxReductionParts), ahead);
        saving.push_back({Store{saved, part_, partial}, location_});
        accumulate.operands.push_back(read(saved, merge.variable, merge.body));
      }
      merge.body.push_back({std::move(accumulate), location_});
    }
    return {std::move(merge), location_};
  }

  /// A part's copy of `buffer`, and the statements that clear it, save it, and add all that were saved to `buffer`.
  const Buffer* copy(const Buffer* buffer, Block& ahead, Block& clearing, Block& saving, Block& merging) {
    Expr length = length_of(*buffer);
    const Buffer* saved = declare(buffer->name + "_parts", buffer->type,
                                  context_.make(Op::Mul, {context_.integer(kScatterParts), length}), ahead);
    const Buffer* own = declare(buffer->name + "_part", buffer->type, length, clearing);
    const auto saved_at = [&](Expr part, Expr element) {
      return context_.make(Op::Add, {context_.make(Op::Mul, {part, length}), element});
    };
    // A float sum is -0 only if all its terms are.
    Expr nothing = is_float(buffer->type) ? context_.real(-0.0, buffer->type) : context_.integer(0, buffer->type);
    clearing.push_back(over("element", length, [&](Expr element, Block& body) {
      body.push_back({Store{own, element, nothing}, location_});
    }));
    saving.push_back(over("element", length, [&](Expr element, Block& body) {
      Expr sum = read(own, element, body);
      body.push_back({Store{saved, saved_at(part_, element), sum}, location_});
    }));
    merging.push_back(over("part", count_, [&](Expr part, Block& parts) {
      parts.push_back(over("element", length, [&](Expr element, Block& body) {
        Expr sum = read(saved, saved_at(part, element), body);
        body.push_back(unless_same_bits(sum, nothing, {Store{buffer, element, sum, true}, location_}));
      }));
    }));
    merging.back().as<For>()->is_brief = true;
    return own;
  }

  /// Even adding -0 would make a signalling NaN quiet, in an element that the kernel does not touch.
  Stmt unless_same_bits(Expr sum, Expr nothing, Stmt addition) {
    if (!is_float(sum->type)) return addition;
    const Type bits = sum->type == Type::F32 ? Type::U32 : Type::U64;
    Expr differs = context_.make(Op::Ne, {context_.bitcast(bits, sum), context_.constant(bits, nothing->bits)});
    return {If{.condition = differs, .then_body = {std::move(addition)}}, location_};
  }

  /// About how often the innermost statements run in one iteration of `loop`, as an expression of sizes.
  Expr inner_trips(const For& loop) {
    const Facts::Scope scope(workspace_.facts, loop);
    return inner_trips(loop.body);
  }

  Expr inner_trips(const Block& block) {
    constexpr std::int64_t kPlenty = 1 << 10;
    constexpr std::uint32_t kMaxDepth = 20;
    const auto apply = [&](Op op, Expr a, Expr b) {
      const auto left = as_integer(a);
      const auto right = as_integer(b);
      if (!left || !right) return context_.make(op, {a, b});
      return context_.integer(op == Op::Mul   ? *left * *right
                              : op == Op::Min ? std::min(*left, *right)
                                              : std::max(*left, *right));
    };
    const auto capped = [&](Expr count) { return apply(Op::Min, count, context_.integer(kPlenty)); };
    Expr most = context_.integer(1);
    for (const Stmt& stmt : block) {
      if (most->depth > kMaxDepth) break;
      if (const auto* fold = stmt.as<Fold>()) most = apply(Op::Max, most, inner_trips(fold->body));
      if (const auto* branch = stmt.as<If>()) {
        for (const Block* side : {&branch->then_body, &branch->else_body}) {
          if (contains<For>(*side)) most = apply(Op::Max, most, inner_trips(*side));
        }
      }
      const auto* inner = stmt.as<For>();
      if (inner == nullptr) continue;
      // A bound that depends on an outer loop counts at its extreme.
      const auto negated = workspace_.facts.sufficient_at_entry(-algebra_.trips(*inner));
      Expr trips = apply(Op::Max, capped(algebra_.expr(negated ? -*negated : 1)), context_.integer(1));
      most = apply(Op::Max, most, capped(apply(Op::Mul, trips, inner_trips(*inner))));
    }
    return most;
  }

  /// Chooses the parts' length: whole vectors, and enough work for a task.
  void cut(std::int64_t most_parts) {
    const std::int64_t unit = contains<For>(loop_.body) ? 1 : 64;
    const std::int64_t least_units = ceil_div(least_, unit);
    Simplifier simplifier(workspace_.facts);
    Expr units =
        context_.make(Op::Max, {algebra_.apply(Op::FloorDiv, trips_ + ((most_parts * unit) - 1), most_parts * unit),
                                context_.integer(least_units)});
    length_ = algebra_.polynomial(simplifier(units)) * unit;
    count_ = simplifier(algebra_.apply(Op::FloorDiv, trips_ + length_ - 1, length_));
    // The count always fits a byte. Saying so shows that `part * length` cannot wrap, whatever the sizes.
    if (count_->op != Op::Constant)
      count_ = context_.cast(Type::I64, context_.cast(Type::U8, context_.make(Op::Max, {count_, context_.integer(0)})));
  }

  Stmt run_of_part() {
    const Polynomial first = algebra_.polynomial(loop_.begin) + algebra_.multiply(length_, Polynomial::of_atom(part_));
    return copy_loop(context_, loop_, algebra_.expr(first),
                     context_.make(Op::Min, {algebra_.expr(first + length_), loop_.end}), location_);
  }

  const Buffer* declare(std::string name, Type type, Expr length, Block& block) {
    const Buffer* buffer = context_.buffer({std::move(name), type, BufferKind::Local, {length}});
    block.push_back({Local{buffer}, location_});
    return buffer;
  }

  Expr read(const Buffer* buffer, Expr offset, Block& block) {
    Expr value = context_.variable("partial", buffer->type, Role::Value);
    block.push_back({Let{value, context_.load(buffer, offset)}, location_});
    return value;
  }

  Stmt over(const char* name, Expr count, const std::function<void(Expr, Block&)>& fill) {
    For loop{context_.variable(name, Type::I64, Role::Loop), context_.integer(0), count, {}};
    fill(loop.variable, loop.body);
    return {std::move(loop), location_};
  }

  Workspace& workspace_;
  Context& context_;
  Algebra& algebra_;
  const For& loop_;
  std::int64_t least_;
  const Location& location_;
  Polynomial trips_;
  Expr part_;
  Polynomial length_;
  Expr count_ = nullptr;
};

bool is_only_added_to(const Block& block, const Buffer* buffer) {
  bool only_added = !is_half(buffer->type) && !buffers_read(block).contains(buffer);
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) only_added = only_added && (store->buffer != buffer || store->adds);
  });
  return only_added;
}

std::string names_of(const Buffers& buffers) {
  std::vector<std::string_view> names;
  for (const Buffer* buffer : buffers) names.emplace_back(buffer->name);
  return fmt::to_string(fmt::join(names, ", "));
}

/// Finds what stands for one outermost loop, which may feed `reductions`.
class Sharer {
 public:
  Sharer(Workspace& workspace, const For& loop, std::vector<Reduction> reductions, std::int64_t least,
         const Location& location)
      : workspace_(workspace),
        facts_(workspace.facts),
        loop_(loop),
        reductions_(std::move(reductions)),
        least_(least),
        location_(location) {}

  std::optional<Block> run() {
    const Buffers contended = contended_buffers(facts_, loop_, workspace_.options.deterministic);
    if (contended.empty() && reductions_.empty())
      throw IllegalStep("threads can share " + label_of(loop_) + " as it is");
    require_blockable(facts_, loop_);
    if (contended.empty()) {
      auto split = cut({});
      if (!split) return std::nullopt;
      workspace_.remark(location_, std::string(kCut));
      split->parts.push_back({Fold{reductions_, std::move(split->feed)}, location_});
      return std::move(split->parts);
    }
    std::optional<Block> result = with_copies(contended);
    if (auto versions = with_test_of_sizes(contended, result)) result = std::move(versions);
    if (!result) return std::nullopt;
    Block simplified = simplify(workspace_, *result);
    return reductions_.empty() ? simplified : Block{{Fold{reductions_, std::move(simplified)}, location_}};
  }

 private:
  static constexpr std::string_view kCut =
      "the loop was cut into parts that threads can take, and their results are merged in order";

  std::optional<Split> cut(const Buffers& copied) {
    return Splitter(workspace_, loop_, least_, location_).split(reductions_, copied);
  }

  std::optional<Block> with_copies(const Buffers& contended) {
    if (!std::ranges::all_of(contended, [&](const Buffer* buffer) { return is_only_added_to(loop_.body, buffer); }))
      return std::nullopt;
    Expr pays = Splitter(workspace_, loop_, least_, location_).copies_pay(contended);
    auto split = is_false(pays) ? std::nullopt : cut(contended);
    if (!split) return std::nullopt;
    workspace_.remark(location_, is_true(pays)
                                     ? std::string(kCut)
                                     : fmt::format("for sizes at which copies of {} are small beside its work, {}",
                                                   names_of(contended), kCut));
    append(split->parts, std::move(split->feed));
    return Block{{If{pays, std::move(split->parts), {{loop_, location_}}}, location_}};
  }

  /// A version for the sizes at which the iterations are independent, as with rows that are long enough.
  std::optional<Block> with_test_of_sizes(const Buffers& contended, const std::optional<Block>& otherwise) {
    Expr condition = condition_for_independence(facts_, loop_, workspace_.options.deterministic);
    if (condition == nullptr) return std::nullopt;
    const Facts::Scope scope(facts_, condition, true);
    Block independent{copy_loop(workspace_.context, loop_, loop_.begin, loop_.end, location_)};
    if (!reductions_.empty()) {
      auto split = cut({});
      if (!split) return std::nullopt;
      independent = std::move(split->parts);
      append(independent, std::move(split->feed));
    }
    workspace_.remark(location_,
                      fmt::format("the loop has a version for {}, where its iterations share no element of {}",
                                  print(condition), names_of(contended)));
    return Block{{If{condition, std::move(independent), otherwise.value_or(Block{{loop_, location_}})}, location_}};
  }

  Workspace& workspace_;
  Facts& facts_;
  const For& loop_;
  std::vector<Reduction> reductions_;
  std::int64_t least_;
  const Location& location_;
};

/// Replaces the statements outside all loops that are one of `loops`, or a `Fold` of just that. Gives their number.
std::size_t split_in(Workspace& workspace, Block& block, const std::vector<const For*>& loops, std::int64_t least) {
  const Facts::Scope scope(workspace.facts);
  std::size_t count = 0;
  Block result;
  for (Stmt& stmt : block) {
    workspace.facts.learn(stmt);
    if (auto* branch = stmt.as<If>()) {
      for (const bool truth : {true, false}) {
        const Facts::Scope side(workspace.facts, branch->condition, truth);
        count += split_in(workspace, truth ? branch->then_body : branch->else_body, loops, least);
      }
    }
    const auto* fold = stmt.as<Fold>();
    const For* loop = fold != nullptr ? sole_loop(fold->body) : stmt.as<For>();
    if (std::ranges::count(loops, loop) == 0) {
      result.push_back(std::move(stmt));
      continue;
    }
    auto parts =
        Sharer(workspace, *loop, fold != nullptr ? fold->reductions : std::vector<Reduction>{}, least, stmt.location)
            .run();
    if (!parts)
      throw IllegalStep(label_of(*loop) +
                        " has too few iterations, or its parts cannot each have a copy of what it writes");
    append(result, std::move(*parts));
    ++count;
  }
  block = std::move(result);
  return count;
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  const std::vector<const For*> loops = require_loops(workspace, region, step.subjects[0]);
  if (split_in(workspace, region, loops, step.number("least").value_or(1)) != loops.size())
    throw IllegalStep(step.subjects[0] + " must be inside no other loop, and be all that its reductions run over");
}

}  // namespace

const Verb& split_for_threads_verb() {
  static const auto& verb = *new Verb{"split_for_threads",
                                      "split_for_threads i least 4096",
                                      {{""}, {"least", Argument::Number, 0, 1, 1, 1 << 30}},
                                      carry_out,
                                      OrderRule::Carries};
  return verb;
}

}  // namespace lanewise::ir
