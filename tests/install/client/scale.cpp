// Compiles a kernel, runs it, and catches an error that the shared library throws.

#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <vector>

namespace {

constexpr const char* kScale = "kernel scale(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 3 } }";

bool scales() {
  constexpr int kCount = 1001;
  std::vector<float> x(kCount), y(kCount), expected(kCount);
  for (int i = 0; i < kCount; ++i) {
    x[i] = static_cast<float>(i);
    expected[i] = 3 * x[i];
  }
  const lanewise::CompiledKernel scale = lanewise::compile(lanewise::parse(kScale).front(), {.cache = false});
  scale.run({{"x", lanewise::Array{x.data(), lanewise::Type::F32, {kCount}}},
             {"y", lanewise::Array{y.data(), lanewise::Type::F32, {kCount}}}});
  return y == expected;
}

bool reports_the_line() {
  try {
    lanewise::parse("\nkernel !");
  } catch (const lanewise::SourceError& error) {
    return error.line() == 2;
  }
  return false;
}

}  // namespace

int main() {
  if (scales() && reports_the_line()) return 0;
  std::fputs("wrong result\n", stderr);
  return 1;
}
