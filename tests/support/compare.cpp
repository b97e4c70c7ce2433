#include "tests/support/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "ir/post_order.h"
#include "ir/scalar.h"

namespace lanewise::testing {
namespace {

using namespace ir;

enum class Latitude { None, SignOfZero, Rounding };

/// Finds how far each buffer may differ. Scans, and what one iteration leaves for another, must be exact.
class LatitudeFinder {
 public:
  explicit LatitudeFinder(const Kernel& kernel) { walk(kernel.body); }

  Latitude of(const Buffer* buffer) { return buffers_[buffer]; }

 private:
  Latitude of(Expr root) {
    const auto visit = [&](Expr node) {
      Latitude latitude = node->op == Op::Load ? of(node->buffer) : Latitude::None;
      if (is_float(node->type) && (node->op == Op::Min || node->op == Op::Max)) latitude = Latitude::SignOfZero;
      if (is_float(node->type) && !info(node->op).exact) latitude = Latitude::Rounding;
      for (Expr operand : node->operands()) latitude = std::max(latitude, known_[operand]);
      known_[node] = latitude;
    };
    post_order(root, [&](Expr node) { return known_.contains(node); }, visit);
    return known_[root];
  }

  void walk(const Block& block) {
    for (const Stmt& stmt : block) std::visit([&](const auto& node) { walk(node); }, stmt.node);
  }

  void walk(const Check&) {}
  void walk(const Local&) {}
  void walk(const Break&) {}
  void walk(const Scan&) {}
  void walk(const For& loop) { walk(loop.body); }
  void walk(const Let& let) { known_[let.variable] = of(let.value); }

  void walk(const Store& store) {
    const Latitude latitude = store.adds && !is_integer(store.buffer->type) ? Latitude::Rounding : of(store.value);
    if (latitude <= of(store.buffer)) return;
    buffers_[store.buffer] = latitude;
    std::erase_if(known_, [](const auto& entry) { return entry.first->op != Op::Variable; });
  }

  void walk(const If& branch) {
    walk(branch.then_body);
    walk(branch.else_body);
    if (branch.result != nullptr) known_[branch.result] = std::max(of(branch.then_value), of(branch.else_value));
  }

  void walk(const Accumulate& accumulate) {
    known_[accumulate.target] = std::max(of(accumulate.target), of(accumulate.operands[0]));
  }

  void walk(const Fold& fold) {
    walk(fold.body);
    for (const auto& [kind, results] : fold.reductions) {
      const bool rounds = is_sum(kind) || kind == ReduceKind::Prod || kind == ReduceKind::Welford;
      const Latitude latitude = rounds ? Latitude::Rounding : std::max(Latitude::SignOfZero, of(results[0]));
      for (Expr result : results) {
        if (is_float(result->type)) known_[result] = latitude;
      }
    }
  }

  std::unordered_map<Expr, Latitude> known_;
  std::unordered_map<const Buffer*, Latitude> buffers_;
};

double tolerance(Type type) {
  switch (type) {
    case Type::F8E4M3: return 0.125;
    case Type::F8E5M2: return 0.25;
    case Type::F16: return 2e-3;
    case Type::BF16: return 1.6e-2;
    case Type::F32: return 5e-5;
    default: return 1e-11;
  }
}

bool agree(Type type, Latitude latitude, Bits expected_bits, Bits actual_bits) {
  if (expected_bits == actual_bits) return true;
  if (!is_real(type)) return false;
  const double expected = decode_float(type, expected_bits);
  const double actual = decode_float(type, actual_bits);
  if (std::isnan(expected) && std::isnan(actual)) return true;
  if (latitude != Latitude::Rounding || std::isinf(expected)) return latitude != Latitude::None && expected == actual;
  return std::abs(expected - actual) <= tolerance(type) * (1 + std::abs(expected));
}

/// The very byte of a `bool`, which must be stored as 0 or 1.
Bits element(Type type, const std::byte& first) { return read_scalar(type == Type::Bool ? Type::U8 : type, &first); }

std::string show(Type type, Bits bits) {
  if (is_real(type)) return fmt::format("{}", decode_float(type, bits));
  return is_signed(type) ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
}

}  // namespace

std::optional<std::string> find_difference(const Kernel& kernel, const Arguments& expected, const Arguments& actual) {
  for (std::size_t position = 0; position < kernel.params.size(); ++position) {
    const auto want = expected.memory(position).bytes();
    const auto got = actual.memory(position).bytes();
    if (std::memcmp(want.data(), got.data(), want.size()) == 0) continue;

    const Param& param = kernel.params[position];
    const Type type = param.type();
    const Latitude latitude = LatitudeFinder(kernel).of(param.buffer);
    const auto step = static_cast<std::size_t>(size_of(type));
    for (std::size_t at = 0; at < want.size(); at += step) {
      if (agree(type, latitude, element(type, want[at]), element(type, got[at]))) continue;
      return fmt::format("{}[{}] is {}, not {}", param.name(), at / step, show(type, element(type, got[at])),
                         show(type, element(type, want[at])));
    }
  }
  return find_overrun(kernel, actual);
}

std::optional<std::string> find_overrun(const Kernel& kernel, const Arguments& actual) {
  for (std::size_t position = 0; position < kernel.params.size(); ++position) {
    if (!actual.memory(position).slack_is_intact())
      return "memory beside " + kernel.params[position].name() + " was written";
  }
  return std::nullopt;
}

}  // namespace lanewise::testing
