#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cpp_text.h"
#include "codegen/names.h"

namespace lanewise::codegen {

/// A value in emitted code, and the outermost open scope in which its text has a meaning.
struct Value {
  Text text;
  std::size_t level = 0;
};

/// The forms in which one expression can be emitted. A varying one's `Scalar` form is its first lane.
enum class Form : std::uint8_t { Scalar, Vector, Divider };

enum class ScopeKind : std::uint8_t {
  Function,  ///< A function, task or failure path: no code moves out of it.
  Branch,    ///< May not run, so no load moves out of it.
  Preamble,  ///< Holds what moves out of a loop that is sure to run, and has no braces of its own.
  Loop,
};

/// The open blocks of the code being written. A block joins its parent only when it closes, so a value that a loop
/// does not change can still be written ahead of that loop.
class Scopes {
 public:
  /// While one lives, added lines come from this line of the source. A line of 0 leaves the origin as it is.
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

  void open(ScopeKind kind);
  Lines close();

  std::size_t innermost() const { return scopes_.size() - 1; }
  void add(Line line) { add_at(innermost(), std::move(line)); }
  void add_at(std::size_t level, Line line);
  void add_all(Lines lines);
  /// A name that lasts as long as the scope at `level`.
  std::string name_at(std::size_t level, std::string_view wish);
  /// Notes that later loads of this scope may rely on a check.
  void note_check() { scopes_.back().has_check = true; }
  /// The same for those of all open scopes.
  void note_check_in_all() {
    for (Scope& scope : scopes_) scope.has_check = true;
  }

  /// Where to compute a value whose operands reach down to `level`: ahead of every loop that it can leave.
  std::size_t place_for(std::size_t level, bool loads) const;

  const Value* find(ir::Expr expr, Form form) const;
  /// For a variable, which lasts as long as the scope at its level.
  void bind(ir::Expr variable, Form form, Value value);
  /// For a computed value, whose code may rest on the facts that hold here and so is forgotten with them.
  void remember(ir::Expr expr, Form form, Value value);

 private:
  struct Scope {
    ScopeKind kind;
    bool has_check = false;
    Lines lines;
    std::vector<std::string> names;
    std::array<std::unordered_map<ir::Expr, Value>, 3> values;
  };

  std::deque<Scope> scopes_;
  Names names_;
  int origin_ = 0;
};

}  // namespace lanewise::codegen
