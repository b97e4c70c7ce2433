#include "ir/scopes.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/post_order.h"
#include "ir/suggest.h"

namespace lanewise::ir {

template <class Key>
bool Scopes::in_scope(const std::unordered_map<Key, Home>& homes, Key key) const {
  const auto found = homes.find(key);
  if (found == homes.end()) return false;
  const Home& home = found->second;
  return home.level < serials_.size() && serials_[home.level] == home.serial;
}

void Scopes::bind(Expr variable, Origin origin) {
  if (in_scope(nodes_, variable)) throw Error(quoted(variable->name) + " is bound again within its own scope");
  const bool is_parameter = variable->role == Role::Size || variable->role == Role::Scalar;
  nodes_[variable] = home_at(is_parameter ? 0 : serials_.size() - 1, origin);
}

void Scopes::declare(const Buffer* buffer) {
  if (in_scope(buffers_, buffer)) throw Error(quoted(buffer->name) + " is declared again within its own scope");
  buffers_[buffer] = home_at(buffer->kind == BufferKind::Local ? serials_.size() - 1 : 0, Origin::Data);
}

Origin Scopes::require(Expr expr) {
  const auto place = [&](Expr node) {
    if (node->op == Op::Variable) {
      throw Error(quoted(node->name) +
                  " is used outside its scope; a value lasts to the end of its block, and a reduction's result starts "
                  "after its loop");
    }
    Home home;
    if (node->op == Op::Load) {
      require(node->buffer);
      home = buffers_.at(node->buffer);
    }
    for (Expr operand : node->operands()) {
      const Home& other = nodes_.at(operand);
      home = home_at(std::max(home.level, other.level), std::max(home.origin, other.origin));
    }
    nodes_[node] = home;
  };
  post_order(expr, [&](Expr node) { return in_scope(nodes_, node); }, place);
  return nodes_.at(expr).origin;
}

void Scopes::require(const Buffer* buffer) const {
  if (!in_scope(buffers_, buffer)) throw Error("buffer " + quoted(buffer->name) + " is used outside its scope");
}

}  // namespace lanewise::ir
