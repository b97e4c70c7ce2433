// The parts depend on the sizes alone, never on the thread count, so neither do the results.

#include <cmath>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMaxReductionParts = 64;
constexpr std::int64_t kScatterParts = 8;
/// A part's copy of a buffer is cleared, saved and merged; this many additions for each element hide that.
constexpr std::int64_t kAdditionsPerElement = 4;
/// With two copies for each part, a larger buffer would come near the limit on scratch memory.
constexpr std::int64_t kMaxScatterBytes = 128 << 20;

class Splitter {
 public:
  Splitter(Workspace& workspace, const For& loop, const Place& place)
      : workspace_(workspace),
        context_(workspace.context),
        algebra_(workspace.algebra),
        loop_(loop),
        place_(place),
        trips_(algebra_.trips(loop)),
        part_(context_.variable("part", Type::I64, Role::Loop)) {}

  bool is_large() {
    Facts& facts = workspace_.facts;
    if (!is_fixed_at_entry(loop_.begin) || !is_fixed_at_entry(loop_.end)) return false;
    if (!facts.is_small(facts.polynomial(loop_.begin)) || !facts.is_small(facts.polynomial(loop_.end))) return false;
    cost_ = estimate_block(facts, {{loop_, place_}}, workspace_.options.prices);
    return !trips_.is_constant() || (cost_ >= 4 * kTaskCost && trips_.constant() > 1);
  }

  Block split_fold(const Fold& fold) {
    cut(kMaxReductionParts);
    Block result;
    Block each_part = Substitution(context_)({{Fold{fold.reductions, {run_of_part()}}, place_}});
    const std::vector<Reduction> own = each_part[0].as<Fold>()->reductions;
    For merge{context_.variable("part", Type::I64, Role::Loop), context_.integer(0), count_, {}, true};
    for (std::size_t which = 0; which < own.size(); ++which) {
      Accumulate accumulate{fold.reductions[which].results[0], {}};
      for (Expr partial : own[which].results) {
        const Buffer* saved =
            declare(partial->name + "_parts", partial->type, context_.integer(kMaxReductionParts), result);
        each_part.push_back({Store{saved, part_, partial}, place_});
        accumulate.operands.push_back(read(saved, merge.variable, merge.body));
      }
      merge.body.push_back({std::move(accumulate), place_});
    }
    append(result, simplify_parts(std::move(each_part)));
    result.push_back({Fold{fold.reductions, {{std::move(merge), place_}}}, place_});
    return result;
  }

  /// Each part adds to a copy of its own.
  std::optional<Block> split_scatter(const Buffer* buffer) {
    Expr length = Simplifier(workspace_.facts)(algebra_.length(*buffer));
    if (!workspace_.facts.is_small(algebra_.polynomial(length) * (kScatterParts * kAdditionsPerElement)))
      return std::nullopt;
    Expr is_busy = algebra_.apply(Op::Le, algebra_.polynomial(length) * (kScatterParts * kAdditionsPerElement),
                                  trips_ * inner_trips(loop_.body));
    Expr fits = context_.make(Op::Le, {length, context_.integer(kMaxScatterBytes / size_of(buffer->type))});
    Expr pays = Simplifier(workspace_.facts)(algebra_.both(is_busy, fits));
    if (is_false(pays)) return std::nullopt;
    cut(kScatterParts);
    Block split;
    Block each_part;
    const Buffer* saved = declare(buffer->name + "_parts", buffer->type,
                                  context_.make(Op::Mul, {context_.integer(kScatterParts), length}), split);
    const Buffer* own = declare(buffer->name + "_part", buffer->type, length, each_part);
    const auto saved_at = [&](Expr part, Expr element) {
      return context_.make(Op::Add, {context_.make(Op::Mul, {part, length}), element});
    };
    // A float sum is -0 only if all its terms are.
    Expr nothing = is_float(buffer->type) ? context_.real(-0.0, buffer->type) : context_.integer(0, buffer->type);
    each_part.push_back(over(
        "element", length, [&](Expr element, Block& body) { body.push_back({Store{own, element, nothing}, place_}); }));
    append(each_part, Substitution(context_).replace(buffer, own)(Block{run_of_part()}));
    each_part.push_back(over("element", length, [&](Expr element, Block& body) {
      Expr sum = read(own, element, body);
      body.push_back({Store{saved, saved_at(part_, element), sum}, place_});
    }));
    append(split, simplify_parts(std::move(each_part)));
    split.push_back(over("part", count_, [&](Expr part, Block& parts) {
      parts.push_back(over("element", length, [&](Expr element, Block& body) {
        Expr sum = read(saved, saved_at(part, element), body);
        body.push_back(unless_same_bits(sum, nothing, {Store{buffer, element, sum, true}, place_}));
      }));
    }));
    return simplify(workspace_, {{If{pays, std::move(split), {{loop_, place_}}}, place_}});
  }

