#include <gmock/gmock.h>

#include <algorithm>

#include "ir/analysis/access.h"
#include "ir/analysis/independence.h"
#include "ir/extents.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/printer.h"

namespace lanewise::ir {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Optional;

/// The facts at the end of a piece of a kernel, whose open braces are closed for it.
struct Probe {
  explicit Probe(const std::string& body, bool may_assume = false)
      : kernel(parse("kernel k(size n, size m, a: i64, f: f32, in x: f32[n, m], in ids: i64[n], in bytes: u8[n], "
                     "inout y: f32[n, m]) {" +
                         body + std::string(1 + std::ranges::count(body, '{') - std::ranges::count(body, '}'), '}'),
                     "probe.loop")[0]),
        assumptions(may_assume, false) {}

  const Stmt& last_statement() { return descend(kernel.body); }
  Expr last_value() { return last_statement().as<Let>()->value; }
  const For& first_loop() const { return *kernel.body[0].as<For>(); }

  const Stmt& descend(const Block& block) {
    for (const Stmt& stmt : block) facts.learn(stmt);
    if (const auto* loop = block.back().as<For>()) {
      facts.enter(*loop);
      return descend(loop->body);
    }
    const auto* branch = block.back().as<If>();
    if (branch == nullptr) return block.back();
    facts.assume(branch->condition, branch->else_body.empty());
    return descend(branch->else_body.empty() ? branch->then_body : branch->else_body);
  }

