#pragma once

#include <vector>

#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {

/// An innermost loop within an outer one. Its bounds, and those of the loops between, are known at entry.
struct InnerLoop {
  For& loop;
  const Location& location;
  const std::vector<For>& between;  ///< Outermost first, without their bodies.
  bool after_check;                 ///< Whether a check between the outer loop and this one may guard a load.
};

/// Visits the innermost loops that every iteration of `outer` reaches, each under the facts outside it.
void for_each_inner_loop(Facts& facts, For& outer, const std::function<void(const InnerLoop&)>& visit);

/// Lets an inner loop read from tables, and gives what declares and fills them, if there are any.
using Tabulation = std::function<Block(const For& outer, const InnerLoop&)>;
/// Carries out `stage values_in INNER before OUTER`.
void stage_in_tables(Workspace& workspace, Block& region, const Step& step, const Tabulation& tabulation);

/// Moves the costly parts of an innermost loop's body into tables that are filled once, ahead of an outer loop.
class TableMaker {
 public:
  /// The tables are indexed by `dimensions`, which end with the innermost loop and whose bounds hold sizes only.
  /// The facts are those inside the innermost loop.
  TableMaker(Workspace& workspace, const For& outer, const For& innermost, std::vector<For> dimensions,
             double least_cost);

  /// The body, reading from tables.
  Block rewrite(const Block& body, bool after_check);
  bool is_worthwhile() const { return fill_.size() > steady_loads_.size(); }

  /// Declares the tables, and fills them if `condition` holds.
  Block filling(Expr condition, const Location& location) const;

 private:
  Expr replace(Expr expr);
  Expr replace_terms(Expr sum);
  bool can_move(Expr expr);
  void note_if_steady(const Let& let);
  bool is_worth_a_table(Expr expr);
  Expr read_table(Expr expr);

  Workspace& workspace_;
  Context& context_;
  std::vector<For> dimensions_;
  /// The variables and buffers that `outer` changes, other than the dimensions.
  Dependence excluded_;
  BufferSet written_;
  /// The `Let`s of loads that the filling can make too.
  std::unordered_map<Expr, Expr> steady_loads_;
  Dependence innermost_;
  Speculation speculation_;
  LaneShapes shapes_;
  int lanes_;
  double least_cost_;
  Expr position_;
  std::vector<Expr> extents_;
  bool after_check_ = false;
  Location location_;
  std::vector<const Buffer*> tables_;
  Block fill_;
  Block reads_;
  std::unordered_map<Expr, Expr> replaced_;
};

/// Whether tables over these ranges are small enough, by an assumption if need be.
bool can_tabulate(Workspace& workspace, const std::vector<For>& dimensions);
/// Makes that assumption, for a table that is used.
void assume_table_is_small(Workspace& workspace, Expr extent);

}  // namespace lanewise::ir
