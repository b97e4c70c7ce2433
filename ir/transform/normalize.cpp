#include <algorithm>
#include <unordered_map>

#include "ir/analysis/control_dependence.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// Analyses recurse over expressions, so none may be much deeper than this.
constexpr std::uint32_t kMaxDepth = 120;

/// Whether two evaluations of a float could differ in the bits of a NaN or the sign of a zero, which the IR leaves
/// open. A variable counts, since it may hold a load that a pass replaces by what was stored.
bool has_open_bits(Expr value) {
  const bool is_computed = value->arity > 0 && value->op != Op::Load && value->op != Op::Bitcast;
  return is_real(value->type) && (is_computed || value->role == Role::Value);
}

/// Such an expression must be evaluated only once, or an access and its check could see different values.
bool shows_open_bits(Expr expr) {
  if (expr->op == Op::Copysign) return has_open_bits(expr->operand(1));
  return (expr->op == Op::SignBit || expr->op == Op::Bitcast) && has_open_bits(expr->operand(0));
}

bool may_give_either_zero(Expr expr) {
  const auto may_be_zero = [](Expr operand) { return operand->op != Op::Constant || as_float(operand) == 0.0; };
  return (expr->op == Op::Min || expr->op == Op::Max) && is_float(expr->type) &&
         std::ranges::all_of(expr->operands(), may_be_zero);
}

class Normalizer {
 public:
  Normalizer(Workspace& workspace, const Block& body, bool pins_zeros)
      : context_(workspace.context),
        algebra_(workspace.algebra),
        trust_bounds_(workspace.options.trust_bounds),
        pins_zeros_(pins_zeros),
        written_(buffers_written(body)),
        guard_(context_.boolean(true)) {}

  /// A block of its own, in which no guard applies.
  Block nested(const Block& block) {
    Block result;
    Block* const outer = std::exchange(output_, &result);
    Expr outer_guard = std::exchange(guard_, context_.boolean(true));
    const std::size_t outer_bounds = bounds_.size();
    add_block(block);
    bounds_.resize(outer_bounds);
    output_ = outer;
    guard_ = outer_guard;
    return result;
  }

 private:
  void add_block(const Block& block) {
    for (const Stmt& stmt : block) {
      start_statement(stmt.location);
      std::visit([&](const auto& node) { add(node, stmt.location); }, stmt.node);
    }
  }

  void start_statement(const Location& location) {
    location_ = location;
    evaluated_.assign(1, {});
  }

  Stmt guarded(Stmt stmt) const {
    if (is_true(guard_)) return stmt;
    const Location location = stmt.location;
    return {If{.condition = guard_, .then_body = {std::move(stmt)}}, location};
  }

  void add(const Let& let, const Location& /*location*/) { bind(let.variable, value(let.value)); }

  void add(const Store& store, const Location& location) {
    Expr offset = value(store.offset);
    Expr stored = value(store.value);
    require_inside(*store.buffer, offset);
    output_->push_back(guarded({Store{store.buffer, offset, stored, store.adds}, location}));
  }

  void add(const Check& check, const Location& /*location*/) {
    const auto optional_value = [&](Expr expr) { return expr == nullptr ? nullptr : value(expr); };
    require(
        {value(check.condition), check.kind, check.subject, optional_value(check.value), optional_value(check.limit)});
  }

  void add(const Local& local, const Location& location) { output_->push_back({local, location}); }

  /// The passes move uses about, and `release_locals` then finds the ends anew.
  void add(const Release& /*release*/, const Location& /*location*/) {}

  void add(const For& loop, const Location& location) {
    Expr begin = bound(loop.begin);
    Expr end = bound(loop.end);
    Expr variable = values_[loop.variable] = variable_like(context_, loop.variable);
    output_->push_back(guarded({For{variable, begin, end, nested(loop.body)}, location}));
  }

