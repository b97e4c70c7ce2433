#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "jit/embedded.h"
#include "tests/jit/kernels.h"

namespace lanewise::jit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string compile_with_sample_math(const std::string& body, Output output, CompileOptions options = kForHost) {
  std::ostringstream file;
  file << std::ifstream(LANEWISE_SAMPLE_MATH).rdbuf();
  backend::Prelude prelude = embedded_prelude(options.isa);
  prelude.math = file.view();
  const std::string source = kernel(body, R"(
    extern "C" float lanewise_math_small(float), lanewise_math_large(float), lanewise_math_rare(float);)");
  return backend::compile({source, options, output, prelude, "generic"});
}

constexpr const char* kCallsAll =
    "x[0] = lanewise_math_small(x[0]); x[1] = lanewise_math_large(x[1]); x[2] = lanewise_math_rare(x[2]);";

TEST(MathLinking, InlinesTheSmallAndLinksOnlyWhatIsCalled) {
  EXPECT_THAT(compile_with_sample_math(kCallsAll, Output::LlvmIr),
              AllOf(Not(HasSubstr("_small")), Not(HasSubstr("_unused")), ContainsRegex("define internal [^\n]*_large"),
                    ContainsRegex("define internal [^\n]*_rare")));
  EXPECT_THAT(run(LoadedCode(compile_with_sample_math(kCallsAll, Output::Object)), {1, 1, 3}),
              ElementsAre(1 + 25 * 26 / 2, 1 + 200 * 201 / 2, 10));
}

TEST(MathLinking, SpendsItsBudgetOnLoopsFirst) {
  std::string body;
  for (int i = 0; i < 100; ++i) body += "x[0] = lanewise_math_small(x[0]);";
  body += "for (long i = 0; i < 100000; ++i) x[i] = lanewise_math_small(x[i]);";
  const std::string assembly = compile_with_sample_math(body, Output::Assembly);
  const std::size_t loop = assembly.find("Loop Header");
  EXPECT_THAT(assembly.substr(0, loop), ContainsRegex("\t(call|bl)\t"));
  EXPECT_THAT(assembly.substr(loop), Not(ContainsRegex("\t(call|bl)\t")));
}

TEST(MathLinking, NeverContractsMath) {
  const CompileOptions contract{.isa = host_cpu().neon ? Isa::Neon : Isa::Avx2, .contract = true};
  EXPECT_THAT(compile_with_sample_math(kCallsAll, Output::Assembly, contract),
              AllOf(ContainsRegex("vmulss|fmul"), Not(HasSubstr("fmadd"))));
}

}  // namespace
}  // namespace lanewise::jit::testing
