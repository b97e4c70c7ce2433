#include "ir/scopes.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/post_order.h"
#include "ir/suggest.h"

namespace lanewise::ir {

void Scopes::bind(Expr variable, Origin origin) {
  if (is_open(nodes_[variable])) throw Error(quoted(variable->name) + " is bound again within its own scope");
  const bool is_parameter = variable->role == Role::Size || variable->role == Role::Scalar;
  nodes_[variable] = home_at(is_parameter ? 0 : innermost(), origin);
}

void Scopes::declare(const Buffer* buffer) {
  if (is_open(buffers_[buffer])) throw Error(quoted(buffer->name) + " is declared again within its own scope");
  buffers_[buffer] = home_at(buffer->kind == BufferKind::Local ? innermost() : 0, Origin::Data);
}

void Scopes::release(const Buffer* buffer) {
  require(buffer);
  if (buffer->kind != BufferKind::Local || buffers_.at(buffer).level != innermost())
    throw Error("only a 'local' of the same block can be released, and " + quoted(buffer->name) + " is none");
  buffers_.erase(buffer);
}

Origin Scopes::require(Expr expr) {
  const auto place = [&](Expr node) {
    if (node->op == Op::Variable) {
      throw Error(quoted(node->name) +
                  " is used outside its scope; a value lasts to the end of its block, and a reduction's result starts "
                  "after its loop");
    }
    Home home = home_at(0, Origin::Sizes);
    if (node->op == Op::Load) {
      require(node->buffer);
      home = buffers_.at(node->buffer);
    }
    for (Expr operand : node->operands()) {
      const Home other = nodes_[operand];
      home = home_at(std::max(home.level, other.level), std::max(home.origin, other.origin));
    }
    nodes_[node] = home;
  };
  post_order(expr, [&](Expr node) { return is_open(nodes_[node]); }, place);
  return nodes_[expr].origin;
}

void Scopes::require(const Buffer* buffer) const {
  const auto found = buffers_.find(buffer);
  if (found != buffers_.end() && is_open(found->second)) return;
  throw Error("buffer " + quoted(buffer->name) + " is used outside its scope");
}

}  // namespace lanewise::ir
