// A dependence test by pairs: the offsets of two accesses, in two iterations, must differ.

#include "ir/analysis/collisions.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <tuple>

#include "ir/analysis/liveness.h"

namespace lanewise::ir {
namespace {

/// The work is quadratic in the number of accesses.
constexpr std::size_t kMaxSites = 32;
constexpr std::size_t kMaxConditions = 4;
/// How many times a distance is split into a quotient and a remainder.
constexpr int kMaxSplits = 3;

using Condition = std::pair<Expr, bool>;

/// An access, and what is known where it stands within the loop.
struct Site {
  Expr offset = nullptr;
  std::vector<For> loops;  ///< Without their bodies.
  std::vector<Condition> conditions;

  Expr innermost() const { return loops.empty() ? nullptr : loops.back().variable; }
};

class SiteFinder {
 public:
  SiteFinder(const Block& body, const BufferSet& buffers) : buffers_(buffers) { visit(body); }

  std::vector<Site> take() { return std::move(sites_); }

 private:
  void visit(const Block& block) {
    const std::size_t outer_conditions = conditions_.size();
    for (const Stmt& stmt : block) {
      if (const auto element = element_of(stmt); element && buffers_.contains(element->buffer)) add(element->offset);
      if (const auto* check = stmt.as<Check>(); check != nullptr && check->kind != CheckKind::Bounds)
        conditions_.emplace_back(check->condition, true);
      if (const auto* fold = stmt.as<Fold>()) visit(fold->body);
      if (const auto* loop = stmt.as<For>()) {
        loops_.push_back({loop->variable, loop->begin, loop->end, {}});
        visit(loop->body);
        loops_.pop_back();
      }
      if (const auto* branch = stmt.as<If>()) {
        for (const bool truth : {true, false}) {
          conditions_.emplace_back(branch->condition, truth);
          visit(truth ? branch->then_body : branch->else_body);
          conditions_.pop_back();
        }
      }
    }
    conditions_.resize(outer_conditions);
  }

  void add(Expr offset) {
    Site site{offset, loops_, {}};
    // An index from data has no bounds but those of the latest conditions.
    const std::size_t kept = is_index_like(offset) ? 0 : std::min(conditions_.size(), kMaxConditions);
    site.conditions.assign(conditions_.end() - static_cast<std::ptrdiff_t>(kept), conditions_.end());
    if (seen_.emplace(offset, site.innermost(), site.conditions).second) sites_.push_back(std::move(site));
  }

  const BufferSet& buffers_;
  std::vector<For> loops_;
  std::vector<Condition> conditions_;
  std::set<std::tuple<Expr, Expr, std::vector<Condition>>> seen_;
  std::vector<Site> sites_;
};

class CollisionFinder {
 public:
  CollisionFinder(Facts& facts, const For& loop)
      : facts_(facts), context_(facts.context()), loop_(loop), changes_(Dependence::on_loop(loop)) {}

  Collisions run(std::vector<Site> sites) {
    loop_bits_ = loop_.variable->variable_filter;
    for (const For& outer : facts_.loops()) loop_bits_ |= outer.variable->variable_filter;
    for (const Site& site : sites) {
      for (const For& inner : site.loops) loop_bits_ |= inner.variable->variable_filter;
    }
    if (sites.size() > kMaxSites) sites = merged(sites);
    if (sites.empty()) return {};
    const Facts::Scope scope(facts_, loop_);
    facts_.enter({later(loop_.variable), context_.make(Op::Add, {loop_.variable, context_.integer(1)}), loop_.end, {}});
    for (const Site& early : sites) {
      for (const Site& late : sites) {
        if (const Collisions found = compare(early, late); found.are_possible) return found;
      }
    }
    return {.are_possible = false};
  }

 private:
  Collisions compare(const Site& early, const Site& late) {
    const Facts::Scope scope(facts_);
    for (const For& loop : early.loops) facts_.enter(loop);
    for (const For& loop : late.loops) facts_.enter({later(loop.variable), later(loop.begin), later(loop.end), {}});
    for (const auto& [condition, truth] : early.conditions) facts_.assume(condition, truth);
    for (const auto& [condition, truth] : late.conditions) facts_.assume(later(condition), truth);
    const Polynomial& from = facts_.polynomial(early.offset);
    const Polynomial& to = facts_.polynomial(later(late.offset));
    if (!facts_.is_exact(from) || !facts_.is_exact(to)) return {};
    const Polynomial distance = to - from;
    return is_nonzero(distance, kMaxSplits) ? Collisions{.are_possible = false}
                                            : Collisions{.remedy = remedy(distance)};
  }

  /// `expr` in the later iteration, which has variables of its own.
  Expr later(Expr expr) {
    if (!changes_(expr)) return expr;
    if (const auto found = later_.find(expr); found != later_.end()) return found->second;
    if (expr->op == Op::Variable) return later_[expr] = new_variable(expr->name, expr->type, expr->role);
    std::vector<Expr> operands;
    for (Expr operand : expr->operands()) operands.push_back(later(operand));
    return later_[expr] = context_.rebuild(expr, operands);
  }

  /// The prover ranks loops by their bits in `variable_filter`, so a new loop's should be one that is not in use.
  Expr new_variable(const std::string& name, Type type, Role role) {
    constexpr int kMaxBitsInUse = 32;
    Expr variable = context_.variable(name, type, role);
    while (role == Role::Loop && (variable->variable_filter & loop_bits_) != 0 &&
           std::popcount(loop_bits_) < kMaxBitsInUse)
      variable = context_.variable(name, type, role);
    if (role == Role::Loop) loop_bits_ |= variable->variable_filter;
    changes_.add(variable);
    return variable;
  }

