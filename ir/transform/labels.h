// A loop's label is its identity in a schedule. It is kept by the loop's variable, and so outlives every rewrite.
//
//   j               the source's loop over j
//   j.1, j.2        several loops over j, or the copies that a step made of one; `j` still names them all
//   j.block         a loop that a step derived from j
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

inline const std::string& label_of(const For& loop) { return loop.variable->label; }

/// Whether `reference` names the loop with this label.
bool names(std::string_view reference, std::string_view label);

/// The loop of a block that has this very label, or else those that it names, in order.
std::vector<const For*> loops_named(const Block& block, std::string_view reference);

/// Hands out labels that no other loop of the kernel has had.
class Labels {
 public:
  /// Labels the loops of a kernel that was just normalized.
  void start(const Block& body);

  /// Whether some loop has had this label, though it may be gone.
  bool has_had(const std::string& label) const { return taken_.contains(label); }

  /// A variable for a new loop that comes from `origin`: with "block", it is named `j_block` and labelled `j.block`.
  Expr derive(Context& context, Expr origin, std::string_view role);

  /// Labels the loops that have no label after their variables, and numbers those that share one.
  void settle(Context& context, Block& block);

  /// A rejected trial gives back what it took since `mark()`, so that labels depend on the accepted steps alone.
  std::size_t mark() const { return order_.size(); }
  std::vector<std::string> give_back(std::size_t mark);
  void take_again(const std::vector<std::string>& labels);

 private:
  std::string take(const std::string& requested);

  std::unordered_set<std::string> taken_;
  std::vector<std::string> order_;
};

}  // namespace lanewise::ir
