// Every operation that treats each lane alone, on every type, against the reference.

#include <algorithm>
#include <array>

#include "tests/vec/harness.h"
#include "tests/vec/reference.h"

namespace lanewise::vec::test {
namespace {

using Operands = std::array<Bits, 3>;

/// The minimum or maximum of two zeros may be either of them, and processors differ.
bool is_either_zero(const Probe& probe, Bits a, Bits b, Bits result) {
  const std::string_view name = probe.name;
  if (probe.in.kind != Kind::kFloat || (name != "minimum" && name != "maximum")) return false;
  return (a | b) == Bits{1} << (probe.in.bits - 1) && (result == a || result == b);
}

class Elementwise : public ProbeTest {
 protected:
  /// Edge values, alone or in all pairs, and then runs of random values of like size, which reach the fast paths.
  std::vector<Operands> cases(Type type, bool pairs) {
    const std::vector<Bits> edges = edge_values(type);
    const auto some_edge = [&] { return edges[draw(std::ssize(edges))]; };
    std::vector<Operands> all;
    for (const Bits a : edges) {
      if (!pairs) all.insert(all.end(), lanes(), {a, 0, 0});
      for (size_t i = 0; pairs && i < edges.size(); ++i) all.push_back({a, edges[i], some_edge()});
    }
    for (const int bits : {2, 7, 15, 30, 31, 32, 49, 50, 51, 62, 64, 64}) {
      for (int i = 0; i < 128; ++i) {
        const int divisor_bits = i < 64 ? bits : bits / 2;
        all.push_back({random_value(type, bits, random()), random_value(type, divisor_bits, random()), some_edge()});
      }
    }
    return all;
  }

  /// `results` names what the probe writes, one group of lanes for each.
  void check(const Probe& probe, const std::vector<const char*>& results, const std::vector<Operands>& all) const {
    std::array<Array, 3> in = {Array(probe.in, lanes()), Array(probe.in, lanes()), Array(probe.in, lanes())};
    Array out(probe.out, std::ssize(results) * lanes());
    for (size_t start = 0; start < all.size(); start += lanes()) {
      for (int lane = 0; lane < lanes(); ++lane) {
        for (int i = 0; i < 3; ++i) in[i].set(lane, all[(start + lane) % all.size()][i]);
      }
      probe.run({.a = in[0].data(), .b = in[1].data(), .c = in[2].data(), .out = out.data()});
      for (i64 i = 0; i < std::ssize(results) * lanes(); ++i) {
        const auto [a, b, c] = all[(start + i % lanes()) % all.size()];
        const auto want = expected(results[i / lanes()], probe.in, probe.out, a, b, c);
        if (!want || same(probe.out, out[i], *want)) continue;
        if (is_either_zero(probe, a, b, out[i])) continue;
        FAIL() << describe(probe) << ": " << results[i / lanes()] << std::hex << " of " << a << ", " << b << ", " << c
               << " is " << out[i] << ", not " << *want;
      }
    }
  }
};

TEST_P(Elementwise, MatchesTheReference) {
  for (const Probe& probe : probes(Family::kElementwise)) {
    check(probe, {probe.name}, cases(probe.in, std::string_view(probe.name) != "cast"));
  }
}

TEST_P(Elementwise, ConvertsEveryHalfPrecisionValue) {
  for (const Probe& probe : probes(Family::kElementwise)) {
    if (probe.in.kind != Kind::kHalf || probe.out.kind != Kind::kFloat || probe.out.bits != 32) continue;
    std::vector<Operands> all(0x10000);
    for (Bits bits = 0; bits < all.size(); ++bits) all[bits][0] = bits;
    check(probe, {probe.name}, all);
  }
}

TEST_P(Elementwise, DividerMatchesDivision) {
  for (const Probe& probe : probes(Family::kDivider)) {
    const std::vector<Bits> edges = edge_values(probe.in);
    std::vector<Bits> divisors = edges;
    for (int bits = 1; bits <= 64; ++bits) divisors.push_back(random_value(probe.in, bits, random()));
    if (probe.constant != 0) divisors.assign(4, probe.constant);

    for (const Bits divisor : divisors) {
      std::vector<Operands> all;
      all.reserve(edges.size());
      for (const Bits edge : edges) all.push_back({edge, divisor, 0});
      // A reciprocal that is slightly off shows first beside a large multiple of the divisor.
      for (int i = 0; i < 24; ++i) {
        const Bits near = i % 2 == 0 ? random_value(probe.in, 64, random()) : edges[draw(std::ssize(edges))];
        const Bits multiple = near - expected("truncrem", probe.in, probe.in, near, divisor).value_or(0);
        for (const int step : {-1, 0, 1}) all.push_back({(multiple + step) & ~0UL >> (64 - probe.in.bits), divisor, 0});
      }
      check(probe, {"floordiv", "floormod", "truncdiv", "truncrem"}, all);
    }
  }
}

TEST_ON_EACH_MODULE(Elementwise);

// From the known-answer vectors of Random123: Philox-4x32-10 of zeros begins 6627e8d5 e169c58d.
TEST(Reference, PhiloxGivesThePublishedWords) {
  constexpr Bits kHigh = 1UL << 62;
  EXPECT_EQ(expected("randint", kTypeOf<i64>, kTypeOf<i64>, 0, 0, kHigh - 5), 0xE169C58D6627E8D5 % kHigh - 5);
}

}  // namespace
}  // namespace lanewise::vec::test
