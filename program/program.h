#pragma once

// A parsed program. Whatever depends on the sizes and scalars of a call is an entry in a table of numbers, which one
// small kernel fills. That kernel also holds the program's checks.

#include <lanewise/program.hpp>

namespace lanewise {
namespace program {

struct Operand {
  enum class Kind : std::uint8_t { Parameter, Constant, Local, Number };

  Kind kind;
  std::size_t position;  ///< Among those of its kind.

  auto operator<=>(const Operand&) const = default;
};

struct Step {
  bool is_outside = false;
  std::size_t callee = 0;  ///< Among the functions, or among the kernels.
  std::vector<Operand> arguments;
};

struct Constant {
  std::string name;
  Type type;
  Shape shape;
  std::int64_t bytes;
};

struct Local {
  std::size_t position;  ///< In the order of declaration.
  std::size_t bytes;     ///< In the table of numbers; a multiple of `kAlignment`.
  /// It starts where the highest of these locals ends. They stand earlier in the plan.
  std::vector<std::size_t> rests_on;
};

constexpr std::int64_t kAlignment = 64;

/// FNV-1a, which is the same in every release. It tells slips apart, and does not resist forgery.
class Digest {
 public:
  void add(std::string_view bytes) {
    for (const unsigned char byte : bytes) hash_ = (hash_ ^ byte) * 0x100000001B3;
  }
  /// 16 hexadecimal digits.
  std::string text() const;

 private:
  std::uint64_t hash_ = 0xCBF29CE484222325;
};

/// `parse_program`, for a text that also calls these kernels, by these names. They come first in `kernels()`, and no
/// calls are fused.
Program parse(std::string_view text, std::string_view file_name,
              const std::vector<std::pair<std::string, Kernel>>& given);

}  // namespace program

struct Program::State {
  std::string text;
  /// Of the text but for its layout, comments and schedules.
  std::string fingerprint;
  Kernel signature;
  /// Takes the program's parameters, of which it reads no buffer, and then the table: 8 bytes for each number.
  Kernel numbers;
  std::size_t number_count = 0;
  /// For each parameter, where its extents are in the table.
  std::vector<std::vector<std::size_t>> extents;
  /// For each parameter, whether it is a buffer without extents. The signature gives it one, of 1.
  std::vector<bool> is_of_rank_zero;
  bool trusts_bounds = false;
  std::vector<Kernel> kernels;  ///< Those that the steps call, once calls are fused.
  std::vector<std::string> functions;
  std::vector<program::Constant> constants;
  /// The memory plan.
  std::vector<program::Local> locals;
  std::vector<program::Step> steps;
};

}  // namespace lanewise
