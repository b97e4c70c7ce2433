#include "bench/tensor.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "api/scalar.h"
#include "api/shapes.h"

namespace lanewise::bench {
namespace {

constexpr std::size_t kCacheLine = 64;

double tolerance_of(Type type) {
  switch (type) {
    case Type::F64: return 1e-11;
    case Type::F32: return 2e-5;
    case Type::F16: return 2e-3;
    case Type::F8E4M3: return 0.125;
    case Type::F8E5M2: return 0.25;
    default: return 1.6e-2;
  }
}

/// The mean magnitude, without infinities and the huge numbers that stand for them in masks.
double typical_magnitude(const Tensor& tensor) {
  double sum = 0;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < tensor.length(); ++i) {
    if (const double magnitude = std::abs(api::to_double(tensor.at(i))); magnitude < 1e30) {
      sum += magnitude;
      ++count;
    }
  }
  return count > 0 ? sum / count : 0;
}

bool is_close(double actual, double expected, double tolerance, double typical) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * (std::abs(expected) + typical);
}

}  // namespace

Tensor::Tensor(Type type, Shape shape) : type_(type), shape_(std::move(shape)), length_(api::length_of(shape_)) {
  std::size_t space = 0;
  if (length_ <= ir::kMaxSize) {
    space = byte_count() + kCacheLine;
    memory_.reset(std::calloc(space, 1));
  }
  if (!memory_) throw UsageError(fmt::format("there is not enough memory for {}", api::describe(type_, shape_)));
  void* start = memory_.get();
  data_ = static_cast<std::byte*>(std::align(kCacheLine, byte_count(), start, space));
}

Argument Tensor::at(std::int64_t offset) const { return api::load_number(type_, element(offset)); }

Tensor Tensor::copy() const {
  Tensor result(type_, shape_);
  std::memcpy(result.data(), data(), byte_count());
  return result;
}

std::optional<std::string> first_difference(const Tensor& actual, const Tensor& expected) {
  const Type type = expected.type();
  if (actual.type() != type || actual.shape() != expected.shape()) {
    return fmt::format("it is {}, not {}", api::describe(actual.type(), actual.shape()),
                       api::describe(type, expected.shape()));
  }
  if (std::memcmp(actual.data(), expected.data(), expected.byte_count()) == 0) return std::nullopt;
  const double typical = typical_magnitude(expected);
  for (std::int64_t i = 0; i < expected.length(); ++i) {
    if (std::memcmp(actual.element(i), expected.element(i), size_of(type)) == 0) continue;
    const Argument got = actual.at(i);
    const Argument wanted = expected.at(i);
    if (api::is_floating(type) && is_close(api::to_double(got), api::to_double(wanted), tolerance_of(type), typical)) {
      continue;
    }
    return fmt::format("element {} is {}, not {}", i, api::to_text(got, type), api::to_text(wanted, type));
  }
  return std::nullopt;
}

}  // namespace lanewise::bench
