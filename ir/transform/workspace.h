#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ir/analysis/access.h"
#include "ir/analysis/facts.h"
#include "ir/analysis/independence.h"
#include "ir/analysis/order.h"
#include "ir/analysis/trips.h"
#include "ir/kernel.h"
#include "ir/transform/labels.h"

namespace lanewise::ir {

struct Workspace;
/// From a kernel's body to one with the same meaning. It leaves the workspace's facts as it found them.
using Pass = Block (*)(Workspace&, const Block&);

struct PassOptions {
  AccessRules rules;
  bool trust_bounds = false;
  bool deterministic = false;
  bool contract = false;
  bool assume_usual_sizes = true;
  bool uses_ranges = true;  ///< Whether `simplify` does more than fold constants.
};

/// What the passes over one kernel share.
struct Workspace {
  struct Note {
    int line;
    std::string text;
  };

  Workspace(Context& kernel_context, PassOptions pass_options)
      : context(kernel_context),
        options(pass_options),
        algebra(context),
        assumptions(options.assume_usual_sizes, options.contract),
        facts(algebra, assumptions) {}

  void remark(const Location& location, std::string text) { notes.push_back({location.line, std::move(text)}); }

  /// Whether it matters in which order the iterations of `loop` store.
  bool must_keep_order(const For& loop) {
    if (runs_in_order(loop)) return true;
    return options.deterministic ? !contended_buffers(facts, loop, true).empty()
                                 : carried_window(facts, loop) != nullptr;
  }

  Context& context;
  PassOptions options;
  Algebra algebra;
  Assumptions assumptions;
  Facts facts;
  Labels labels;
  std::vector<Param> params;
  std::vector<Note> notes;  ///< For `explain` alone.
};

/// Brings a source's body into the form that the other passes take and keep:
///  - Every failure is a `Check`, so no expression can fail.
///  - Values are expression DAGs. A `Let` remains only to hold a load of a buffer that the kernel writes, to cut a
///    very deep expression, to hold a loop bound that is read from memory, or to evaluate just once what may differ in
///    a NaN's bits or a zero's sign.
///  - `Op::If` only guards a load, and gives 0 otherwise. No `If` statement has a result.
Block normalize(Workspace& workspace, const Block& body);
/// The way back, for IR that is printed or interpreted: a division or `randint` that is computed ahead of its check or
/// its `if` would fail there, so it is made lazy. No other pass can follow.
Block guard_speculation(Workspace& workspace, const Block& body);

/// Folds constants, simplifies indices and conditions by their ranges, and drops what is proved or unused. It works
/// under the workspace's present facts, so that other passes can use it on a part.
Block simplify(Workspace& workspace, const Block& body);
/// Gives a load the value that was just stored or loaded there, and drops a store that is overwritten unread.
Block forward_stores(Workspace& workspace, const Block& body);
/// Moves checks and loads that a loop does not change out of it.
Block hoist(Workspace& workspace, const Block& body);

/// Shrinks locals that only one loop touches to the elements of one iteration.
Block shrink_locals(Workspace& workspace, const Block& body);
/// Computes a local in the memory of one that dies in the same statement, if each element is read before it is written.
Block overwrite_locals(Workspace& workspace, const Block& body);
/// Declares large locals at their first use and releases them after their last, if that saves memory. Only
/// `guard_speculation` can follow, since no other pass knows `Release`.
Block release_locals(Workspace& workspace, const Block& body);

}  // namespace lanewise::ir
