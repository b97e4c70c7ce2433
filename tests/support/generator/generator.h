#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {

/// An expression of sizes, and its value in the one call that the kernel is made for.
struct Extent {
  std::string text;
  std::int64_t value;

  Extent(std::int64_t number) : text(std::to_string(number)), value(number) {}  // NOLINT(google-explicit-constructor)
  Extent(std::string expression, std::int64_t number) : text(std::move(expression)), value(number) {}
};
Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent divided_up(const Extent& a, const Extent& b);
Extent larger(const Extent& a, const Extent& b);

/// An `i64` expression that is at least 0 and below `extent` wherever it is evaluated.
struct Coordinate {
  std::string text;
  Extent extent;
};
using Coordinates = std::vector<Coordinate>;

/// Replaces each `%1` to `%9` of `pattern` with that one of `parts`. A braced list keeps the order of choices fixed.
std::string fill(std::string_view pattern, std::initializer_list<std::string> parts);

/// Writes one kernel as text. Accesses are in bounds because a buffer is declared to fit its first one, and iterations
/// are independent because a written element is a one-to-one function of the variables of the unordered loops.
class Generator {
 public:
  Generator(Choices& choices, std::int64_t most_iterations, Restraints restraints)
      : choose_(choices),
        most_iterations_(most_iterations),
        allows_contraction_(restraints.allows_contraction),
        has_motif_(restraints.has_motif),
        has_memory_motif_(restraints.has_memory_motif),
        has_order_(restraints.has_order),
        has_rounding_sums_(restraints.has_rounding_sums),
        statements_left_(restraints.most_statements) {}

  RandomKernel generate();

 private:
  using Type = ir::Type;

  struct Value {
    std::string text;
    Type type;
  };
  /// Elements that the current iteration may read: `name[prefix..., any coordinates within extents...]`.
  struct View {
    std::string name;
    Type type;
    Coordinates prefix;
    std::vector<Extent> extents;
    std::optional<std::size_t> owner;  ///< With only ordered loops inside this many, the elements may also be written.
    bool hidden = false;               ///< While a loop is writing them.
  };
  /// A `for` statement that is open.
  struct Nest {
    std::vector<Value> results;
    std::vector<Value> rounded_results;
    bool may_scan = false;
    std::optional<std::size_t> break_indent;  ///< That of its own statements, if it may end early.
    std::size_t body_start = 0;               ///< In the text.
  };
  struct LoopForm {
    bool is_dense = false;  ///< Whether every coordinate must be taken.
    bool is_ordered = false;
    bool is_ragged = false;
  };
  using LoopBody = std::function<void(const Coordinates&)>;
  struct Variable {
    Value value;
    std::size_t owner;  ///< How many loops were open at its declaration.
  };

  // generator.cpp: parameters, text and scopes
  std::string new_name(std::string_view stem) { return std::string(stem) + std::to_string(names_++); }
  Extent new_size(std::int64_t value);
  Extent loop_extent();
  Extent positive_extent();
  std::string new_buffer(std::string_view kind, Type type, const std::vector<Extent>& extents);
  std::string new_input(Type type, const Coordinates& at, std::string_view range = {});
  std::string new_scalar(Type type, std::string_view range = {});
  void hint(const std::string& name, std::string_view range);
  void line(const std::string& text);
  std::string named(const std::string& text);
  std::int64_t iterations() const;
  bool may_write(const View& view) const { return view.owner >= ordered_from_ && !view.hidden; }
  bool may_break() const { return !nests_.empty() && nests_.back().break_indent == indent_; }
  bool has_elements(const View& view) const;
  template <class Body>
  void block(const std::string& header, Body body);
  static std::vector<Extent> extents_of(const Coordinates& coordinates);
  static std::string element(const std::string& buffer, const Coordinates& at);

  // indices.cpp
  Coordinate coordinate(int depth);
  Coordinate loop_coordinate();
  Coordinate affine(const Coordinate& inner);
  Coordinate divided(const Coordinate& inner);
  Coordinate bent(const Coordinate& inner);
  Coordinate converted(const Coordinate& inner);
  Coordinate combined(const Coordinate& first, int depth);
  Coordinate gathered(const Coordinate& inner);
  Coordinate within(const Extent& extent);
  Coordinates read_coordinates();
  Coordinates own_coordinates();
  std::string index_condition();

