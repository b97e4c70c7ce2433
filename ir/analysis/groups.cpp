#include "ir/analysis/groups.h"

#include <unordered_map>

namespace lanewise::ir {
namespace {

bool can_be_grouped(Type a, Type b, Type sum) {
  if (sum == Type::F32) return a == Type::BF16 && b == a;
  const auto is_byte = [](Type type) { return is_integer(type) && size_of(type) == 1; };
  return sum == Type::I32 && ((is_byte(a) && is_byte(b)) || (a == Type::I16 && b == a));
}

}  // namespace

std::vector<NarrowProduct> narrow_products(const For& loop) {
  std::unordered_map<Expr, Expr> loads;
  const auto load_in = [&](Expr factor) -> Expr {
    if (factor->op != Op::Cast) return nullptr;
    Expr narrow = factor->operand(0);
    if (const auto named = loads.find(narrow); named != loads.end()) narrow = named->second;
    return narrow->op == Op::Load && is_index_like(narrow->operand(0)) ? narrow : nullptr;
  };
  std::vector<NarrowProduct> products;
  for (const Stmt& stmt : loop.body) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && let->value->op == Op::Load) {
      loads[let->variable] = let->value;
      continue;
    }
    const auto* accumulate = stmt.as<Accumulate>();
    if (accumulate == nullptr || accumulate->operands.size() != 1 || accumulate->operands[0]->op != Op::Mul) return {};
    Expr term = accumulate->operands[0];
    const NarrowProduct product{accumulate->target, load_in(term->operand(0)), load_in(term->operand(1))};
    if (product.a == nullptr || product.b == nullptr || !can_be_grouped(product.a->type, product.b->type, term->type))
      return {};
    if (!products.empty() && products[0].group_size() != product.group_size()) return {};
    products.push_back(product);
  }
  return products;
}

std::vector<NarrowProduct> products_of_group(const For& loop) {
  const auto length = as_integer(loop.end);
  if (as_integer(loop.begin) != 0 || (length != 2 && length != 4)) return {};
  std::vector<NarrowProduct> products = narrow_products(loop);
  return !products.empty() && products[0].group_size() == length ? products : std::vector<NarrowProduct>{};
}

}  // namespace lanewise::ir
