// Holds compiled expressions to plain loops. It exits with the number of failures.

#include <algorithm>
#include <cmath>
#include <iostream>

#include "program.h"

namespace {

using namespace arrays;

constexpr std::int64_t kRows = 12;
constexpr std::int64_t kCols = 37;

int failures = 0;

void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "FAILED: " << what << '\n';
  ++failures;
}

double x_at(std::int64_t i, std::int64_t j) { return static_cast<double>((i * 29 + j * 13) % 47 - 20) / 8; }

Tensor x_tensor() {
  Tensor x{{kRows, kCols}, {}};
  for (std::int64_t at = 0; at < kRows * kCols; ++at) x.elements.push_back(x_at(at / kCols, at % kCols));
  return x;
}

template <class Term>
double sum_of(std::int64_t count, Term term) {
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k) total += term(k);
  return total;
}

/// `expected(i, j)` is an element of the result, seen as a matrix with the result's last extent for its columns.
void expect_result(const std::string& name, const Expr& expr, const Shape& shape,
                   const std::function<double(std::int64_t, std::int64_t)>& expected) {
  const Tensor result = Program(expr).run({{"x", x_tensor()}});
  expect(result.shape == shape, name + ": the shape");
  const std::int64_t cols = shape.empty() ? 1 : shape.back();
  for (std::int64_t at = 0; at < std::ssize(result.elements); ++at) {
    const double wanted = expected(at / cols, at % cols);
    const bool is_close = std::abs(result.elements[at] - wanted) <= 1e-5 * std::max(std::abs(wanted), 0.01);
    if (!is_close) return expect(false, name + ": element " + std::to_string(at));
  }
}

void expect_refusal(const std::string& message, const std::function<void()>& action) {
  try {
    action();
    expect(false, "no error for: " + message);
  } catch (const std::exception& error) {
    expect(std::string(error.what()).find(message) != std::string::npos, message + ", not: " + error.what());
  }
}

void test_views(const Expr& x) {
  expect_result("broadcasting", slice(x, 1, 3, 1) * reshape(slice(x, 0, 5, 1), {kCols}) + 1.0, {kRows, kCols},
                [](auto i, auto j) { return x_at(i, 3) * x_at(5, j) + 1; });
  expect_result("a reversed, strided transpose", slice(transpose(x, 0, 1), 0, 36, 18, -2), {18, kRows},
                [](auto i, auto j) { return x_at(j, 36 - 2 * i); });
  expect_result("a reshaped transpose", reshape(transpose(x, 0, 1), {2, 3, 74}), {2, 3, 74},
                [](auto i, auto j) { return x_at((i * 74 + j) % kRows, (i * 74 + j) / kRows); });
  const Expr padded = pad(x, 1, 1, 1);
  expect_result("a stencil", slice(padded, 1, 2, kCols) - slice(padded, 1, 0, kCols), {kRows, kCols},
                [](auto i, auto j) { return (j + 1 < kCols ? x_at(i, j + 1) : 0) - (j > 0 ? x_at(i, j - 1) : 0); });
  expect_result("no elements", reshape(slice(x, 0, 0, 0), {kCols, 0}), {kCols, 0}, [](auto, auto) { return 0; });
}

void test_reductions(const Expr& x) {
  const Expr e = map("exp", {x - max(x, 1)});
  expect_result("softmax", e / sum(e, 1), {kRows, kCols}, [](auto i, auto j) {
    return std::exp(x_at(i, j)) / sum_of(kCols, [&](auto k) { return std::exp(x_at(i, k)); });
  });
  expect_result("a matrix product", reshape(sum(reshape(x, {kRows, 1, kCols}) * x, 2), {kRows, kRows}), {kRows, kRows},
                [](auto i, auto j) { return sum_of(kCols, [&](auto k) { return x_at(i, k) * x_at(j, k); }); });
  expect_result("a mean with no axes", reshape(mean(mean(x, 0), 1), {}), {}, [](auto, auto) {
    return sum_of(kRows * kCols, [](auto k) { return x_at(k / kCols, k % kCols); }) / (kRows * kCols);
  });
}

void test_sharing(const Expr& x) {
  Expr doubled = x;
  for (int times = 0; times < 50; ++times) doubled = doubled + doubled;
  expect_result("2^50 paths to one node", doubled, {kRows, kCols},
                [](auto i, auto j) { return std::ldexp(x_at(i, j), 50); });
}

void test_refusals(const Expr& x) {
  expect_refusal("[37, 12] does not broadcast to [12, 37]", [&] { x + transpose(x, 0, 1); });
  expect_refusal("[12, 37] has no axis 2", [&] { sum(x, 2); });
  expect_refusal("the slice leaves", [&] { slice(x, 0, 3, 5, -1); });
  expect_refusal("does not reshape", [&] { reshape(x, {5}); });
  expect_refusal("unknown function 'tahn'", [&] { Program(map("tahn", {x})); });
  expect_refusal("'x' must be f32[12, 37]", [&] { Program(x).run({{"x", {{1, 2}, {0, 0}}}}); });
}

}  // namespace

int main() {
  const Expr x = input("x", {kRows, kCols});
  for (const auto test : {test_views, test_reductions, test_sharing, test_refusals}) test(x);
  return failures;
}