 private:
  /// Even adding -0 would make a signalling NaN quiet, in an element that the kernel does not touch.
  Stmt unless_same_bits(Expr sum, Expr nothing, Stmt addition) {
    if (!is_float(sum->type)) return addition;
    const Type bits = sum->type == Type::F32 ? Type::U32 : Type::U64;
    Expr differs = context_.make(Op::Ne, {context_.bitcast(bits, sum), context_.constant(bits, nothing->bits)});
    return {If{.condition = differs, .then_body = {std::move(addition)}}, place_};
  }

  /// The product of the constant trip counts of the perfectly nested loops in `block`.
  static std::int64_t inner_trips(const Block& block) {
    constexpr std::int64_t kPlenty = 1 << 10;
    const For* inner = block.empty() ? nullptr : block.back().as<For>();
    if (inner == nullptr || as_integer(inner->begin) != 0) return 1;
    return std::min(
        kPlenty, std::clamp<std::int64_t>(as_integer(inner->end).value_or(1), 1, kPlenty) * inner_trips(inner->body));
  }

  /// Chooses the parts' length: whole vectors, and enough work for a task.
  void cut(std::int64_t most_parts) {
    const std::int64_t unit = contains<For>(loop_.body) ? 1 : 64;
    const double per_unit = cost_ / typical_trips(workspace_.facts, loop_) * static_cast<double>(unit);
    const auto least_units = static_cast<std::int64_t>(std::fmax(std::ceil(kTaskCost / per_unit), 1));
    Simplifier simplifier(workspace_.facts);
    Expr units =
        context_.make(Op::Max, {algebra_.apply(Op::FloorDiv, trips_ + ((most_parts * unit) - 1), most_parts * unit),
                                context_.integer(least_units)});
    length_ = algebra_.polynomial(simplifier(units)) * unit;
    count_ = simplifier(algebra_.apply(Op::FloorDiv, trips_ + length_ - 1, length_));
  }

  Stmt run_of_part() {
    const Polynomial first = algebra_.polynomial(loop_.begin) + algebra_.multiply(length_, Polynomial::of_atom(part_));
    return copy_loop(context_, loop_, algebra_.expr(first),
                     context_.make(Op::Min, {algebra_.expr(first + length_), loop_.end}), place_);
  }

  Block simplify_parts(Block body) {
    return simplify(workspace_, {{For{part_, context_.integer(0), count_, std::move(body)}, place_}});
  }

  const Buffer* declare(std::string name, Type type, Expr length, Block& block) {
    const Buffer* buffer = context_.buffer({std::move(name), type, BufferKind::Local, {length}});
    block.push_back({Local{buffer}, place_});
    return buffer;
  }

  Expr read(const Buffer* buffer, Expr offset, Block& block) {
    Expr value = context_.variable("partial", buffer->type, Role::Value);
    block.push_back({Let{value, context_.load(buffer, offset)}, place_});
    return value;
  }

  Stmt over(const char* name, Expr count, const std::function<void(Expr, Block&)>& fill) {
    For loop{context_.variable(name, Type::I64, Role::Loop), context_.integer(0), count, {}};
    fill(loop.variable, loop.body);
    return {std::move(loop), place_};
  }

  Workspace& workspace_;
  Context& context_;
  Algebra& algebra_;
  const For& loop_;
  const Place& place_;
  Polynomial trips_;
  Expr part_;
  double cost_ = 0;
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

std::optional<Block> split(Workspace& workspace, const Stmt& stmt) {
  const auto* fold = stmt.as<Fold>();
  const For* loop = fold != nullptr ? sole_loop(fold->body) : stmt.as<For>();
  if (loop == nullptr) return std::nullopt;
  const auto contended = contended_buffers(workspace.facts, *loop, workspace.options.deterministic);
  if (contended.size() != (fold != nullptr ? 0 : 1)) return std::nullopt;
  Splitter splitter(workspace, *loop, stmt.place);
  if (!splitter.is_large()) return std::nullopt;
  if (fold != nullptr) return splitter.split_fold(*fold);
  return is_only_added_to(loop->body, contended[0]) ? splitter.split_scatter(contended[0]) : std::nullopt;
}

}  // namespace

Block split_for_threads(Workspace& workspace, const Block& body) {
  const Facts::Scope block_scope(workspace.facts);
  Block result;
  for (const Stmt& stmt : body) {
    workspace.facts.learn(stmt);
    if (const auto* branch = stmt.as<If>()) {
      const auto side = [&](const Block& block, bool truth) {
        const Facts::Scope scope(workspace.facts, branch->condition, truth);
        return split_for_threads(workspace, block);
      };
      result.push_back(
          {If{branch->condition, side(branch->then_body, true), side(branch->else_body, false)}, stmt.place});
      continue;
    }
    auto parts = split(workspace, stmt);
    if (parts)
      workspace.remark(stmt.place,
                       "the loop was cut into parts that threads can take, and their results are merged in order");
    append(result, parts ? std::move(*parts) : Block{stmt});
  }
  return result;
}

}  // namespace lanewise::ir
