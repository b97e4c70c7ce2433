#include <algorithm>

#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// An element whose value is known without reading it.
struct Known {
  const Buffer* buffer;
  Expr offset;
  Expr value;
  std::optional<std::size_t> unread_store;  ///< Where in this block it was stored, if nothing has read it since.
};

class Forwarder {
 public:
  explicit Forwarder(Workspace& workspace) : workspace_(workspace), forwarded_(workspace.context) {}

  Block run(Block block, std::vector<Known> known) {
    std::vector<std::optional<Stmt>> kept;
    for (Stmt& stmt : block) {
      map_exprs(stmt, [&](Expr expr) { return forwarded_(expr); });
      if (const auto* let = stmt.as<Let>(); let != nullptr && forward(*let, known)) continue;
      if (const auto* store = stmt.as<Store>()) note(*store, known, kept);
      if (stmt.as<Break>() != nullptr) {
        for (Known& element : known) element.unread_store.reset();
      }
      for (Block* inner : blocks_of(stmt)) enter(*inner, known);
      if (known.size() > kMaxKnown) known.erase(known.begin());
      kept.emplace_back(std::move(stmt));
    }
    Block result;
    for (auto& stmt : kept) {
      if (stmt) result.push_back(std::move(*stmt));
    }
    return result;
  }

 private:
  static constexpr std::size_t kMaxKnown = 64;
  static constexpr std::uint32_t kMaxDepth = 60;

  bool may_be_same(const Known& element, const Buffer* buffer, Expr offset) {
    if (element.buffer != buffer) return false;
    const Polynomial distance = workspace_.facts.polynomial(element.offset) - workspace_.facts.polynomial(offset);
    return !distance.is_constant() || distance.is_zero();
  }

  bool forward(const Let& let, std::vector<Known>& known) {
    Expr load = load_of(let);
    if (load == nullptr) return false;
    for (const Known& element : known) {
      if (element.buffer != load->buffer || element.offset != load->operand(0) || element.value->depth > kMaxDepth)
        continue;
      const bool is_guarded = let.value != load;
      forwarded_.replace(let.variable,
                         is_guarded ? workspace_.context.make(
                                          Op::Select, {let.value->operand(0), element.value, let.value->operand(2)})
                                    : element.value);
      return true;
    }
    for (Known& element : known) {
      if (may_be_same(element, load->buffer, load->operand(0))) element.unread_store.reset();
    }
    if (let.value == load) known.push_back({load->buffer, load->operand(0), let.variable, std::nullopt});
    return false;
  }

  void note(const Store& store, std::vector<Known>& known, std::vector<std::optional<Stmt>>& kept) {
    for (const Known& element : known) {
      const bool is_overwritten = !store.adds && element.buffer == store.buffer && element.offset == store.offset;
      if (is_overwritten && element.unread_store) kept[*element.unread_store].reset();
    }
    std::erase_if(known, [&](const Known& element) { return may_be_same(element, store.buffer, store.offset); });
    if (!store.adds) known.push_back({store.buffer, store.offset, store.value, kept.size()});
  }

  void enter(Block& inner, std::vector<Known>& known) {
    if (!known.empty()) {
      const BufferSet written = buffers_written(inner);
      std::erase_if(known, [&](const Known& element) { return written.contains(element.buffer); });
      for (Known& element : known) element.unread_store.reset();
    }
    inner = run(std::move(inner), known);
  }

  Workspace& workspace_;
  Substitution forwarded_;
};

}  // namespace

Block forward_stores(Workspace& workspace, const Block& body) {
  Block result = Forwarder(workspace).run(body, {});
  return node_count(result) == node_count(body) ? result : simplify(workspace, result);
}

}  // namespace lanewise::ir