  /// `stride * q + r` with `|r| < stride` is 0 only if `q` and `r` both are.
  bool is_nonzero(const Polynomial& distance, int splits) {
    if (distance.overflowed()) return false;
    if (facts_.proves_nonnegative(distance - 1) || facts_.proves_nonnegative(-distance - 1)) return true;
    if (splits == 0) return false;
    for (const Polynomial& stride : strides_in(distance)) {
      auto [quotient, remainder] = distance.divide(stride);
      // The constant may lie on either side of a multiple of a constant stride.
      const std::int64_t whole = stride.is_constant() ? floor_div(remainder.constant(), stride.constant()) : 0;
      for (const Polynomial& carry : {Polynomial(whole), Polynomial(whole) + 1}) {
        const Polynomial rest = remainder - (stride * carry);
        if (!facts_.proves_nonnegative(stride - 1 - rest) || !facts_.proves_nonnegative(stride - 1 + rest)) continue;
        return is_nonzero(rest, splits - 1) || is_nonzero(quotient + carry, splits - 1);
      }
    }
    return false;
  }

  /// The magnitudes of the coefficients of what changes, other than 1.
  std::vector<Polynomial> strides_in(const Polynomial& distance) {
    const auto changes = [&](Expr atom) { return changes_(atom); };
    std::vector<Polynomial> strides;
    for (const Term& term : distance.terms()) {
      const auto atom = std::ranges::find_if(term.atoms(), changes);
      if (atom == term.atoms().end()) continue;
      Polynomial stride = distance.split(*atom).first;
      if (facts_.range(stride).high <= 0) stride = -stride;
      const bool is_usable = !stride.overflowed() && stride.partition(changes).first.is_zero() &&
                             (!stride.is_constant() || stride.constant() > 1);
      if (is_usable && std::ranges::count(strides, stride) == 0) strides.push_back(std::move(stride));
    }
    return strides;
  }

  Expr remedy(const Polynomial& distance) {
    // A condition that holds only while a size is under this is not worth a second version of a loop.
    constexpr std::int64_t kTinySize = 64;
    for (const int sign : {1, -1}) {
      const auto margin = facts_.sufficient_at_entry((distance * sign) - 1);
      if (!margin || margin->is_constant() || facts_.proves_nonnegative(-*margin - 1)) continue;
      const bool grows = std::ranges::any_of(margin->terms(), [](const Term& term) { return term.coefficient > 0; });
      if ((grows || margin->constant() >= kTinySize) && facts_.is_small(*margin))
        return facts_.algebra().apply(Op::Le, 0, *margin);
    }
    return nullptr;
  }

  /// One site for each family whose offsets differ only in what the loop does not change, or none if that fails.
  std::vector<Site> merged(const std::vector<Site>& sites) {
    const auto changing_part = [&](const Site& site) {
      return facts_.polynomial(site.offset).partition([&](Expr atom) { return changes_(atom); }).first;
    };
    std::vector<std::vector<const Site*>> families;
    for (const Site& site : sites) {
      const auto family = std::ranges::find_if(families, [&](const auto& members) {
        return members[0]->innermost() == site.innermost() && changing_part(*members[0]) == changing_part(site);
      });
      (family != families.end() ? *family : families.emplace_back()).push_back(&site);
      if (families.size() > kMaxSites) return {};
    }
    std::vector<Site> result;
    for (const auto& family : families) {
      auto site = as_progression(family);
      if (!site) return {};
      result.push_back(std::move(*site));
    }
    return result;
  }

  /// Covers `v[i]`, `v[2 * n + i]` and `v[6 * n + i]` by `v[2 * n * k + i]` in a loop over `k < 4`.
  std::optional<Site> as_progression(const std::vector<const Site*>& family) {
    const Polynomial& first = facts_.polynomial(family[0]->offset);
    Polynomial unit;
    std::int64_t step = 0;
    Interval multiples{0, 0};
    for (const Site* site : family) {
      const Polynomial distance = facts_.polynomial(site->offset) - first;
      if (distance.is_zero()) continue;
      if (!facts_.is_small(distance)) return std::nullopt;
      if (unit.is_zero()) unit = distance.divide(std::gcd(distance.content(), distance.constant())).first;
      const auto [multiple, remainder] = distance.divide(unit);
      if (!remainder.is_zero() || !multiple.is_constant()) return std::nullopt;
      step = std::gcd(step, multiple.constant());
      multiples = {std::min(multiples.low, multiple.constant()), std::max(multiples.high, multiple.constant())};
    }
    Site all{family[0]->offset, family[0]->loops, {}};
    if (step == 0) return all;
    Expr member = new_variable("member", Type::I64, Role::Loop);
    all.loops.push_back(
        {member, context_.integer(multiples.low / step), context_.integer((multiples.high / step) + 1), {}});
    Algebra& algebra = facts_.algebra();
    all.offset = algebra.expr(first + algebra.multiply(unit * step, Polynomial::of_atom(member)));
    return all;
  }

  Facts& facts_;
  Context& context_;
  const For& loop_;
  Dependence changes_;
  std::unordered_map<Expr, Expr> later_;
  std::uint64_t loop_bits_ = 0;
};

}  // namespace

Collisions find_collisions(Facts& facts, const For& loop, const BufferSet& buffers) {
  std::vector<Site> sites = SiteFinder(loop.body, buffers).take();
  return sites.empty() ? Collisions{.are_possible = false} : CollisionFinder(facts, loop).run(std::move(sites));
}

}  // namespace lanewise::ir
