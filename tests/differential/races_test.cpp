// The proof of races and the checked interpreter, held against each other and against kernels that have no race.

#include <gtest/gtest.h>

#include <cstdlib>
#include <regex>

#include "ir/analysis/proved_races.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "tests/support/arguments.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {
namespace {

std::string draw(std::uint64_t seed, bool has_order) {
  Choices choose(seed);
  return random_kernel(choose, 600,
                       {.has_motif = seed % 11 == 0, .has_memory_motif = seed % 11 == 1, .has_order = has_order})
      .source;
}

std::uint64_t count(std::uint64_t usual) {
  const char* text = std::getenv("LANEWISE_TEST_COUNT");
  return text != nullptr ? std::stoull(text) : usual;
}

/// Of a failure that only the checked interpreter has.
std::string complaint(const ir::Kernel& kernel, const std::string& source) {
  const auto failure = ir::interpret_checked(kernel, Arguments(kernel, source).pointers());
  return failure && !ir::interpret(kernel, Arguments(kernel, source).pointers()) ? failure->message : "";
}

TEST(Races, AreNeitherProvedNorFoundInRandomKernels) {
  for (std::uint64_t seed = 0; seed < count(300); ++seed) {
    const std::string source = draw(seed, seed % 2 == 0);
    const ir::Kernel kernel = ir::parse(source, "random.loop")[0];
    for (const ir::Race& race : ir::order_racing_loops(kernel)) FAIL() << describe(race, race.buffer->name) << source;
    ASSERT_EQ(complaint(kernel, source), "") << source;
  }
}

TEST(Races, AreMostlyProvedWhereTheMarksAreTakenAway) {
  int found = 0;
  int left = 0;
  for (std::uint64_t seed = 0; seed < count(600); ++seed) {
    Choices choose(seed);
    const std::string marked = random_kernel(choose, 600, {.most_statements = 2, .has_order = true}).source;
    // These need the mark to parse.
    if (std::regex_search(marked, std::regex(":=|break|while"))) continue;
    const std::string source = std::regex_replace(marked, std::regex(" in order"), "");
    const ir::Kernel kernel = ir::parse(source, "random.loop")[0];
    if (complaint(kernel, source).empty()) continue;
    ++found;
    ir::order_racing_loops(kernel);
    left += complaint(kernel, source).empty() ? 0 : 1;
  }
  EXPECT_GE(found, 30);
  EXPECT_LE(left, found / 4) << "of " << found;
}

}  // namespace
}  // namespace lanewise::testing
