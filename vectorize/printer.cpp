#include "vectorize/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <unordered_map>

#include "ir/printer.h"
#include "ir/text/print_expressions.h"

namespace lanewise::vectorize {
namespace {

using ir::text::string_literal;

constexpr auto kOpNames = std::to_array<std::string_view>(
    {"constant",     "variable",    "",           "unfused_add", "shift_right", "divider",
     "divide_by",    "guarded",     "broadcast",  "ramp",        "shuffle",     "extract",
     "prefix_mask",  "any",         "first_lane", "last_lane",   "load",        "load_groups",
     "load_strided", "load_window", "load_lanes", "gather",      "result"});
static_assert(kOpNames.size() == static_cast<std::size_t>(Op::Result) + 1);

constexpr auto kStoreNames = std::to_array<std::string_view>({"store", "store_strided", "scatter", "scatter_add"});
constexpr auto kStorageNames = std::to_array<std::string_view>({"in", "out", "stack", "heap", "pooled"});
constexpr auto kReductionNames =
    std::to_array<std::string_view>({"sum", "prod", "min", "max", "any", "xor", "argmin", "argmax", "welford", "dot"});

template <class Enum, std::size_t kCount>
std::string_view name_in(const std::array<std::string_view, kCount>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

std::string text_of(Type type) {
  return type.is_vector() ? fmt::format("{}x{}", name_of(type.element), type.lanes)
                          : std::string(name_of(type.element));
}

bool is_operator(const Node* value) {
  if (value->op != Op::Elementwise) return false;
  const std::string_view name = info(value->scalar_op).name;
  return !name.empty() && (name[0] < 'a' || name[0] > 'z');
}

class Printer {
 public:
  std::string print(const Function& function) {
    std::vector<std::string> params;
    params.reserve(function.params.size());
    for (const Param& param : function.params)
      params.push_back(param.buffer != nullptr ? declaration(param.buffer) : declaration(param.variable));
    line(fmt::format("function {}({}) for {} {{", function.name, fmt::join(params, ", "), function.target));
    print_indented(function.preamble);
    print_indented(function.body);
    line("}");
    return std::move(text_);
  }

 private:
  /// Of a variable, buffer or accumulator. One that shares its name with an earlier one gets a number.
  template <class Named>
  const std::string& name(const Named* named) {
    const auto [entry, is_new] = names_.try_emplace(named, named->name);
    if (const int earlier = is_new ? counts_[named->name]++ : 0; earlier > 0)
      entry->second += fmt::format(".{}", earlier);
    return entry->second;
  }

  std::string declaration(const Node* variable) { return name(variable) + ": " + text_of(variable->type); }
  std::string declaration(const Buffer* buffer) {
    return fmt::format("{} {}: {}[]", name_in(kStorageNames, buffer->storage), name(buffer), name_of(buffer->element));
  }

  std::string constant(const Node* value) {
    std::vector<std::string> lanes;
    lanes.reserve(value->constants.size());
    for (const ir::Bits bits : value->constants)
      lanes.push_back(ir::print(constants_.constant(value->type.element, bits)));
    return lanes.size() == 1 ? lanes[0] : fmt::format("[{}]", fmt::join(lanes, ", "));
  }

  /// Leaves out those that are null.
  std::string list(const std::vector<Value>& values) {
    std::string text;
    for (const Node* value : values) {
      if (value != nullptr) text += (text.empty() ? "" : ", ") + expression(value);
    }
    return text;
  }

  std::string operand(const Node* value) {
    return is_operator(value) ? "(" + expression(value) + ")" : expression(value);
  }

  std::string expression(const Node* value) {
    if (value->op == Op::Constant) return constant(value);
    if (value->op == Op::Variable) return name(value);
    const std::string_view operation = info(value->scalar_op).name;
    if (is_operator(value)) {
      const std::string first = operand(value->operands[0]);
      if (value->operands.size() == 1) return std::string(operation) + first;
      return fmt::format("{} {} {}", first, operation, operand(value->operands[1]));
    }
    const std::string operands = list(value->operands);
    const std::string_view op = name_in(kOpNames, value->op);
    switch (value->op) {
      case Op::Elementwise:
        if (value->scalar_op == ir::Op::Cast) return fmt::format("{}({})", text_of(value->type), operands);
        if (value->scalar_op == ir::Op::Bitcast) return fmt::format("bitcast<{}>({})", text_of(value->type), operands);
        return fmt::format("{}({})", operation, operands);
      case Op::ShiftRight: return fmt::format("{}({}, {})", op, operands, value->immediate);
      case Op::DivideBy: return fmt::format("{}<{}>({})", op, operation, operands);
      case Op::Shuffle: return fmt::format("{}<{}>({})", op, fmt::join(value->sources, ", "), operands);
      case Op::Result: return fmt::format("{}({}, {})", op, name(value->accumulator), value->immediate);
      case Op::LoadWindow:
        return fmt::format("{}<{}, {}{}>({}, {})", op, text_of(value->type), value->immediate,
                           value->descending ? ", descending" : "", name(value->buffer), operands);
      default: break;
    }
    if (is_load(value->op))
      return fmt::format("{}<{}>({}, {})", op, text_of(value->type), name(value->buffer), operands);
    const bool makes_lanes = value->op == Op::Broadcast || value->op == Op::Ramp || value->op == Op::PrefixMask;
    return makes_lanes ? fmt::format("{}<{}>({})", op, value->type.lanes, operands)
                       : fmt::format("{}({})", op, operands);
  }

  std::string where(const Node* mask) { return mask != nullptr ? " where " + expression(mask) : ""; }
  std::string range(const Range& range) {
    return fmt::format("{} in [{})", name(range.variable), list({range.begin, range.end}));
  }

  void line(const std::string& text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

  void print_indented(const Block& block) {
    ++depth_;
    for (const Stmt& stmt : block) std::visit([&](const auto& node) { print(node); }, stmt.node);
    --depth_;
  }

  void print_braced(const std::string& head, const Block& body) {
    line(head + "{");
    print_indented(body);
    line("}");
  }

  void print(const Let& let) {
    const std::string value = expression(let.value);
    line((let.is_mutable ? "var " : "") + declaration(let.variable) + " = " + value);
  }
  void print(const Assign& assign) { line(name(assign.variable) + " := " + expression(assign.value)); }
  void print(const Break& /*exit*/) { line("break"); }
  void print(const Store& store) {
    const std::string operands = list({store.offset, store.spacing, store.value});
    line(
        fmt::format("{}({}, {}){}", name_in(kStoreNames, store.kind), name(store.buffer), operands, where(store.mask)));
  }
  void print(const Prefetch& hint) {
    line(fmt::format("prefetch({}, {})", name(hint.buffer), expression(hint.offset)));
  }
  void print(const Transpose& copy) {
    line(fmt::format("transpose<{}>({}, {}, {}, {})", copy.tile_side, name(copy.from),
                     list({copy.from_offset, copy.from_stride}), name(copy.to),
                     list({copy.to_offset, copy.to_stride, copy.rows, copy.columns})));
  }
  void print(const Allocate& local) {
    line(fmt::format("{} {}: {}[{}]", name_in(kStorageNames, local.buffer->storage), name(local.buffer),
                     name_of(local.buffer->element), list({local.length})));
  }
  void print(const Acquire& local) { line(fmt::format("acquire {}[{}]", name(local.buffer), list({local.length}))); }
  void print(const Release& local) { line("release " + name(local.buffer)); }
  void print(const OpenPool& /*pool*/) { line("open_pool"); }
  void print(const Declare& declare) {
    const Accumulator* accumulator = declare.accumulator;
    line(fmt::format("accumulator {}: {}{}<{}>{}", name(accumulator), accumulator->cascades ? "cascaded_" : "",
                     name_in(kReductionNames, accumulator->kind), text_of(accumulator->type),
                     declare.source != nullptr ? " = across_lanes(" + name(declare.source) + ")" : ""));
  }
  void print(const Accumulate& add) {
    line(fmt::format("accumulate({}, {}){}", name(add.accumulator), list(add.operands), where(add.mask)));
  }
  void print(const AddGroups& add) {
    line(fmt::format("add_groups<{}, {}>({}, {})", name_of(add.a_type), name_of(add.b_type), name(add.accumulator),
                     list({add.a, add.b})));
  }
  void print(const Merge& merge) { line(fmt::format("merge({}, {})", name(merge.into), name(merge.from))); }
  void print(const Fail& fail) {
    line(fmt::format("fail({}, {}, {})", string_literal(fail.location), string_literal(fail.cause),
                     list({fail.value, fail.limit})));
  }
  void print(const Decline& /*decline*/) { line("decline"); }
  void print(const If& branch) {
    line("if " + expression(branch.condition) + " {");
    print_indented(branch.then_body);
    if (!branch.else_body.empty()) line("} else {");
    print_indented(branch.else_body);
    line("}");
  }
  void print(const For& loop) {
    print_braced(fmt::format("for {} {}", range(loop.range), loop.step == 1 ? "" : fmt::format("by {} ", loop.step)),
                 loop.body);
  }
  void print(const CollapsedFor& nest) {
    std::vector<std::string> ranges;
    ranges.reserve(nest.ranges.size());
    for (const Range& each : nest.ranges) ranges.push_back(range(each));
    print_braced(fmt::format("for [{}) of {} ", list({nest.first, nest.stop}), fmt::join(ranges, ", ")), nest.body);
  }
  void print(const Parallel& parallel) {
    print_braced(fmt::format("parallel [{}) in [0, {}) grain {} ", list({parallel.first, parallel.stop}),
                             expression(parallel.count), expression(parallel.grain)),
                 parallel.body);
  }
  void print(const Outline& outline) { print_braced(fmt::format("outline({}) ", list(outline.results)), outline.body); }
  void print(const Yield& yield) { line(fmt::format("yield {} = {}", name(yield.result), expression(yield.value))); }
  void print(const Scope& scope) { print_braced("", scope.body); }
  void print(const Comment& comment) {
    const std::string escaped = string_literal(comment.text);
    line("# " + escaped.substr(1, escaped.size() - 2));
  }

  std::string text_;
  std::size_t depth_ = 0;
  std::unordered_map<const void*, std::string> names_;
  std::unordered_map<std::string, int> counts_;
  ir::Context constants_;
};

}  // namespace

std::string print(const Function& function) { return Printer().print(function); }

}  // namespace lanewise::vectorize