  /// As a `Let`, a load keeps its place behind its check, whatever becomes of the loop. Loops with one bound share the
  /// `Let`, so that they are seen to have one range.
  Expr bound(Expr source) {
    Expr result = value(source);
    if ((result->sources & kFromLoads) == 0) return result;
    const auto known = std::ranges::find(bounds_, result, &Let::value);
    return (known != bounds_.end() ? *known : bounds_.emplace_back(pinned(result), result)).variable;
  }

  void add(const Break& exit, const Location& location) {
    Expr condition = value(exit.condition);
    output_->push_back({Break{condition}, location});
  }

  void add(Scan scan, const Location& location) {
    for (std::size_t member = 0; member < scan.values.size(); ++member) {
      Expr& term = scan.values[member] = value(scan.values[member]);
      if (!is_true(guard_)) term = context_.make(Op::Select, {guard_, term, scan.identities[member]});
    }
    for (Expr& result : scan.results) result = values_[result] = variable_like(context_, result);
    output_->push_back({std::move(scan), location});
  }

  void add(const If& branch, const Location& location) {
    Expr condition = value(branch.condition);
    if (branch.result == nullptr) {
      output_->push_back(guarded({If{condition, nested(branch.then_body), nested(branch.else_body)}, location}));
      return;
    }
    const auto side = [&](const Block& body, Expr result) {
      add_block(body);
      start_statement(location);
      return value(result);
    };
    bind(branch.result, choose(
                            condition, [&] { return side(branch.then_body, branch.then_value); },
                            [&] { return side(branch.else_body, branch.else_value); }));
  }

  void add(Fold fold, const Location& location) {
    for (Reduction& reduction : fold.reductions) {
      for (Expr& result : reduction.results) result = values_[result] = variable_like(context_, result);
      if (reduction.kind != ReduceKind::Dot) continue;
      dots_.insert(reduction.results[0]);
      if (is_integer(reduction.results[0]->type)) reduction.kind = ReduceKind::Sum;
    }
    fold.body = nested(fold.body);
    if (!is_true(guard_)) fold.body = {{If{.condition = guard_, .then_body = std::move(fold.body)}, location}};
    output_->push_back({std::move(fold), location});
  }

  void add(Accumulate accumulate, const Location& location) {
    accumulate.target = value(accumulate.target);
    for (Expr& operand : accumulate.operands) operand = value(operand);
    if (dots_.contains(accumulate.target) && accumulate.operands.size() == 2) {
      const auto factor = [&](int which) {
        Expr narrow = accumulate.operands[which];
        return narrow->type == accumulate.target->type ? narrow : context_.cast(accumulate.target->type, narrow);
      };
      accumulate.operands = {as_float(factor(1)) == 1.0 ? factor(0) : context_.make(Op::Mul, {factor(0), factor(1)})};
    }
    output_->push_back(guarded({std::move(accumulate), location}));
  }

  void bind(Expr variable, Expr bound) {
    if (bound->role == Role::Value && bound->name.empty()) bound->name = variable->name;
    values_[variable] = shallow(inherit(bound, variable));
  }

  /// Runs each side under its guard, and joins their values.
  template <class Then, class Else>
  Expr choose(Expr condition, Then&& then_side, Else&& else_side) {
    Expr outer = guard_;
    const auto under = [&](Expr side_condition, auto&& side) {
      guard_ = algebra_.both(outer, side_condition);
      const std::size_t depth = evaluated_.size();
      evaluated_.emplace_back();
      Expr result = side();
      evaluated_.resize(depth);
      return result;
    };
    Expr then_value = under(condition, then_side);
    Expr else_value = under(context_.make(Op::Not, {condition}), else_side);
    guard_ = outer;
    return context_.make(Op::Select, {condition, then_value, else_value});
  }

  Expr value(Expr expr) {
    if (expr->arity == 0) return values_.contains(expr) ? values_[expr] : expr;
    for (const auto& known : evaluated_) {
      if (const auto found = known.find(expr); found != known.end()) return found->second;
    }
    Expr result = shallow(inherit(evaluate(expr), expr));
    return evaluated_.back()[expr] = result;
  }