  // values.cpp
  Type any_type();
  Type arithmetic_type();
  std::string value(Type type, int depth);
  std::string_view float_pattern();
  std::string leaf(Type type);
  std::string literal(Type type);
  std::string load(Type type);
  std::string padded_load(Type type);
  std::string diagonal_value(Type type);
  std::string condition(int depth);
  std::string expand(std::string_view pattern, Type type, int depth);
  std::string summand(Type type);
  std::string rounded_value(Type type);
  static std::string cast(const Value& value, Type type);

  // statements.cpp
  void statements(int depth, int percent_more);
  void statement(int depth);
  void let(int depth);
  void branch(int depth);
  void nest(int depth);
  void produce(int depth);
  void update(int depth);
  void small_local();
  void reduce();
  void store(const Value& stored, bool may_be_read);
  void scatter_add();
  void scatter();

  // loops.cpp
  void loop(const std::vector<Extent>& extents, bool is_dense, const LoopBody& body);
  void ordered_loop(const std::vector<Extent>& extents, bool is_dense, const LoopBody& body);
  void open_loop(const std::vector<Extent>& extents, LoopForm form, const LoopBody& body);
  void leave_unless(const std::string& condition);
  std::string range(const Extent& extent, bool is_dense);
  std::vector<Extent> nest_extents();

  // order.cpp
  void ordered_statement(int depth);
  Value new_variable();
  std::string successor(const Value& previous);
  std::string rare_condition();
  void assign(const Value& variable);
  void overwrite(const View& view);
  void carry_variables(const std::vector<Extent>& extents, int depth);
  void recurrence(const Extent& steps, int depth);
  void time_steps(int depth);
  void walk(int depth);
  void ordered_motif();
  void escape();
  void filter(const Extent& length);

  // scans.cpp
  void scan();

  // sorting.cpp
  void sort();
  void search();

  // ragged.cpp
  std::string ragged_range(const Extent& extent);
  void ragged_row(const Extent& length);
  void risk_bounds();

  // checks.cpp
  std::string size_condition(bool holds);
  void vouch(int depth);
  void risk_failure();

  // motifs.cpp
  void motif();
  void use(const Value& special);
  void row_passes();
  void resampling();
  void transposition();
  void column_sums();
  void contraction();
  void diagonals();
  void long_runs();
  void large_temporary();

  // memory_motifs.cpp
  void memory_motif();
  std::vector<View> declare_chain(const std::vector<Extent>& extents);
  std::string read_of_chain(const View& local, Coordinates at, Type type);
  void chain(const std::vector<View>& locals);
  void additions();
  void stencils();

  Choices& choose_;
  std::int64_t most_iterations_;
  bool allows_contraction_;
  bool has_motif_;
  bool has_memory_motif_;
  bool has_order_;
  bool has_rounding_sums_;
  int statements_left_;
  int percent_run_time_sizes_ = 0;
  Type usual_type_ = Type::F32;
  bool may_fail_ = false;
  bool needs_deterministic_ = false;
  int names_ = 0;

  std::string hints_;
  std::string parameters_;
  std::string body_;
  std::size_t indent_ = 1;

  std::vector<Extent> loop_extents_;
  Coordinates loops_;
  std::size_t ordered_from_ = 0;  ///< The open loops from this one on all run in order.
  std::vector<Nest> nests_;
  std::vector<Variable> variables_;
  std::vector<Value> values_;
  std::vector<View> views_;
  std::vector<View> inputs_;
  std::vector<View> being_written_;  ///< Whole buffers, which can be read once the outermost statement has ended.
};

template <class Body>
void Generator::block(const std::string& header, Body body) {
  const std::size_t outer_values = values_.size();
  const std::size_t outer_views = views_.size();
  const std::size_t outer_variables = variables_.size();
  line(header + " {");
  ++indent_;
  body();
  --indent_;
  line("}");
  values_.resize(outer_values);
  views_.resize(outer_views);
  variables_.resize(outer_variables);
}

}  // namespace lanewise::testing
