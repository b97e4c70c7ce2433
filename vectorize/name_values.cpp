// Names a variable for what it is used as, or else for what it computes:
//
//   _ = n >> 3; _ = load(x, i); _ = gather(table, 0, _)    ->    n_div_8, x_value, table_value

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "vectorize/passes.h"

namespace lanewise::vectorize {
namespace {

/// A longer name that is made from the operands' names gives way to a noun.
constexpr std::size_t kMaxLength = 20;

struct Words {
  ir::Op op;
  std::string_view noun;
  std::string_view between;  ///< As in `a_plus_b`.
};

constexpr auto kWords = std::to_array<Words>({
    {ir::Op::Add, "sum", "plus"},
    {ir::Op::Sub, "difference", "minus"},
    {ir::Op::Mul, "product", "times"},
    {ir::Op::Div, "ratio", "over"},
    {ir::Op::Neg, "negated"},
    {ir::Op::FloorDiv, "quotient", "div"},
    {ir::Op::TruncDiv, "quotient", "div"},
    {ir::Op::FloorMod, "remainder", "mod"},
    {ir::Op::TruncRem, "remainder", "mod"},
    {ir::Op::And, "both", "and"},
    {ir::Op::Or, "either", "or"},
    {ir::Op::Xor, "toggled", "xor"},
    {ir::Op::Not, "inverted"},
    {ir::Op::Shl, "shifted", "shl"},
    {ir::Op::Shr, "shifted", "shr"},
    {ir::Op::Lt, "is_less", "below"},
    {ir::Op::Le, "is_at_most", "at_most"},
    {ir::Op::Gt, "is_greater", "above"},
    {ir::Op::Ge, "is_at_least", "at_least"},
    {ir::Op::Eq, "is_equal", "is"},
    {ir::Op::Ne, "differs", "is_not"},
    {ir::Op::Min, "least"},
    {ir::Op::Max, "greatest"},
    {ir::Op::Select, "chosen"},
});

/// One word for an operand that is a variable, a load or a small whole number; or nothing.
std::string word_for(const Node* value) {
  if (value->op == Op::Variable) return value->name;
  if (is_load(value->op)) return value->buffer->name;
  if (value->op == Op::Broadcast || value->op == Op::Ramp || value->scalar_op == ir::Op::Cast)
    return word_for(value->operands[0]);
  constexpr ir::Bits kSmall = 100'000;
  const bool is_small = is_scalar_constant(value) && is_integer(value->type.element) && value->constants[0] < kSmall;
  return is_small ? std::to_string(value->constants[0]) : "";
}

/// The words as one name, or `otherwise` if one is missing or they make no good name.
std::string joined(std::initializer_list<std::string_view> words, std::string otherwise) {
  std::string name = fmt::format("{}", fmt::join(words, "_"));
  const bool is_good = std::ranges::none_of(words, &std::string_view::empty) && name.size() <= kMaxLength &&
                       (name[0] < '0' || name[0] > '9');
  return is_good ? std::move(name) : std::move(otherwise);
}

std::string describe(const Node* value);

std::string describe_operation(const Node* value) {
  const ir::Op op = value->scalar_op;
  const Node* first = value->operands[0];
  const std::string subject = word_for(first);
  if (op == ir::Op::Cast || op == ir::Op::Bitcast) {
    if (subject.empty() && first->op != Op::Constant) return describe(first);
    return joined({subject, name_of(value->type.element)}, fmt::format("as_{}", name_of(value->type.element)));
  }
  if (op == ir::Op::Select && is_load(value->operands[1]->op)) return describe(value->operands[1]);
  const auto words = std::ranges::find(kWords, op, &Words::op);
  if (words == kWords.end()) return joined({info(op).name, subject}, fmt::format("{}_result", info(op).name));
  const std::string other = word_for(value->operands.back());
  if (op == ir::Op::Min || op == ir::Op::Max) return joined({info(op).name, subject, other}, std::string(words->noun));
  const bool masks_bits = op == ir::Op::And && value->type.element != ir::Type::Bool;
  if (masks_bits) return joined({subject, "bits"}, "masked_bits");
  return joined({subject, words->between, other}, std::string(words->noun));
}

std::string describe(const Node* value) {
  if (is_load(value->op)) return value->buffer->name + "_value";
  switch (value->op) {
    case Op::Elementwise:
    case Op::DivideBy: return describe_operation(value);
    case Op::Variable: return value->name;
    case Op::Constant: return "pattern";
    case Op::UnfusedAdd: return "sum";
    case Op::ShiftRight:
      return joined({word_for(value->operands[0]), "div", std::to_string(ir::Bits{1} << value->immediate)}, "quotient");
    case Op::Divider: return joined({"by", word_for(value->operands[0])}, "divider");
    case Op::Guarded: return describe(value->operands[1]);
    case Op::Ramp: return joined({word_for(value), "lanes"}, "ramp");
    case Op::Broadcast:
    case Op::Shuffle: return describe(value->operands[0]);
    case Op::Result: return "result";
    default: return "lane";
  }
}

void name_if_unnamed(Value value, std::string_view owner, std::string_view role) {
  if (value != nullptr && value->op == Op::Variable && value->name.empty())
    value->name = fmt::format("{}_{}", owner, role);
}

void name_address(const Buffer* buffer, Value offset, Value spacing) {
  name_if_unnamed(offset, buffer->name, "offset");
  if (spacing != nullptr) name_if_unnamed(spacing, buffer->name, spacing->type.is_vector() ? "offsets" : "stride");
}

void name_by_use(Block& block) {
  for (Stmt& stmt : block) {
    if (const auto* loop = stmt.as<For>()) {
      name_if_unnamed(loop->range.begin, loop->source->variable->name, "begin");
      name_if_unnamed(loop->range.end, loop->source->variable->name, "end");
    }
    if (const auto* parallel = stmt.as<Parallel>()) name_if_unnamed(parallel->grain, "task", "grain");
    if (const auto* store = stmt.as<Store>()) name_address(store->buffer, store->offset, store->spacing);
    for (Value* operand : operands_of(stmt)) {
      for_each_node(*operand, [](Value node) {
        if (!is_load(node->op)) return;
        const std::size_t start = node->op == Op::LoadWindow ? 1 : 0;
        name_address(node->buffer, node->operands[start],
                     node->op <= Op::LoadGroups ? nullptr : node->operands[start + 1]);
      });
    }
    for (Block* inner : blocks_of(stmt)) name_by_use(*inner);
  }
}

void name_by_value(Block& block) {
  for (Stmt& stmt : block) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && let->variable->name.empty())
      let->variable->name = describe(let->value);
    for (Block* inner : blocks_of(stmt)) name_by_value(*inner);
  }
}

}  // namespace

void name_values(Function& function) {
  name_by_use(function.body);
  name_by_value(function.preamble);
  name_by_value(function.body);
}

}  // namespace lanewise::vectorize