  Kernel kernel;
  Algebra algebra{*kernel.context};
  Assumptions assumptions;
  Facts facts{algebra, assumptions};
};

Interval range(const std::string& body) {
  Probe probe(body);
  return probe.facts.range(probe.last_value());
}

std::optional<bool> verdict(const std::string& body, bool may_assume = true) {
  Probe probe(body, may_assume);
  return probe.facts.decide(probe.last_value());
}

const auto kUnbounded = FieldsAre(kLowest, kHighest);

TEST(Intervals, SaturateInsteadOfWrapping) {
  EXPECT_THAT((Interval{-2, 3} * Interval{-5, 4}), FieldsAre(-15, 12));
  EXPECT_THAT((Interval{1, kHighest - 1} + Interval{1, 5}), FieldsAre(2, kHighest));
  EXPECT_THAT((Interval{kLowest, 0} + Interval{7, 7}), FieldsAre(kLowest, 7));
  EXPECT_THAT((Interval{2, 1LL << 40} * Interval{3, 1LL << 40}), FieldsAre(6, kHighest));
  EXPECT_THAT((Interval{} * Interval{0, 0}), FieldsAre(0, 0));
  EXPECT_THAT((-Interval{3, kHighest}), FieldsAre(kLowest, -3));
}

TEST(Intervals, DivisionsRoundAsTheyAreNamed) {
  EXPECT_THAT((std::array{floor_div(-7, 2), ceil_div(-7, 2), floor_mod(-7, 2)}), ElementsAre(-4, -3, 1));
  EXPECT_THAT((std::array{floor_div(7, 2), ceil_div(7, 2), floor_mod(-8, 2)}), ElementsAre(3, 4, 0));
}

TEST(Polynomials, AreCanonicalAndCanBeTakenApart) {
  Probe probe("");
  const Polynomial n = Polynomial::of_atom(probe.kernel.params[0].variable);
  const Polynomial m = Polynomial::of_atom(probe.kernel.params[1].variable);
  EXPECT_TRUE((n + m) * (n - m) == (n * n) - (m * m));
  const Polynomial sum = (n * m * 6) + (m * 4) + 3;
  EXPECT_EQ(sum.content(), 2);
  EXPECT_TRUE(sum.split(n.as_atom()) == std::pair(m * 6, (m * 4) + 3));
  EXPECT_TRUE(sum.divide(m * 2) == std::pair((n * 3) + 2, Polynomial(3)));
  EXPECT_TRUE(((n * m) + m + 1).divide(n + 1) == std::pair(m, Polynomial(1)));
  EXPECT_TRUE(probe.algebra.polynomial(probe.algebra.expr(-sum)) == -sum);
}

TEST(Polynomials, RememberAnOverflow) {
  Probe probe("");
  const Polynomial n = Polynomial::of_atom(probe.kernel.params[0].variable);
  EXPECT_FALSE((n * kHighest).overflowed());
  EXPECT_TRUE(((n * kHighest) + n - n).overflowed());
  EXPECT_TRUE((n * n * n * n * n * n * n).overflowed());
  EXPECT_FALSE(probe.facts.proves_nonnegative(n * kHighest * -2));
}

TEST(Polynomials, MultiplyPastTheirHighestDegree) {
  Probe probe("");
  const Polynomial n = Polynomial::of_atom(probe.kernel.params[0].variable);
  const Polynomial m = Polynomial::of_atom(probe.kernel.params[1].variable);
  EXPECT_TRUE(probe.algebra.multiply(n + 1, m) == (n * m) + m);
  const Polynomial sixth = n * n * n * n * n * n;
  for (const Polynomial& product : {probe.algebra.multiply(sixth + 1, m), probe.algebra.multiply(m, sixth + 1)}) {
    const SizeValues sizes{{n.as_atom(), 2}, {m.as_atom(), 3}};
    EXPECT_THAT(evaluate_extent(probe.algebra.expr(product), sizes), Optional(65 * 3));
  }
}

TEST(Ranges, FollowLoopsConditionsAndOperations) {
  EXPECT_THAT(range("for 2 <= i < 10 { v = 3 * i - 1"), FieldsAre(5, 26));
  EXPECT_THAT(range("for i < 10 { if i > 3 { v = i"), FieldsAre(4, 9));
  EXPECT_THAT(range("for i < 10 { if i > 3 { } else { v = i"), FieldsAre(0, 3));
  EXPECT_THAT(range("for i < 10 { v = abs(i - 3) // 2"), FieldsAre(0, 3));
  EXPECT_THAT(range("for i < 10 { v = select(i < 4, i + 6, i)"), FieldsAre(4, 9));
  EXPECT_THAT(range("for i < 10 { v = i64(f32(i) * 0.5)"), FieldsAre(0, 4));
  EXPECT_THAT(range("v = a % 7"), FieldsAre(0, 6));
  EXPECT_THAT(range("v = min(max(a, -2), 5)"), FieldsAre(-2, 5));
  EXPECT_THAT(range("v = i64(bytes[0]) >> 4"), FieldsAre(0, 15));
}

TEST(Ranges, AllowForWrappingAndNan) {
  EXPECT_THAT(range("if a > 0 { v = a + 1"), kUnbounded);
  EXPECT_THAT(range("v = abs(a)"), kUnbounded);
  EXPECT_THAT(range("v = n * m"), kUnbounded);
  EXPECT_THAT(range("v = i64(min(max(f, 0.0), 9.0))"), kUnbounded);
  EXPECT_THAT(range("if (f >= 0.0) & (f < 9.0) { v = i64(f)"), FieldsAre(0, 8));
  EXPECT_THAT(range("for i < 200 { v = i8(i)"), FieldsAre(-128, 127));
}

TEST(Proofs, FindWhatIsTrue) {
  for (const char* body : {
           "for i < n, j < m { v = i * m + j < n * m",
           "for i < n, j < i { v = j + 1 < n",
           "for i < n { v = n - 1 - i >= 0",
           "for i < 2 * n { v = i // 2 < n",
           "for i < n * m { if m > 0 { v = i // m < n",
           "for i < n, j < m { v = (i + j) % m < m",
           "for i < n { v = min(i + 1, n - 1) < n",
           "for i < n { v = max(i - 1, 0) < n",
           "for i < n { check i + 3 < m; v = i < m",
           "for i < n + 1 { if i != n { v = i < n",
       }) {
    EXPECT_THAT(verdict(body), Optional(true)) << body;
  }
  EXPECT_THAT(verdict("for i < n { v = i == n"), Optional(false));
}

TEST(Proofs, LeaveOpenWhatCanGoEitherWay) {
  for (const char* body : {
           "for i < n, j < m { v = i * m + j + 1 < n * m",
           "for i < n { v = i < m",
           "for i < 2 * n + 1 { v = i // 2 < n",
           "for i < n { v = abs(i - 2) < n",
           "for i < n { if (i < m) | (i < 3) { v = i < m",
           "v = a % m < m",
           "v = f == f",
           // These are true of whole numbers, but not once they wrap.
           "v = a < a + 1",
           "v = a * a >= 0",
           "if a + 1 < 5 { v = a < 5",
           "if a > 0 { v = 2 * a > a",
           "v = n * 0x4000000000000000 >= 0",
           "for i < n { v = i32(i) >= 0",
       }) {
    EXPECT_EQ(verdict(body), std::nullopt) << body;
  }
}

TEST(Proofs, ForgetAConditionWithItsScope) {
  Probe probe("v = n < m");
  Expr condition = probe.last_value();
  {
    const Facts::Scope scope(probe.facts, condition, false);
    EXPECT_THAT(probe.facts.decide(condition), Optional(false));
  }
  EXPECT_EQ(probe.facts.decide(condition), std::nullopt);
}

TEST(Assumptions, AProofAboutAProductOfSizesRestsOnOne) {
  const std::string body = "for i < n, j < m { v = i * m + j >= 0";
  EXPECT_EQ(verdict(body, false), std::nullopt);

  Probe probe(body, true);
  ASSERT_THAT(probe.facts.decide(probe.last_value()), Optional(true));
  probe.kernel.assumptions = probe.assumptions.conditions(*probe.kernel.context);
  const auto hold = [&](std::int64_t n, std::int64_t m) {
    std::int64_t unused = 0;
    std::vector<void*> arguments{&n, &m};
    arguments.resize(probe.kernel.params.size(), &unused);
    return assumptions_hold(probe.kernel, arguments);
  };
  EXPECT_TRUE(hold(30'000, 30'000));
  EXPECT_TRUE(hold(0, 0));
  EXPECT_FALSE(hold(1LL << 32, 1LL << 32));
}

TEST(Assumptions, NarrowIndicesButNotData) {
  const auto fits = [](const std::string& body, bool may_assume) {
    Probe probe(body, may_assume);
    return probe.facts.fits_32_bits(probe.last_value());
  };
  EXPECT_TRUE(fits("for i < 0x80000000 { v = i", false));
  EXPECT_FALSE(fits("for i < 0x80000001 { v = i", true));
  EXPECT_TRUE(fits("for i < n { v = 2 * i", true));
  EXPECT_FALSE(fits("for i < n { v = 2 * i", false));
  EXPECT_FALSE(fits("for i < n { v = ids[i]", true));
}

std::optional<Periodicity> periodicity(const std::string& value) {
  Probe probe("for i < 1000 { v = " + value);
  Expr expr = probe.last_value();
  return LaneShapes(probe.facts, probe.first_loop()).periodicity(expr);
}

TEST(LaneShapes, FindPeriods) {
  EXPECT_THAT(periodicity("7 - 3 * i"), Optional(FieldsAre(1, -3)));
  EXPECT_THAT(periodicity("i // 4"), Optional(FieldsAre(4, 1)));
  EXPECT_THAT(periodicity("(6 * i) % 4"), Optional(FieldsAre(2, 0)));
  EXPECT_THAT(periodicity("i // 2 + 10 * (i % 3)"), Optional(FieldsAre(6, 3)));
  for (const char* value : {"i * i", "i // m", "min(i, 5)", "ids[i]", "(i + 0x7fffffffffffff00) // 3"})
    EXPECT_FALSE(periodicity(value)) << value;
}

TEST(LaneShapes, SeparateUniformTermsFromVaryingOnes) {
  Probe probe("for i < n, j < m { v = j * m + ids[j] + 2 * i + 5");
  Expr offset = probe.last_value();
  const auto [varying, uniform] = LaneShapes(probe.facts, probe.first_loop()).split(offset);
  EXPECT_TRUE(varying == Polynomial::of_atom(probe.first_loop().variable) * 2);
  EXPECT_EQ(uniform.terms().size(), 2U);
  EXPECT_EQ(uniform.constant(), 5);
}

/// Of a load or store, in a whole vector of 8.
Access access(const std::string& statement, bool masked = false) {
  Probe probe("for i < 1000 { " + statement);
  const Stmt& stmt = probe.last_statement();
  LaneShapes shapes(probe.facts, probe.first_loop());
  const LaneGroup group = group_of_loop(0, 8, 8);
  if (const auto* store = stmt.as<Store>()) return classify_store(shapes, group, {}, *store, masked);
  return classify_load(shapes, group, {}, stmt.as<Let>()->value, masked);
}

TEST(Accesses, AreOfTheCheapestKindThatIsSafe) {
  using enum AccessKind;
  for (const auto& [statement, kind] : std::initializer_list<std::pair<const char*, AccessKind>>{
           {"v = x[m]", Uniform},
           {"v = x[i + ids[0]]", Contiguous},
           {"v = x[999 - i]", Shuffled},
           {"v = x[i // 2]", Shuffled},
           {"v = x[2 * i]", Shuffled},
           {"v = x[i64(f32(i) * 0.37)]", Window},
           {"v = x[100 * i]", Strided},
           {"v = x[m * i]", Strided},
           {"v = x[ids[i]]", Scattered},
           {"y[i] = f", Contiguous},
           {"y[999 - i] = f", Shuffled},
           {"y[2 * i] = f", Strided},
           {"y[ids[i]] += f", Scattered},
       }) {
    EXPECT_EQ(access(statement).kind, kind) << statement;
  }
  EXPECT_NE(access("v = x[2 * i]", true).kind, Shuffled);
  EXPECT_EQ(access("y[2 * i] = f", true).kind, Scattered);
}

TEST(Accesses, PiecesServeEveryLaneAndStayBetweenTheElementsRead) {
  for (const int stride : {-3, -2, -1, 2, 3}) {
    std::vector<std::int64_t> served(8, kLowest);
    for (const Piece& piece : access("v = x[" + std::to_string(stride) + " * i]").pieces) {
      EXPECT_GE(piece.start.constant(), std::min(0, 7 * stride));
      EXPECT_LE(piece.start.constant() + piece.width - 1, std::max(0, 7 * stride));
      for (int lane = 0; lane < 8; ++lane) {
        if (piece.sources[lane] >= 0) served[lane] = piece.start.constant() + piece.sources[lane];
      }
    }
    for (int lane = 0; lane < 8; ++lane) EXPECT_EQ(served[lane], stride * lane);
  }
}

bool is_apart(const std::string& body) {
  Probe probe(body, true);
  return touches_apart(probe.facts, probe.first_loop(), {probe.kernel.params.back().buffer});
}

TEST(Independence, HoldsOfRowsAndColumnsOnly) {
  for (const char* body :
       {"for i < n { y[i] += f", "for i < n { y[n - i] += f", "for i < n, j < m { y[i, j] += f",
        "for j < m, i < n { y[i, j] += f", "for i < n { y[2 * i] += f; y[2 * i + 1] += f",
        "for i < n { y[8 * i + ids[i] % 8] += f", "for i < 4, k < 3, j < 5 { y[5 * i + 20 * k + j] += f"}) {
    EXPECT_TRUE(is_apart(body)) << body;
  }
  for (const char* body :
       {"for i < n { y[0] += f", "for i < n { y[i // 2] += f", "for i < n { y[ids[i]] += f",
        "for i < n { y[m * i] += f", "for i < n, j < 2 { y[i + j] += f", "for i < n, j < m + 1 { y[i, j] += f",
        "for j < m + 1, i < n { y[i, j] += f", "for i < n { y[2 * i] += f; y[2 * i + 2] += f",
        "for i < 8 { y[i * 0x4000000000000000] += f", "for i < 5, k < 3, j < 5 { y[5 * i + 20 * k + j] += f",
        "for i < 4, k < 3, j < 6 { y[5 * i + 20 * k + j] += f"}) {
    EXPECT_FALSE(is_apart(body)) << body;
  }
}

TEST(Independence, OnlyPlainStoresCanBeRepeated) {
  EXPECT_TRUE(is_repeatable(Probe("for i < n { y[i] = x[i]").first_loop()));
  EXPECT_FALSE(is_repeatable(Probe("for i < n { y[i] += x[i]").first_loop()));
  EXPECT_FALSE(is_repeatable(Probe("for i < n { y[i] = y[i] * f").first_loop()));
}

}  // namespace
}  // namespace lanewise::ir
