// Moves a short value that has no name into its only use, and drops a value that has no use:
//
//   a = load(x, i); b = a * a; unused = a + b; store(y, i, b)    ->    a = load(x, i); store(y, i, a * a)

#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_map>

#include "vectorize/passes.h"

namespace lanewise::vectorize {
namespace {

/// A wider value keeps a line of its own. The preamble is skimmed more than read, so its lines may be longer.
constexpr int kMaxWidth = 14;
constexpr int kMaxWidthInPreamble = 40;

/// Roughly how many words it takes to write a value.
int width_of(const Node* value) {
  int width = 1 + static_cast<int>(value->sources.size() + value->constants.size()) / 2;
  if (value->op == Op::Elementwise) {
    const bool is_operator = value->scalar_op >= ir::Op::Add && value->scalar_op <= ir::Op::Ne;
    width += is_operator ? 0 : 1;
  } else if (value->type.is_vector() && value->op != Op::Variable) {
    width += value->op == Op::Broadcast ? 1 : 4;
  }
  for (const Node* operand : value->operands) width += width_of(operand);
  return width;
}

class Inliner {
 public:
  explicit Inliner(const Function& function) : uses_(function.nodes.size()) {}

  /// Walks backwards, so that a variable's uses are all counted when its `Let` is reached.
  void drop_unused(Block& block) {
    Block kept;
    for (Stmt& stmt : block | std::views::reverse) {
      if (const auto* let = stmt.as<Let>(); let != nullptr && is_unused(let->variable)) continue;
      if (const auto* yield = stmt.as<Yield>(); yield != nullptr && is_unused(yield->result)) continue;
      if (auto* outline = stmt.as<Outline>())
        std::erase_if(outline->results, [&](Value result) { return is_unused(result); });
      for (Block* inner : blocks_of(stmt)) drop_unused(*inner);
      for (Value* operand : operands_of(stmt)) for_each_node(*operand, [&](Value node) { ++uses_[node->id]; });
      kept.push_back(std::move(stmt));
    }
    std::ranges::reverse(kept);
    block = std::move(kept);
  }

  /// A value moves neither past a statement that has an effect, nor into a block or the head of a loop.
  void inline_single_uses(Block& block, int max_width) {
    Movable movable;
    for (Stmt& stmt : block) {
      if (stmt.as<Comment>() != nullptr || stmt.as<Declare>() != nullptr) continue;
      auto* let = stmt.as<Let>();
      if (stmt.as<For>() == nullptr && stmt.as<CollapsedFor>() == nullptr) {
        for (Value* operand : operands_of(stmt)) {
          const bool only_renames = let != nullptr && (*operand)->op == Op::Variable;
          substitute(*operand, movable, only_renames ? std::numeric_limits<int>::max() : max_width);
        }
      }
      if (let == nullptr) {
        movable = Movable();
      } else if (uses_[let->variable->id] == 1 && let->variable->name.empty() && !let->is_mutable &&
                 let->value->op != Op::Divider) {
        movable[let->variable] = let->value;
      }
      for (Block* inner : blocks_of(stmt)) inline_single_uses(*inner, max_width);
    }
    std::erase_if(block,
                  [&](const Stmt& stmt) { return stmt.as<Let>() != nullptr && is_unused(stmt.as<Let>()->variable); });
  }

 private:
  using Movable = std::unordered_map<Value, Value>;

  bool is_unused(const Node* variable) const { return uses_[variable->id] == 0; }

  void substitute(Value& value, const Movable& movable, int max_width) {
    for (Value& operand : value->operands) substitute(operand, movable, max_width);
    const auto found = value->op == Op::Variable ? movable.find(value) : movable.end();
    if (found == movable.end() || width_of(found->second) > max_width) return;
    uses_[value->id] = 0;
    value = found->second;
  }

  std::vector<int> uses_;  ///< By `Node::id`. A node that two trees share counts in both.
};

}  // namespace

void inline_values(Function& function) {
  Inliner inliner(function);
  inliner.drop_unused(function.body);
  inliner.drop_unused(function.preamble);
  inliner.inline_single_uses(function.preamble, kMaxWidthInPreamble);
  inliner.inline_single_uses(function.body, kMaxWidth);
}

}  // namespace lanewise::vectorize
