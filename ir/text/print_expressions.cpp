#include "ir/text/print_expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "ir/scalar.h"

namespace lanewise::ir::text {
namespace {

/// A literal that reads back as these very bits. There is none for a NaN with a payload.
std::optional<std::string> literal(Type type, Bits bits) {
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (is_signed(type)) return std::to_string(static_cast<std::int64_t>(bits));
  if (is_unsigned(type)) return std::to_string(bits);

  const double value = decode_float(type, bits);
  if (std::isnan(value)) {
    if (bits != encode_float(type, std::copysign(std::numeric_limits<double>::quiet_NaN(), value))) return std::nullopt;
    return std::signbit(value) ? "-nan" : "nan";
  }
  // The parser rounds to `double` first, which the shortest digits of a `float` nearly always survive.
  std::string digits = fmt::format("{}", static_cast<float>(value));
  double read_back = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), read_back);
  if (encode_float(type, read_back) != bits) digits = fmt::format("{}", value);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

class ExpressionPrinter {
 public:
  ExpressionPrinter(std::string& out, std::size_t longest) : out_(out), longest_(longest) {}

  void print(Expr expr, Level level, bool type_is_implied) {
    if (out_.size() + depth_ > longest_) {
      out_ += "...";
      return;
    }
    const bool needs_parentheses = level_of(expr->op) < level;
    ++depth_;
    if (needs_parentheses) out_ += '(';
    print_bare(expr, type_is_implied);
    if (needs_parentheses) out_ += ')';
    --depth_;
  }

 private:
  void print_bare(Expr expr, bool type_is_implied) {
    const Level level = level_of(expr->op);
    if (expr->op == Op::Constant) {
      const Type type = expr->type;
      print_constant(expr, type_is_implied || type == Type::I64 || type == Type::F32);
    } else if (expr->op == Op::Variable) {
      out_ += expr->name;
    } else if (expr->op == Op::Load && expr->buffer->is_variable) {
      out_ += expr->buffer->name;
    } else if (expr->op == Op::Load) {
      enclose(expr->buffer->name + "[", expr, 0, "]");
    } else if (expr->op == Op::If) {
      out_ += "if ";
      print(expr->operand(0), Level::Comparison, false);
      enclose(" { ", expr, 1, " }");
      enclose(" else { ", expr, 2, " }");
    } else if (level == Level::Unary) {
      out_ += info(expr->op).name;
      print_operand(expr, 0, Level::Atom);
    } else if (is_infix(expr->op)) {
      print_infix(expr, level);
    } else {
      if (expr->op == Op::Bitcast) out_ += "bitcast_";
      out_ += expr->op == Op::Cast || expr->op == Op::Bitcast ? name_of(expr->type) : info(expr->op).name;
      for (std::size_t position = 0; position < expr->arity; ++position)
        enclose(position == 0 ? "(" : ", ", expr, position, "");
      out_ += ')';
    }
  }

  void print_infix(Expr expr, Level level) {
    // Few people know where the bitwise operators and comparisons rank among each other, so those get parentheses.
    const Level clear = std::max(tighter(level), Level::Sum);
    const bool continues = level >= Level::Sum || (expr->operand(0)->op == expr->op && level != Level::Comparison);
    print_operand(expr, 0, continues ? level : clear);
    out_.append(" ").append(info(expr->op).name).append(" ");
    print_operand(expr, 1, clear);
  }

  void enclose(std::string_view before, Expr expr, std::size_t position, std::string_view after) {
    out_ += before;
    print_operand(expr, position, Level::Any);
    out_ += after;
  }

  void print_operand(Expr expr, std::size_t position, Level level) {
    const Expr operand = expr->operand(position);
    // A bare literal would take in the cast or the minus sign.
    if (operand->op == Op::Constant && (expr->op == Op::Cast || expr->op == Op::Neg))
      return print_constant(operand, false);
    const bool chooses = expr->op == Op::If || expr->op == Op::Select;
    print(operand, level,
          operand->op == Op::Constant && expr->op != Op::Ldexp &&
              std::ranges::any_of(expr->operands().subspan(chooses ? 1 : 0), implies_type));
  }

  void print_constant(Expr constant, bool may_be_bare) {
    const std::string_view type = name_of(constant->type);
    const std::optional<std::string> text = literal(constant->type, constant->bits);
    if (!text) {
      out_ += fmt::format("bitcast_{}(u{}({}))", type, 8 * size_of(constant->type), constant->bits);
    } else {
      out_ += may_be_bare || constant->type == Type::Bool ? *text : fmt::format("{}({})", type, *text);
    }
  }

  std::string& out_;
  std::size_t longest_;
  std::size_t depth_ = 0;  ///< Counts against `longest_`, since a long chain prints nothing on the way down.
};

}  // namespace

bool implies_type(Expr expr) { return expr->op != Op::Constant || !literal(expr->type, expr->bits); }

void append_expression(std::string& out, Expr expr, Level level, bool type_is_implied, std::size_t longest) {
  ExpressionPrinter(out, longest).print(expr, level, type_is_implied);
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? "\\n" : byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + '"';
}

}  // namespace lanewise::ir::text
