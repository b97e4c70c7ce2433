#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "jit/compiler.h"
#include "jit/loader.h"

namespace lanewise::jit::testing {

/// A source file whose entry runs `body`, with its one argument as `x`.
inline std::string kernel(const std::string& body, const std::string& declarations = "") {
  return "#include \"vec/kernel.h\"\nusing namespace lanewise::vec;\n" + declarations +
         "\nextern \"C\" Status lanewise_entry(void* const* arguments, Runtime*) {\n"
         "  float* x = static_cast<float*>(arguments[0]);\n" +
         body + "\n  return kOk;\n}\n";
}

inline const CompileOptions kForHost{.isa = host_cpu().best()};

inline std::string assembly(const std::string& source, Isa isa, bool contract = false) {
  return compile(source, {.isa = isa, .contract = contract}, Output::Assembly);
}

inline LoadedCode load(const std::string& source, const CompileOptions& options = kForHost) {
  return LoadedCode(compile(source, options, Output::Object));
}

inline std::vector<float> run(const LoadedCode& code, std::vector<float> values) {
  void* argument = values.data();
  code.entry()(&argument, nullptr);
  return values;
}

class ForX86 : public ::testing::Test {
  void SetUp() override {
    if (!can_compile(Isa::Avx2)) GTEST_SKIP() << "this build has no x86 targets";
  }
};

}  // namespace lanewise::jit::testing
