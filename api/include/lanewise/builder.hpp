#pragma once

// Builds a kernel without text:
//
//     lanewise::Builder b("row_sum");
//     const Value rows = b.size("rows"), cols = b.size("cols");
//     const Buffer x = b.in("x", Type::F32, {rows, cols}), y = b.out("y", Type::F32, {rows});
//     b.loop("i", rows, [&](Value i) {
//       y.store({i}, b.loop("j", cols, [&](Value j) { return b.reduce_sum(x(i, j) * 0.5); }));
//     });
//     const lanewise::Kernel kernel = b.finish();
//
// The rules are those of `.loop` text. A call that breaks one throws `SourceError` and changes no meaning.
// An exception out of the body of a `loop`, `branch` or `scan` leaves that block open.
// A builder, with its values and buffers, is for one thread at a time.

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <lanewise/lanewise.hpp>

namespace lanewise {

/// `.loop` text that parses to a kernel with the same meaning, parameters, labels and schedule.
std::string to_text(const Kernel& kernel);

// ---- Values ----

class Value;
using Values = std::vector<Value>;

/// An operator or function as `.loop` text spells it: "+", "//", "exp", "select", "f32", "bitcast_i32".
/// The two results of `frexp` are "frexp_mantissa" and "frexp_exponent".
Value operation(std::string_view name, const Values& operands);

/// A number that a kernel computes. It keeps the meaning that it had when it was made, and can be used until a loop or
/// a side of a branch that it depends on ends. One that is made of C++ numbers alone belongs to no builder.
class Value {
 public:
  /// No value: using it is an error.
  Value() = default;
  /// A literal. As in text, its type is that of what stands beside it, or else `i64` or `f32`.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) : Value(widen(number)) {}

  Value(const Value&) = default;
  Value(Value&&) = default;
  // Only a variable can be assigned, so that `y(i) = v` does not compile and pass for a store.
  Value& operator=(const Value&) & = default;
  Value& operator=(Value&&) & = default;

  Type type() const;

  friend Value operator+(const Value& a, const Value& b) { return operation("+", {a, b}); }
  friend Value operator-(const Value& a, const Value& b) { return operation("-", {a, b}); }
  friend Value operator*(const Value& a, const Value& b) { return operation("*", {a, b}); }
  /// Of floats. Integers have `floordiv` and `truncdiv`.
  friend Value operator/(const Value& a, const Value& b) { return operation("/", {a, b}); }
  /// The remainder of `floordiv`, as in Python. That of C++ is `truncrem`.
  friend Value operator%(const Value& a, const Value& b) { return operation("%", {a, b}); }
  friend Value operator&(const Value& a, const Value& b) { return operation("&", {a, b}); }
  friend Value operator|(const Value& a, const Value& b) { return operation("|", {a, b}); }
  friend Value operator^(const Value& a, const Value& b) { return operation("^", {a, b}); }
  friend Value operator<<(const Value& a, const Value& b) { return operation("<<", {a, b}); }
  friend Value operator>>(const Value& a, const Value& b) { return operation(">>", {a, b}); }
  friend Value operator<(const Value& a, const Value& b) { return operation("<", {a, b}); }
  friend Value operator<=(const Value& a, const Value& b) { return operation("<=", {a, b}); }
  friend Value operator>(const Value& a, const Value& b) { return operation(">", {a, b}); }
  friend Value operator>=(const Value& a, const Value& b) { return operation(">=", {a, b}); }
  friend Value operator==(const Value& a, const Value& b) { return operation("==", {a, b}); }
  friend Value operator!=(const Value& a, const Value& b) { return operation("!=", {a, b}); }
  friend Value operator-(const Value& a) { return operation("-", {a}); }
  friend Value operator~(const Value& a) { return operation("~", {a}); }

