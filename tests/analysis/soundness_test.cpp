// Random expressions at one point of a random loop nest: all that is claimed of them must be true there.
// For a long run, set RC_PARAMS="seed=2 max_success=1000000".

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <cstdlib>

#include "ir/evaluate.h"
#include "ir/printer.h"
#include "ir/scalar.h"
#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

std::int64_t below(std::int64_t count) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, count));
}

template <class Item>
Item pick(std::initializer_list<Item> items) {
  return items.begin()[below(std::ssize(items))];
}

std::int64_t any_integer() {
  if (below(8) > 0) return below(14) - 4;
  return pick<std::int64_t>(
      {255, 1LL << 31, -(1LL << 31), 1LL << 48, 1LL << 62, kHighest - 1, kHighest, kLowest + 1, kLowest});
}

/// Values for the variables, and facts that are true of them.
class Point {
 public:
  Point() {
    for (const char* name : {"n", "m"})
      bind(name, Role::Size, below(8) > 0 ? below(20) : pick<std::int64_t>({1LL << 31, 1LL << 40, kMaxSize}));
    for (const char* name : {"i", "j"}) enter_loop(name);
    bind("a", Role::Scalar, any_integer());
    for (std::int64_t count = below(3); count > 0; --count) {
      Expr known = condition(1);
      RC_LOG() << print(known) << " is " << value_of(known) << "\n";
      facts.assume(known, value_of(known) != 0);
    }
  }

  std::int64_t value_of(Expr expr) {
    if (expr->op == Op::Constant) return static_cast<std::int64_t>(expr->bits);
    if (const auto found = values_.find(expr); found != values_.end()) return found->second;
    std::vector<Bits> operands;
    for (Expr operand : expr->operands()) operands.push_back(static_cast<Bits>(value_of(operand)));
    return values_[expr] = static_cast<std::int64_t>(evaluate_operation(expr, operands));
  }

  bool meets_assumptions() {
    return std::ranges::all_of(assumptions_.conditions(context_), [&](Expr each) { return value_of(each) != 0; });
  }

  Expr integer(int depth) {
    if (depth == 0 || below(6) == 0)
      return below(3) == 0 ? context_.integer(any_integer()) : made_[below(std::ssize(made_))];
    return made_.emplace_back(compound(depth - 1));
  }

  Expr condition(int depth) {
    if (depth > 0 && below(4) == 0) {
      Expr both = context_.make(pick({Op::And, Op::Or, Op::Xor}), {condition(depth - 1), condition(depth - 1)});
      return below(3) == 0 ? context_.make(Op::Not, {both}) : both;
    }
    const Op op = pick({Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne});
    const Type type = below(4) > 0 ? Type::I64 : pick({Type::I32, Type::U8, Type::U64, Type::F32});
    return context_.make(op, {as(type, integer(depth)), as(type, integer(depth))});
  }

 private:
  Expr bind(const char* name, Role role, std::int64_t value) {
    RC_LOG() << name << " = " << value << "\n";
    values_[made_.emplace_back(context_.variable(name, Type::I64, role))] = value;
    return made_.back();
  }

  void enter_loop(const char* name) {
    Expr begin = below(3) > 0 ? context_.integer(0) : integer(1);
    Expr end = integer(1);
    if (value_of(begin) >= value_of(end)) return;
    RC_LOG() << "for " << print(begin) << " <= " << name << " < " << print(end) << "\n";
    const std::int64_t value =
        pick({value_of(begin), value_of(end) - 1, (value_of(begin) >> 1) + (value_of(end) >> 1)});
    facts.enter({bind(name, Role::Loop, std::max(value, value_of(begin))), begin, end, {}});
  }

  Expr as(Type type, Expr expr) { return expr->type == type ? expr : context_.cast(type, expr); }

  Expr compound(int depth) {
    Expr a = integer(depth);
    switch (below(10)) {
      case 0: return context_.make(Op::Select, {condition(depth), a, integer(depth)});
      case 1: return context_.make(pick({Op::Abs, Op::Neg, Op::Sign, Op::Not}), {a});
      case 2: return through_float(a);
      case 3:
      case 4: return context_.make(pick({Op::FloorDiv, Op::FloorMod, Op::Mul}), {a, context_.integer(1 + below(8))});
      default: {
        const Op op = below(2) == 0 ? pick({Op::Add, Op::Sub, Op::Mul})
                                    : pick({Op::Min, Op::Max, Op::FloorDiv, Op::FloorMod, Op::TruncDiv, Op::TruncRem,
                                            Op::And, Op::Or, Op::Xor, Op::Shl, Op::Shr});
        const Type type = below(5) > 0 ? Type::I64 : pick({Type::I32, Type::I8, Type::U8, Type::U32, Type::U64});
        return as(Type::I64, context_.make(op, {as(type, a), as(type, integer(depth))}));
      }
    }
  }

  Expr through_float(Expr whole) {
    const Type type = pick({Type::F32, Type::F64});
    Expr constant = context_.real(pick({0.5, -0.25, 1.0 / 3, 2.5, 0.0, 1e10, HUGE_VAL}), type);
    Expr real = context_.make(pick({Op::Mul, Op::Add, Op::Div, Op::Min, Op::Max}), {as(type, whole), constant});
    if (below(2) == 0) real = context_.make(pick({Op::Floor, Op::Ceil, Op::Round, Op::Neg}), {real});
    return as(Type::I64, as(pick({Type::I64, Type::I32, Type::U8}), real));
  }

  Context context_;
  Algebra algebra_{context_};
  Assumptions assumptions_{below(2) == 0, false};
  std::vector<Expr> made_;
  std::unordered_map<Expr, std::int64_t> values_;

 public:
  Facts facts{algebra_, assumptions_};
};

bool holds(const std::function<void()>& property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=3000", 0);
  return rc::check([&] { property(); });
}

TEST(Soundness, RangesAndProofsAgreeWithTheValues) {
  EXPECT_TRUE(holds([] {
    Point point;
    Expr expr = point.integer(3);
    Expr condition = point.condition(2);
    RC_LOG() << print(expr) << "\n" << print(condition) << "\n";
    const Polynomial& polynomial = point.facts.polynomial(expr);
    const Interval range = point.facts.range(expr);
    const Interval tight = point.facts.is_exact(polynomial) ? point.facts.tight_range(polynomial) : Interval{};
    const bool fits = point.facts.fits_32_bits(expr);
    const std::optional<bool> verdict = point.facts.decide(condition);
    RC_PRE(point.meets_assumptions());

    const Interval value{point.value_of(expr), point.value_of(expr)};
    RC_ASSERT(value.within(range));
    RC_ASSERT(value.within(tight));
    RC_ASSERT(!fits || value.within(range_of(Type::I32)));
    RC_ASSERT(!verdict || *verdict == (point.value_of(condition) != 0));
  }));
}

TEST(Soundness, TheSimplifierKeepsTheValues) {
  EXPECT_TRUE(holds([] {
    Point point;
    Expr expr = below(3) == 0 ? point.condition(3) : point.integer(4);
    Expr simplified = Simplifier(point.facts)(expr);
    RC_LOG() << print(expr) << "\nbecame " << print(simplified) << "\n";
    RC_PRE(point.meets_assumptions());
    RC_ASSERT(point.value_of(simplified) == point.value_of(expr));
  }));
}

}  // namespace
}  // namespace lanewise::ir
