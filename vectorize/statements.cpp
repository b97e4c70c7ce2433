// Blocks, bindings and branches. A branch whose condition varies becomes a mask:
//
//   if x[i] > 0.0 { y[i] = 1.0 }    ->    active = load(x, i) > broadcast(0.0)
//                                         if any(active) { store(y, i, broadcast(1.0)) where active }

#include "ir/typing.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

/// Whether a side only updates variables, by a few operations. It can then run even if no lane takes it.
bool is_cheaper_than_a_branch(const ir::Block& side) {
  constexpr int kMaxCost = 24;
  const bool only_updates = std::ranges::all_of(side, [](const ir::Stmt& stmt) {
    return stmt.as<ir::Let>() != nullptr ||
           (stmt.as<ir::Store>() != nullptr && stmt.as<ir::Store>()->buffer->is_variable);
  });
  if (!only_updates) return false;
  int cost = 0;
  for_each_node(side, [&](ir::Expr node) {
    const bool is_safe = node->op == ir::Op::Load ? node->buffer->is_variable : !ir::can_fail(node);
    cost += is_safe ? info(node->op).cost : kMaxCost + 1;
  });
  return cost <= kMaxCost;
}

}  // namespace

Block Vectorizer::in_scope(ScopeKind kind, const std::function<void()>& fill) {
  scopes_.open(kind);
  fill();
  return scopes_.close();
}

void Vectorizer::lower_block(const ir::Block& block) {
  const bool can_interleave =
      lanes_ != nullptr && lanes_->group.is_whole() && lanes_->mask == nullptr && target_.prices.rules.shuffles;
  const auto groups = can_interleave ? find_store_groups(lanes_->shapes, block) : ir::StoreGroups{};
  for (const ir::Stmt& stmt : block) {
    const Scopes::Origin origin(scopes_, stmt.location.line);
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && groups.contains(store->buffer)) {
      if (const ir::StoreGroup& group = groups.at(store->buffer); store == group.last)
        lower_interleaved(group.stores, stmt.location);
      continue;
    }
    if (lanes_ == nullptr && plan_.functions.contains(&stmt)) {
      outline(stmt);
    } else {
      lower_statement(stmt);
    }
    // Under a mask, a check says nothing of the other lanes.
    if (lanes_ == nullptr || lanes_->mask == nullptr) facts_.learn(stmt);
  }
}

void Vectorizer::lower_statement(const ir::Stmt& stmt) {
  std::visit([&](const auto& node) { lower(node, stmt.location); }, stmt.node);
}

/// Only the results of a `Fold` come back out of the function.
void Vectorizer::outline(const ir::Stmt& stmt) {
  const std::vector<ir::Expr> bound = variables_bound_by(stmt);
  std::vector<Value> results;
  Block body = in_scope(ScopeKind::Function, [&] {
    lower_statement(stmt);
    for (ir::Expr variable : bound)
      scopes_.add({Yield{results.emplace_back(make_.variable(variable->name, {variable->type})), scalar(variable)}});
  });
  for (std::size_t position = 0; position < bound.size(); ++position)
    scopes_.bind(bound[position], Form::Scalar, scopes_.declare(results[position], scopes_.innermost()));
  scopes_.add({Outline{std::move(results), std::move(body)}});
}

void Vectorizer::lower(const ir::Let& let, const ir::Location& /*location*/) {
  const Form form = form_of(let.variable);
  // A load of a buffer that changes is neither moved nor shared.
  Value computed = load_of(let) != nullptr ? load(let.value, form) : value(let.value, form);
  const bool reads_variable = let.value->op == ir::Op::Load && let.value->buffer->is_variable;
  scopes_.bind(
      let.variable, form,
      define(reads_variable && let.variable->name.empty() ? let.value->buffer->name + "_now" : let.variable->name,
             computed));
}

void Vectorizer::lower(const ir::If& branch, const ir::Location& /*location*/) {
  Value condition = natural(branch.condition);
  if (varies(branch.condition)) {
    lower_masked_side(branch.then_body, condition);
    lower_masked_side(branch.else_body, make_.apply(ir::Op::Not, {condition}));
    return;
  }
  const auto side = [&](const ir::Block& body, bool truth) {
    const ir::Facts::Scope scope(facts_, branch.condition, truth);
    scopes_.open(ScopeKind::Branch);
    lower_block(body);
    if (lanes_ != nullptr) lanes_->narrower.forget();
    return scopes_.close();
  };
  scopes_.add({If{condition, side(branch.then_body, true),
                  branch.else_body.empty() ? Block{} : side(branch.else_body, false)}});
}

void Vectorizer::lower_masked_side(const ir::Block& body, Value condition) {
  if (body.empty()) return;
  Value mask = define("active", and_active(condition));
  Value outer_mask = std::exchange(lanes_->mask, mask);
  Block side = in_scope(ScopeKind::Branch, [&] { lower_block(body); });
  if (is_cheaper_than_a_branch(body)) {
    scopes_.add_all(std::move(side));
  } else {
    scopes_.add({If{make_.query(Op::Any, mask), std::move(side)}});
  }
  lanes_->mask = outer_mask;
}

}  // namespace lanewise::vectorize
