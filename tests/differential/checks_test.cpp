// However passes move and copy them, an access comes after its check, and goes where that check looked.

#include <fmt/core.h>

#include "tests/differential/expect_right.h"

namespace lanewise::testing {
namespace {

TEST(Checks, ALoadStaysBehindItsCheckInATablesFilling) {
  for (const char* use : {"exp(x[far] * f32(j))", "x[far]"}) {
    expect_right(fmt::format(R"(# input batch = 8
      # input n = 32
      kernel k(size batch, size n, in x: f32[100], in z: f32[batch, n, n], out y: f32[batch, n, n]) {{
        for b < batch, i < n, j < n {{
          far = index(n * 4000000000, 100)
          y[b, i, j] = z[b, i, j] * exp(sin(f32(i - j))) + {}
        }}
      }})",
                             use));
  }
}

TEST(Checks, AnInvariantLoadStaysBehindACheckInAnEarlierLoop) {
  // The emitter would hoist this one, and the pass `hoist` the next.
  expect_right(R"(# input far = 1000000000000
    kernel k(far: i64, in x: f32[100], in w: f32[8, 64], in z: f32[8, 64, 64], out y: f32[8, 64, 64]) {
      for b < 8, i < 64, j < 64 {
        check (w[b, j] < 100.0) & (0 <= far) & (far < 100)
        y[b, i, j] = z[b, i, j] * exp(w[b, j]) + x[far]
      }
    })");
  expect_right(R"(# input far = 1000000000000
    kernel k(far: i64, inout x: f32[100], in z: f32[4, 512, 512], out y: f32[4, 512, 512]) {
      local t: f32[512, 512]
      for i < 512, j < 512 { t[i, j] = exp(sin(f32(i - j))) }
      for b < 4, i < 512, j < 512 {
        check (abs(i - j) * (far + b) != 77) & (0 <= far) & (far < 100)
        y[b, i, j] = z[b, i, j] * t[i, j] + x[far]
      }
      x[0] = 1.0
    })");
}

TEST(Checks, AProductThatMayFuseDoesNotProveABound) {
  for (const char* sum : {"1.0 - tenth", "-tenth + 1.0", "1.0 - select(j < 1, 0.5, tenth)"}) {
    const auto kernels = parse(fmt::format(R"(kernel k(in v: u8[64], in x: f32[2], out y: f32[64]) {{
        for j < 64 {{ tenth = f32(min(i32(v[j]), 10)) * 0.1; y[j] = x[i64(floor({}))] }}
      }})",
                                           sum));
    EXPECT_EQ(emit(kernels, Format::Cpp).find("is outside x"), std::string::npos) << sum;
    EXPECT_NE(emit(kernels, Format::Cpp, {.contract = true}).find("is outside x"), std::string::npos) << sum;
  }
}

TEST(Checks, AnIndexIsNotContractedApartFromItsCheck) {
  // The index is 0 if the product is rounded, and huge if it is fused.
  const std::string source = R"(# input a in 0.1 0.1
    # input b in 1.0 1.0
    # input z in 0.5 1.0
    kernel k(in a: f32[64], in b: f32[64], in x: f32[4], in z: f32[64, 64], out y: f32[64, 64]) {
      for i < 64, j < 64 {
        product = a[j] * 10.0
        at = index(i64((product - b[j]) * 1e19), 4)
        y[i, j] = exp(product)
        if z[i, j] > 0.0 { y[i, j] = x[at] }
      }
    })";
  const std::string in_a_length = R"(# input n = 10
    kernel k(size n, out y: f32[i64(i32((f32(n) * 0.1 - 1.0) * 1e15))]) {
      for i < i64(i32((f32(n) * 0.1 - 1.0) * 1e15)) { y[i] = 1.0 }
    })";
  for (const Vectorize mode : {Vectorize::Always, Vectorize::Never}) {
    api::Recipe recipe = recipe_for(Target::Avx2, mode, 1);
    recipe.settings.contract = recipe.machine.contract = true;
    EXPECT_EQ(isolated(try_compiled, {source}, recipe), std::nullopt);
    EXPECT_EQ(isolated(try_compiled, {in_a_length}, recipe), std::nullopt);
  }
  const auto plain = parse("kernel k(in x: f32[64], out y: f32[64]) { for i < 64 { y[i] = x[i] * x[i] + 1.0 } }");
  EXPECT_EQ(emit(plain, Format::Cpp, {.contract = true}).find("unfused_sum"), std::string::npos);
}

TEST(Checks, AnAccessAndItsCheckSeeTheSameSign) {
  // Either sign is right, so the kernel may fail or succeed, but must not crash.
  const auto expect_no_crash = [](const std::string& source) {
    for (const Vectorize mode : {Vectorize::Always, Vectorize::Never}) {
      const std::optional<Finding> finding = isolated(try_compiled, {source}, recipe_for(Target::Avx2, mode, 1));
      EXPECT_TRUE(!finding || finding->kind.starts_with("the machine code")) << *finding;
    }
  };
  expect_no_crash(R"(kernel k(in x: f32[4], out y: f32[64]) {
      for j < 64 { y[j] = x[i64(~signbit(min(f32(j % 2), -0.0))) * 1000000000000] }
    })");
  expect_no_crash(R"(# input a in 2143289344 2143289344
    # input b in -4194304 -4194304
    # input z in 0.5 1.0
    kernel k(in a: i32[64], in b: i32[64], in x: f32[4], in z: f32[64, 64], out y: f32[64, 64]) {
      for i < 64, j < 64 {
        p = bitcast_f32(a[j]); q = bitcast_f32(b[j])
        at = index(i64(signbit(p + q)) * 1000000000000, 4)
        y[i, j] = exp(p)
        if z[i, j] > 0.0 { y[i, j] = x[at] + q }
      }
    })");
}

}  // namespace
}  // namespace lanewise::testing
