#include "ir/analysis/independence.h"

#include <algorithm>

#include "ir/analysis/collisions.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/order.h"
#include "ir/kernel.h"

namespace lanewise::ir {
namespace {

/// Tests that every offset is `stride * variable + shared + inner`, for one stride and one shared part, where the
/// iterations own either rows of `stride` elements or, with a stride of 1, columns. It takes linear time, and
/// settles the usual loop before `find_collisions` has to compare pairs.
class Separation {
 public:
  Separation(Facts& facts, const For& loop, const BufferSet& buffers)
      : facts_(facts), loop_(loop), buffers_(buffers), changes_(Dependence::on_loop(loop)) {
    const Facts::Scope scope(facts, loop);
    visit(loop.body);
  }

  bool holds() const { return by_rows_ || by_columns_; }

 private:
  void visit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const auto element = element_of(stmt); element && buffers_.contains(element->buffer))
        examine(element->offset);
      if (const auto* inner = stmt.as<For>()) {
        const Facts::Scope scope(facts_, *inner);
        visit(inner->body);
        continue;
      }
      for (const Block* inner : blocks_of(stmt)) visit(*inner);
    }
  }

  void examine(Expr offset) {
    const auto changes = [&](Expr atom) { return changes_(atom); };
    const auto [stride, rest] = facts_.polynomial(offset).split(loop_.variable);
    if (!stride_) {
      stride_ = stride;
      shared_ = rest.partition(changes).second;
      if (const std::int64_t low = facts_.range(rest - shared_).low; low != kLowest) shared_ = shared_ + low;
    }
    if (stride != *stride_ || !stride.partition(changes).first.is_zero() ||
        !facts_.is_exact(facts_.polynomial(offset))) {
      by_rows_ = by_columns_ = false;
      return;
    }
    const Polynomial inner = rest - shared_;
    const Polynomial width = facts_.range(stride).high < 0 ? -stride : stride;
    const auto is_in_row = [&](const Polynomial& position) {
      return facts_.proves_nonnegative(position) && facts_.proves_nonnegative(width - 1 - position);
    };
    by_rows_ = by_rows_ && (is_in_row(inner) || is_in_row(within_plane(inner, width)));
    if (!row_length_ && !inner.is_constant()) row_length_ = inner.split(inner.terms()[0].atoms().back()).first;
    by_columns_ = by_columns_ && stride == Polynomial(1) && row_length_ &&
                  row_length_->partition(changes).first.is_zero() && inner.divide(*row_length_).second.is_zero() &&
                  fits_in_a_row(*row_length_);
  }

  /// Without the steps over all the loop's rows, as in a layout whose dimensions are in another order than the loops.
  Polynomial within_plane(const Polynomial& inner, const Polynomial& width) {
    const auto rows = as_integer(loop_.end);
    const bool is_known = as_integer(loop_.begin) == 0 && rows > 0 && width.is_constant() && width.constant() > 0;
    return is_known && *rows <= kMaxSize / width.constant() ? inner.divide(width * *rows).second : inner;
  }

  bool fits_in_a_row(const Polynomial& length) {
    const Polynomial& begin = facts_.polynomial(loop_.begin);
    const Polynomial& end = facts_.polynomial(loop_.end);
    return facts_.is_exact(begin) && facts_.is_exact(end) && facts_.proves_nonnegative(length - end + begin);
  }

  Facts& facts_;
  const For& loop_;
  const BufferSet& buffers_;
  Dependence changes_;
  std::optional<Polynomial> stride_;
  std::optional<Polynomial> row_length_;
  Polynomial shared_;
  bool by_rows_ = true;
  bool by_columns_ = true;
};

}  // namespace

bool touches_apart(Facts& facts, const For& loop, const BufferSet& buffers) {
  return Separation(facts, loop, buffers).holds() || !find_collisions(facts, loop, buffers).are_possible;
}

const Buffer* carried_window(Facts& facts, const For& loop) {
  BufferSet settled;
  const Buffer* carried = nullptr;
  any_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>(); local != nullptr && local->buffer->is_window)
      settled.insert(local->buffer);
    const auto* store = stmt.as<Store>();
    if (store == nullptr || !store->buffer->is_window || !settled.insert(store->buffer).second) return false;
    if (buffers_read(loop.body).contains(store->buffer) && !touches_apart(facts, loop, {store->buffer}))
      carried = store->buffer;
    return carried != nullptr;
  });
  return carried;
}

std::vector<const Buffer*> contended_buffers(Facts& facts, const For& loop, bool stores_too) {
  BufferSet settled;
  std::vector<const Buffer*> contended;
  if (const Buffer* window = carried_window(facts, loop)) {
    settled.insert(window);
    contended.push_back(window);
  }
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>()) settled.insert(local->buffer);
    const auto* store = stmt.as<Store>();
    if (store == nullptr || !(store->adds || stores_too) || !settled.insert(store->buffer).second) return;
    if (!touches_apart(facts, loop, {store->buffer})) contended.push_back(store->buffer);
  });
  return contended;
}

Expr condition_for_independence(Facts& facts, const For& loop, bool stores_too) {
  constexpr int kMaxRemedies = 8;
  Expr condition = facts.context().boolean(true);
  for (int remedies = 0; remedies <= kMaxRemedies; ++remedies) {
    const Facts::Scope scope(facts, condition, true);
    const std::vector<const Buffer*> contended = contended_buffers(facts, loop, stores_too);
    if (contended.empty()) return condition;
    Expr remedy = find_collisions(facts, loop, {contended[0]}).remedy;
    if (remedy == nullptr) break;
    condition = facts.algebra().both(condition, remedy);
  }
  return nullptr;
}

bool feeds_outer_fold(const Block& block) {
  std::unordered_set<Expr> own;
  bool feeds = false;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* fold = stmt.as<Fold>()) {
      for (const Reduction& reduction : fold->reductions) own.insert(reduction.results[0]);
    }
    if (const auto* accumulate = stmt.as<Accumulate>()) feeds = feeds || !own.contains(accumulate->target);
  });
  return feeds;
}

bool is_repeatable(const For& loop) {
  const BufferSet read = buffers_read(loop.body);
  BufferSet own;
  bool repeatable = !feeds_outer_fold(loop.body) && !runs_in_order(loop);
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>()) own.insert(local->buffer);
    const auto* store = stmt.as<Store>();
    if (store != nullptr && !own.contains(store->buffer) && (store->adds || read.contains(store->buffer)))
      repeatable = false;
  });
  return repeatable;
}

}  // namespace lanewise::ir
