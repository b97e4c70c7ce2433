// The accumulators, lane by lane and across lanes, against sums in extended precision.

#include <cmath>
#include <functional>
#include <string_view>

#include "tests/vec/harness.h"
#include "tests/vec/reference.h"

namespace lanewise::vec::test {
namespace {

/// One value that an accumulator has taken in. `m2` and `weight` belong to Welford's partial results.
struct Term {
  Bits bits;
  i64 position;
  Real m2 = 0;
  Real weight = 1;
};

/// A lane's terms, or those of all lanes, and what the probe made of them.
struct Outcome {
  std::vector<Term> terms;
  Bits first = 0;
  Bits second = 0;
  Bits third = 0;
};

bool has_position(std::string_view name) { return name.ends_with("argmin") || name.ends_with("argmax"); }

Real epsilon(Type type) { return type.bits == 32 ? 0x1p-24 : 0x1p-53; }

void expect_close(Type type, Bits got, Real want, Real tolerance) {
  if (std::isfinite(want)) {
    EXPECT_LE(std::fabs(value_of(type, got) - want), tolerance) << value_of(type, got) << " for " << want;
  } else {
    EXPECT_TRUE(same(type, got, bits_of(type, want))) << value_of(type, got) << " for " << want;
  }
}

void check_extreme(std::string_view name, Type type, const Outcome& outcome) {
  const Real direction = name.ends_with("max") ? 1 : -1;
  Real best = -direction * INFINITY;
  if (!is_float(type)) {
    const int digits = type.kind == Kind::kBool ? 1 : type.bits - (type.kind == Kind::kSigned ? 1 : 0);
    const Real size = std::ldexp(1.0L, digits);
    best = direction < 0 ? size - 1 : (type.kind == Kind::kSigned ? -size : 0);
  }
  i64 position = kHighest<i64>;
  for (const Term& term : outcome.terms) {
    const Real x = value_of(type, term.bits);
    const bool tie = x == best || (std::isnan(x) && std::isnan(best));
    if (tie ? term.position < position : std::isnan(x) || direction * x > direction * best) {
      best = x;
      position = term.position;
    }
  }
  expect_close(type, outcome.first, best, 0);
  if (has_position(name)) {
    EXPECT_EQ(static_cast<i64>(outcome.second), position);
  }
}

void check_exact(std::string_view name, Type type, const Outcome& outcome) {
  const bool logical = type.kind == Kind::kBool;
  const char* operation = name == "prod" ? "*" : (name == "xor" ? "^" : (logical ? "|" : "+"));
  Bits want = bits_of(type, name == "prod" ? 1 : 0);
  for (const Term& term : outcome.terms) want = expected(operation, type, type, want, term.bits).value_or(0);
  EXPECT_TRUE(same(type, outcome.first, want)) << outcome.first << " for " << want;
}

void check_float_sum(std::string_view name, Type type, const Outcome& outcome) {
  Real sum = 0;
  Real magnitude = 0;
  for (const Term& term : outcome.terms) {
    sum += value_of(type, term.bits);
    magnitude += std::fabs(value_of(type, term.bits));
  }
  const Real growth = name == "sum" ? static_cast<Real>(outcome.terms.size()) : 24;
  expect_close(type, outcome.first, sum, growth * epsilon(type) * magnitude);
}

void check_moments(Type type, const Outcome& outcome) {
  Real count = 0;
  Real sum = 0;
  for (const Term& term : outcome.terms) {
    count += term.weight;
    sum += term.weight * value_of(type, term.bits);
  }
  const Real mean = count == 0 ? 0 : sum / count;
  Real m2 = 0;
  for (const Term& term : outcome.terms) m2 += term.m2 + term.weight * std::pow(value_of(type, term.bits) - mean, 2);
  const Real spread = count == 0 ? 0 : std::sqrt(m2 / count);
  expect_close(type, outcome.first, mean, epsilon(type) * (4 * std::fabs(mean) + 32 * spread));
  expect_close(type, outcome.second, m2, 256 * epsilon(type) * m2 + 1e-24 * mean * mean);
  expect_close(type, outcome.third, count, 0);
}

void check_outcome(const Probe& probe, const Outcome& outcome) {
  const std::string_view name = probe.name;
  if (name.ends_with("min") || name.ends_with("max")) return check_extreme(name, probe.in, outcome);
  if (name == "welford" || name == "partials") return check_moments(probe.in, outcome);
  if (name.ends_with("sum") && is_float(probe.in)) return check_float_sum(name, probe.in, outcome);
  check_exact(name, probe.in, outcome);
}

class Reduction : public ProbeTest {
 protected:
  /// Runs `groups` groups of drawn values. If `masked`, some lanes are off in two groups of three.
  void check(const Probe& probe, i64 groups, bool masked, const std::function<Bits()>& draw_value) {
    SCOPED_TRACE(describe(probe) + ", groups: " + std::to_string(groups) + (masked ? ", masked" : ""));
    const Type type = probe.in;
    const bool partials = std::string_view(probe.name) == "partials";
    Array values(type, groups * lanes());
    Array seconds(partials ? type : kTypeOf<i64>, groups * lanes());
    Array weights(type, groups * lanes());
    std::vector<u8> mask(groups * lanes() + 1);
    std::vector<Outcome> outcomes(lanes() + 1);
    const std::vector<i64> positions = draw_positions(groups, std::string_view(probe.name).starts_with("uniform"));
    for (i64 i = 0; i < groups * lanes(); ++i) {
      Term term = {draw_value(), positions[i]};
      if (partials) term.weight = draw(4);
      if (partials) term.m2 = term.weight > 1 ? draw(4) : 0;
      mask[i] = !masked || i / lanes() % 3 == 2 || draw(2) == 0 ? 1 : 0;
      values.set(i, mask[i] == 0 && is_float(type) ? bits_of(type, NAN) : term.bits);
      seconds.set(i, partials ? bits_of(type, term.m2) : term.position);
      weights.set(i, bits_of(type, term.weight));
      if (mask[i] != 0) outcomes[i % lanes()].terms.push_back(term);
      if (mask[i] != 0) outcomes.back().terms.push_back(term);
    }
    std::vector<u64> slots(6L * lanes());
    probe.run({values.data(), seconds.data(), weights.data(), masked ? mask.data() : nullptr, slots.data(), groups});
    for (i64 lane = 0; lane <= lanes() && !HasFailure(); ++lane) {
      const auto result = [&](Type of, i64 which) {
        return read(of, &slots[(2 * which + lane / lanes()) * lanes()], lane % lanes());
      };
      outcomes[lane].first = result(type, 0);
      outcomes[lane].second = result(has_position(probe.name) ? kTypeOf<i64> : type, 1);
      outcomes[lane].third = result(type, 2);
      check_outcome(probe, outcomes[lane]);
    }
  }

