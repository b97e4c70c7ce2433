// A random kernel whose constants are split off, against the interpreter on the whole.

#include "codegen/constants.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "ir/interpreter.h"
#include "ir/parser.h"
#include "tests/differential/trial.h"
#include "tests/support/arguments.h"
#include "tests/support/compare.h"

namespace lanewise::testing {
namespace {

using Pointers = std::map<std::string, void*>;

void note_pointers(const ir::Kernel& kernel, const Arguments& arguments, Pointers& pointers) {
  for (std::size_t at = 0; at < kernel.params.size(); ++at)
    pointers.emplace(kernel.params[at].name(), arguments.pointers()[at]);
}

bool runs(const ir::Kernel& kernel, const Pointers& pointers) {
  std::vector<void*> ordered;
  ordered.reserve(kernel.params.size());
  for (const ir::Param& param : kernel.params) ordered.push_back(pointers.at(param.name()));
  return !ir::interpret(kernel, ordered);
}

TEST(RandomKernels, KeepTheirMeaningWhenConstantsAreSplitOff) {
  int prepared = 0;
  for (std::uint64_t seed = 0; seed < 900; ++seed) {
    Choices choose(seed);
    const RandomKernel random = random_kernel(choose, 1000,
                                              {.most_statements = 8,
                                               .has_motif = seed % 4 != 0,
                                               .has_memory_motif = seed % 4 == 0,
                                               .has_order = seed % 3 == 0});
    if (random.may_fail) continue;
    const ir::Kernel whole = ir::parse(random.source, "random").at(0);
    std::vector<std::size_t> constants;
    for (std::size_t at = 0; at < whole.params.size(); ++at) {
      const ir::Buffer* buffer = whole.params[at].buffer;
      if (buffer != nullptr && buffer->kind == ir::BufferKind::In && choose.chance(85)) constants.push_back(at);
    }
    const auto [prepare, run] = codegen::split_constants(whole, constants, random_recipe(seed).settings);
    if (prepare.body.empty()) continue;
    ++prepared;

    const Arguments expected(whole, random.source);
    const Arguments actual(whole, random.source);
    const Arguments packed(prepare, random.source);
    Pointers pointers;
    note_pointers(whole, actual, pointers);
    note_pointers(prepare, packed, pointers);
    ASSERT_FALSE(ir::interpret(whole, expected.pointers()));
    ASSERT_TRUE(runs(prepare, pointers) && runs(run, pointers)) << "seed " << seed << "\n" << random.source;
    ASSERT_EQ(find_difference(whole, expected, actual), std::nullopt) << "seed " << seed << "\n" << random.source;
  }
  EXPECT_GE(prepared, 30);
}

}  // namespace
}  // namespace lanewise::testing
