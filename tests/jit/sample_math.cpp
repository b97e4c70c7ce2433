// Stands in for vec/math, with a function for each rule of linking and inlining.

namespace {

/// Two instructions for each step.
template <int Steps>
[[gnu::always_inline]] inline float polynomial(float x) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    return polynomial<Steps - 1>(x) * x + Steps;
  }
}

}  // namespace

extern "C" {
float lanewise_math_small(float x) { return polynomial<25>(x); }
float lanewise_math_large(float x) { return polynomial<200>(x); }
[[gnu::noinline]] float lanewise_math_rare(float x) { return polynomial<1>(x); }
float lanewise_math_unused(float x) { return -x; }
}