  Expr evaluate(Expr expr) {
    if (expr->op == Op::If) {
      return choose(
          value(expr->operand(0)), [&] { return value(expr->operand(1)); }, [&] { return value(expr->operand(2)); });
    }
    std::vector<Expr> operands;
    for (Expr operand : expr->operands()) operands.push_back(value(operand));
    if (expr->op == Op::Load) return load(expr->buffer, operands[0]);
    if (expr->op == Op::Index || expr->op == Op::WrapIndex)
      return index(operands[0], operands[1], expr->op == Op::WrapIndex);
    if (is_integer_division(expr->op)) {
      require({context_.make(Op::Ne, {operands[1], context_.integer(0, expr->type)}), CheckKind::Division, "",
               context_.cast(Type::I64, operands[0])});
    }
    if (expr->op == Op::Randint)
      require(
          {context_.make(Op::Lt, {operands[2], operands[3]}), CheckKind::RandomRange, "", operands[3], operands[2]});
    Expr result = context_.rebuild(expr, operands);
    return shows_open_bits(result) || (pins_zeros_ && may_give_either_zero(result)) ? pinned(result) : result;
  }

  Expr load(const Buffer* buffer, Expr offset) {
    require_inside(*buffer, offset);
    Expr loaded = context_.load(buffer, offset);
    if (loaded->line == 0) loaded->line = location_.line;
    if (!is_true(guard_)) loaded = context_.make(Op::If, {guard_, loaded, context_.constant(buffer->type, 0)});
    return written_.contains(buffer) || buffer->kind == BufferKind::Local ? pinned(loaded) : loaded;
  }

  Expr index(Expr position, Expr limit, bool wraps) {
    Expr zero = context_.integer(0);
    Expr least = wraps ? context_.make(Op::Neg, {limit}) : zero;
    require({algebra_.both(context_.make(Op::Le, {least, position}), context_.make(Op::Lt, {position, limit})),
             CheckKind::Index, "", position, limit});
    if (!wraps) return position;
    return context_.make(
        Op::Select, {context_.make(Op::Lt, {position, zero}), context_.make(Op::Add, {position, limit}), position});
  }

  Expr shallow(Expr expr) { return expr->depth > kMaxDepth ? pinned(expr) : expr; }

  Expr pinned(Expr expr) {
    Expr variable = context_.variable(expr->name, expr->type, Role::Value);
    output_->push_back({Let{variable, expr}, location_});
    return variable;
  }

  void require_inside(const Buffer& buffer, Expr offset) {
    if (trust_bounds_ || buffer.is_variable) return;
    Expr length = algebra_.length(buffer);
    require({algebra_.inside(offset, length), CheckKind::Bounds, buffer.name, offset, length});
  }

  void require(Check check) {
    if (!is_true(guard_)) check.condition = context_.make(Op::Or, {context_.make(Op::Not, {guard_}), check.condition});
    output_->push_back({std::move(check), location_});
  }

  Context& context_;
  Algebra& algebra_;
  bool trust_bounds_;
  bool pins_zeros_;
  BufferSet written_;
  Expr guard_;  ///< The conditions of the if-expressions around this point.
  Block* output_ = nullptr;
  Location location_;
  std::unordered_map<Expr, Expr> values_;
  std::vector<Let> bounds_;                                ///< Those of the open blocks.
  std::unordered_set<Expr> dots_;                          ///< The results of `reduce_dot`.
  std::vector<std::unordered_map<Expr, Expr>> evaluated_;  ///< In this statement, for each side that is open.
};

}  // namespace

Block normalize(Workspace& workspace, const Block& body) {
  Block result = Normalizer(workspace, body, /*pins_zeros=*/false).nested(body);
  // Every `relu` would be a `Let`, and hinder the passes, if zeros were pinned where no control depends on them.
  if (control_depends_on_a_zeros_sign(result)) result = Normalizer(workspace, body, /*pins_zeros=*/true).nested(body);
  return result;
}

}  // namespace lanewise::ir