  /// For lanewise's own use.
  struct State;
  explicit Value(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State* state() const { return state_.get(); }

 private:
  using Literal = std::variant<bool, std::int64_t, std::uint64_t, double>;
  explicit Value(const Literal& literal);

  template <class Number>
  static Literal widen(Number number) {
    using Integer = std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>;
    using Wide = std::conditional_t<std::floating_point<Number>, double, Integer>;
    return static_cast<std::conditional_t<std::same_as<Number, bool>, bool, Wide>>(number);
  }

  std::shared_ptr<const State> state_;
};

/// Of a literal, this is the constant of that type.
Value cast(Type type, const Value& x);
Value bitcast(Type type, const Value& x);

inline Value select(const Value& c, const Value& a, const Value& b) { return operation("select", {c, a, b}); }
inline Value fma(const Value& a, const Value& b, const Value& c) { return operation("fma", {a, b, c}); }
inline Value floordiv(const Value& a, const Value& b) { return operation("//", {a, b}); }
inline Value randint(const Value& seed, const Value& offset, const Value& low, const Value& high) {
  return operation("randint", {seed, offset, low, high});
}
/// The mantissa and the exponent.
inline std::pair<Value, Value> frexp(const Value& x) {
  return {operation("frexp_mantissa", {x}), operation("frexp_exponent", {x})};
}

// The other functions of `.loop` text, under the same names.
#define LANEWISE_UNARY(name) \
  inline Value name(const Value& x) { return operation(#name, {x}); }
#define LANEWISE_BINARY(name) \
  inline Value name(const Value& a, const Value& b) { return operation(#name, {a, b}); }
// clang-format off
LANEWISE_UNARY(abs)   LANEWISE_UNARY(sign)   LANEWISE_UNARY(floor)  LANEWISE_UNARY(ceil)   LANEWISE_UNARY(trunc)
LANEWISE_UNARY(round) LANEWISE_UNARY(isnan)  LANEWISE_UNARY(isinf)  LANEWISE_UNARY(sqrt)   LANEWISE_UNARY(signbit)
LANEWISE_UNARY(rsqrt) LANEWISE_UNARY(exp)    LANEWISE_UNARY(exp2)   LANEWISE_UNARY(expm1)  LANEWISE_UNARY(sigmoid)
LANEWISE_UNARY(log)   LANEWISE_UNARY(log2)   LANEWISE_UNARY(log10)  LANEWISE_UNARY(log1p)  LANEWISE_UNARY(lgamma)
LANEWISE_UNARY(sin)   LANEWISE_UNARY(cos)    LANEWISE_UNARY(tan)    LANEWISE_UNARY(asin)   LANEWISE_UNARY(acos)
LANEWISE_UNARY(atan)  LANEWISE_UNARY(sinh)   LANEWISE_UNARY(cosh)   LANEWISE_UNARY(tanh)   LANEWISE_UNARY(asinh)
LANEWISE_UNARY(acosh) LANEWISE_UNARY(atanh)  LANEWISE_UNARY(erf)    LANEWISE_UNARY(erfc)   LANEWISE_UNARY(erfinv)
LANEWISE_BINARY(min)      LANEWISE_BINARY(max)       LANEWISE_BINARY(truncdiv)  LANEWISE_BINARY(truncrem)
LANEWISE_BINARY(pow)      LANEWISE_BINARY(atan2)     LANEWISE_BINARY(hypot)     LANEWISE_BINARY(fmod)
LANEWISE_BINARY(copysign) LANEWISE_BINARY(nextafter) LANEWISE_BINARY(ldexp)     LANEWISE_BINARY(index)
LANEWISE_BINARY(rand)     LANEWISE_BINARY(randn)     LANEWISE_BINARY(wrap_index)
#undef LANEWISE_UNARY
#undef LANEWISE_BINARY

// ---- Buffers ----

/// A parameter or scratch memory. One subscript is a flat offset; otherwise there is one for each extent.
class Buffer {
  // clang-format on
 public:
  /// No buffer: using it is an error.
  Buffer() = default;

  Type type() const;

  Value load(const Values& subscripts) const;
  /// `x(i, j)` is `x.load({i, j})`.
  template <std::convertible_to<Value>... Subscripts>
  Value operator()(const Subscripts&... subscripts) const {
    return load({Value(subscripts)...});
  }
  void store(const Values& subscripts, const Value& value) const;
  /// The `+=` of text.
  void store_add(const Values& subscripts, const Value& value) const;

  /// How many of the `count` ascending elements from offset `first` are less than `value`. NaN is the greatest.
  Value search_left(const Value& first, const Value& count, const Value& value) const;
  /// How many of them are not greater.
  Value search_right(const Value& first, const Value& count, const Value& value) const;

  /// For lanewise's own use.
  struct State;
  explicit Buffer(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State& state() const;

 private:
  std::shared_ptr<const State> state_;
};

/// The `var` of text: a scalar that can change.
class Variable {
 public:
  /// No variable: using it is an error.
  Variable() = default;

  /// The value that it has now.
  Value read() const;
  /// The `:=` of text. Every loop that has begun since the declaration must be in order.
  void assign(const Value& value) const;

  /// For lanewise's own use.
  explicit Variable(Buffer storage) : storage_(std::move(storage)) {}

 private:
  Buffer storage_;
};

// ---- Kernels ----

enum class Reduction : std::uint8_t { Sum, Prod, Min, Max, Any, Xor, ArgMin, ArgMax, Welford, Dot };

struct SortOptions {
  bool descending = false;
  /// If given, only so many positions are specified after the sort.
  std::optional<Value> keep = std::nullopt;
};

/// `begin <= name < end`.
struct Range {
  Range(std::string variable, Value from, Value to)
      : name(std::move(variable)), begin(std::move(from)), end(std::move(to)) {}
  Range(std::string variable, Value to) : Range(std::move(variable), 0, std::move(to)) {}

  std::string name;
  Value begin;
  Value end;
};

/// Builds one kernel, a statement at a time. The kernel and its parameters have names that are valid in `.loop` text.
/// All other names are only for those who read the kernel: they are any text, and may repeat.
class Builder {
 public:
  explicit Builder(const std::string& kernel_name);
  Builder(Builder&&) = default;
  Builder& operator=(Builder&&) = default;

  // Parameters, in the order of these calls. They may be added at any time.
  Value size(const std::string& name);
  Value scalar(const std::string& name, Type type);
  Buffer in(const std::string& name, Type type, const Values& extents);
  Buffer out(const std::string& name, Type type, const Values& extents);
  Buffer inout(const std::string& name, Type type, const Values& extents);

  /// Uninitialised scratch memory for the rest of the open block.
  Buffer local(const std::string& name, Type type, const Values& extents);
  /// A variable for the rest of the open block, with the type of its first value.
  Variable var(const std::string& name, const Value& value);
  /// The same value under a name, for the rest of the open block.
  Value let(const std::string& name, const Value& value);
  /// Makes the kernel fail unless `condition` holds.
  void check(const Value& condition, const std::string& message = {});
  /// Errors in what is built from now on, here or at run time, name this label as their place.
  void set_label(const std::string& label);

  /// `for name < end`. Calls `body` once, with the variable, and returns what it returns.
  template <std::invocable<Value> Body>
  auto loop(const std::string& name, const Value& end, Body&& body) {
    return loop(name, 0, end, body);
  }
  template <std::invocable<Value> Body>
  auto loop(const std::string& name, const Value& begin, const Value& end, Body&& body) {
    return then_end_loop([&, variable = begin_loop({name, begin, end})] { return body(variable); });
  }
  /// One `for` over several ranges, the outermost first. With none, it has one iteration.
  template <std::invocable<Values> Body>
  auto loop(const std::vector<Range>& ranges, Body&& body) {
    return then_end_loop([&, variables = begin_ranges(ranges)] { return body(variables); });
  }

  /// Makes the innermost open block, a loop, run `in order`. Call it first in the body.
  void in_order();
  /// Ends that loop if `condition` holds. Right after `in_order`, this is `while ~condition`.
  void break_if(const Value& condition);

  /// `if`: only the side that is taken has effects, or can fail. If both sides return a value, so does this.
  template <std::invocable Then, std::invocable Else>
  auto branch(const Value& condition, Then&& then, Else&& otherwise) {
    static_assert(std::is_void_v<decltype(then())> == std::is_void_v<decltype(otherwise())>,
                  "either both sides of a branch return a value, or neither does");
    begin_if(condition);
    if constexpr (std::is_void_v<decltype(then())>) {
      then();
      begin_else();
      otherwise();
      end_if();
    } else {
      begin_else(then());
      return end_if(otherwise());
    }
  }
  template <std::invocable Then>
  void branch(const Value& condition, Then&& then) {
    branch(condition, then, [] {});
  }

  /// Folds over all ranges of the innermost open loop. The results, which are (value), (best, position) or
  /// (mean, m2, count), can be used after that loop.
  Values reduce(Reduction kind, const Values& operands);
  Value reduce_sum(const Value& value) { return reduce(Reduction::Sum, {value})[0]; }
  Value reduce_prod(const Value& value) { return reduce(Reduction::Prod, {value})[0]; }
  Value reduce_min(const Value& value) { return reduce(Reduction::Min, {value})[0]; }
  Value reduce_max(const Value& value) { return reduce(Reduction::Max, {value})[0]; }
  Value reduce_any(const Value& value) { return reduce(Reduction::Any, {value})[0]; }
  Value reduce_xor(const Value& value) { return reduce(Reduction::Xor, {value})[0]; }

  /// The fold of `value` over this iteration of the innermost open loop and the earlier ones. `kind` is `Sum`, `Prod`,
  /// `Min` or `Max`.
  Value scan(Reduction kind, const Value& value);
  /// The same for a tuple and any associative `combine(earlier, later)`, which may use only its operands and literals.
  template <std::invocable<Values, Values> Combine>
  Values scan(const Values& values, const Values& identities, Combine&& combine) {
    const auto [earlier, later] = begin_scan(values, identities);
    return end_scan(combine(earlier, later));
  }

  /// Sorts the first `count` keys, stably and in place, and moves the elements of `payloads` with them. NaN is the
  /// greatest key, and -0 equals +0.
  void sort(const Buffer& keys, const std::vector<Buffer>& payloads, const Value& count,
            const SortOptions& options = {});

  // Loops, branches and scans step by step, for a front end whose own control flow does not nest as they do.
  Value begin_loop(const Range& range);
  /// A further range of the loop just begun, whose bounds may use the earlier variables. One `end_loop` ends all.
  Value add_range(const Range& range);
  void end_loop();
  // A statement is `begin_if`, perhaps `begin_else()`, and `end_if()`.
  // A value is `begin_if`, `begin_else(then_value)` and `end_if(else_value)`.
  void begin_if(const Value& condition);
  void begin_else();
  void begin_else(const Value& then_value);
  void end_if();
  Value end_if(const Value& else_value);
  /// Opens the combination, and gives its operands: the earlier tuple and the later one.
  std::pair<Values, Values> begin_scan(const Values& values, const Values& identities);
  Values end_scan(const Values& combined);

  /// The verified kernel. Nothing more can be built.
  Kernel finish();

  /// For lanewise's own use.
  class State;
  State& state() const;

 private:
  Values begin_ranges(const std::vector<Range>& ranges);

  template <class Body>
  auto then_end_loop(const Body& body) {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      end_loop();
    } else {
      auto result = body();
      end_loop();
      return result;
    }
  }

  std::shared_ptr<State> state_;
};

}  // namespace lanewise