 private:
  /// Mostly rising, but at times they step back, jump past 32 bits, or change their spacing.
  std::vector<i64> draw_positions(i64 groups, bool uniform) {
    std::vector<i64> positions;
    i64 first = -20;
    i64 step = 1;
    for (i64 group = 0; group < groups; ++group) {
      const i64 event = draw(24);
      first += event == 0 ? -draw(1000) : (event < 3 ? 3L << 29 : lanes());
      if (event == 3) step = draw(5) - 2;
      for (i64 lane = 0; lane < lanes(); ++lane) positions.push_back(first + (uniform ? 0 : lane * step));
    }
    return positions;
  }
};

TEST_P(Reduction, MatchesTheReference) {
  for (const Probe& probe : probes(Family::kReduction)) {
    const Type type = probe.in;
    const std::string_view name = probe.name;
    for (const i64 groups : {0, 1, 2, 5, 40, 300}) {
      for (const int bits : {1, 12}) {
        // Float products stay exact, and integer ones do not collapse to zero.
        const auto factor = [&] { return bits_of(type, is_float(type) ? 2 * draw(2) - 1 : 2 * draw(9) + 1); };
        const auto term = [&] { return random_value(type, bits, random()); };
        check(probe, groups, bits == 1,
              name == "prod" && type.kind != Kind::kBool ? std::function<Bits()>(factor) : term);
      }
    }
  }
}

TEST_P(Reduction, TakesInfinitiesNansAndIdentities) {
  for (const Probe& probe : probes(Family::kReduction)) {
    const std::string_view name = probe.name;
    if (!is_float(probe.in) || name == "prod" || name == "partials") continue;
    for (const Real special : {INFINITY, -INFINITY, NAN}) {
      for (const i64 rarity : {1, 8, 400}) {
        const auto value = [&] { return bits_of(probe.in, draw(rarity) == 0 ? special : draw(9)); };
        check(probe, rarity == 400 ? 200 : 6, false, value);
        check(probe, 12, true, value);
      }
    }
  }
}

TEST_P(Reduction, StaysAccurateOverManyTermsWithALargeMean) {
  for (const Probe& probe : probes(Family::kReduction)) {
    const std::string_view name = probe.name;
    if (probe.in.bits != 32 || (name != "cascaded sum" && name != "welford")) continue;
    const i64 groups = 200000 / lanes();
    check(probe, groups, false, [&] { return bits_of(probe.in, 0.1); });
    check(probe, groups, true, [&] { return bits_of(probe.in, 1e6 + static_cast<Real>(draw(1000)) / 500); });
  }
}

TEST_ON_EACH_MODULE(Reduction);

}  // namespace
}  // namespace lanewise::vec::test
