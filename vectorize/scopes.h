#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {

/// The forms that one expression can take. A varying one's `Scalar` form is its first lane.
enum class Form : std::uint8_t { Scalar, Vector, Divider };

enum class ScopeKind : std::uint8_t {
  Function,   ///< A function, task or failure path: no code moves out of it.
  Branch,     ///< May not run, so no load moves out of it.
  Preheader,  ///< Holds what moves out of a loop that is sure to run.
  Loop,
};

/// The open blocks of the function being built, numbered by level from the outermost. A block joins its parent only
/// when it closes, so a loop-invariant value can still be added ahead of its loop.
class Scopes {
 public:
  /// While one lives, added statements come from this line of the source. A line of 0 leaves the origin as it is.
  class Origin {
   public:
    Origin(Scopes& scopes, int line) : scopes_(scopes), outer_(scopes.origin_) {
      if (line != 0) scopes.origin_ = line;
    }
    Origin(const Origin&) = delete;
    Origin& operator=(const Origin&) = delete;
    ~Origin() { scopes_.origin_ = outer_; }

   private:
    Scopes& scopes_;
    int outer_;
  };

  void open(ScopeKind kind) { scopes_.push_back({.kind = kind}); }
  Block close();

  std::size_t innermost() const { return scopes_.size() - 1; }
  void add(Stmt stmt) { add_at(innermost(), std::move(stmt)); }
  void add_at(std::size_t level, Stmt stmt);
  void add_all(Block block);
  /// `stmt`, from the present line of the source.
  Stmt located(Stmt stmt) const;
  /// Notes that later loads of this scope may rely on a check.
  void note_check() { scopes_.back().has_check = true; }
  /// The same for those of all open scopes.
  void note_check_in_all();

  /// Returns `variable`, which has a meaning from the scope at `level` inwards.
  Value declare(Value variable, std::size_t level);
  /// The deepest level of the variables in `value`.
  std::size_t level_of(Value value) const;
  /// Where to compute a value whose operands reach down to `level`: ahead of every loop that it can leave.
  std::size_t place_for(std::size_t level, bool loads) const;

  /// Null if it is not known.
  Value find(ir::Expr expr, Form form) const;
  /// For a variable of the source, which lasts as long as the innermost scope.
  void bind(ir::Expr variable, Form form, Value value);
  /// For a computed value, whose code may rest on the facts that hold here and so is forgotten with them.
  void remember(ir::Expr expr, Form form, Value value);

 private:
  struct OpenBlock {
    ScopeKind kind;
    bool has_check = false;
    Block block;
    std::array<std::unordered_map<ir::Expr, Value>, 3> values;
  };

  std::deque<OpenBlock> scopes_;
  std::vector<std::size_t> levels_;  ///< By `Node::id`.
  int origin_ = 0;
};

}  // namespace lanewise::vectorize
