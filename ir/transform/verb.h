// The verbs of a schedule. A verb decides nothing: it checks that its step is legal, and carries it out.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "ir/schedule.h"
#include "ir/transform/workspace.h"

namespace lanewise::ir {

/// What a subject, or a clause's value, is.
enum class Argument : std::uint8_t {
  Loop,    ///< A loop's label.
  Buffer,  ///< A buffer's name.
  Size,    ///< A size parameter's name.
  Number,
  Word,  ///< Any name; the verb checks it.
};

struct ArgumentRule {
  std::string_view word;  ///< Empty for the subjects.
  Argument kind = Argument::Loop;
  int least = 1;  ///< How many values; a clause with 0 may be left out.
  int most = 1;
  std::int64_t low = 1;  ///< A number's range.
  std::int64_t high = kMaxSize;
};

/// What a verb makes of loops that run in order. `apply` refuses a step that names a loop beyond that.
enum class OrderRule : std::uint8_t {
  Avoids,   ///< Its loops neither run in order, nor hold an ordered loop, a scan or a `var`.
  Carries,  ///< They may hold those, whose order it leaves as it is.
  Keeps,    ///< They may also be ordered themselves, without a scan or an early end.
  Decides,  ///< The verb checks all that itself.
};

struct Verb {
  std::string_view name;
  std::string_view example;             ///< For messages.
  std::vector<ArgumentRule> arguments;  ///< The subjects first, if it has any.
  /// Rewrites `region` in place, or throws `IllegalStep`. The region is a kernel's body, or any part that holds all
  /// that the step names, and the result must not depend on which. The facts are those at its start. Null for a verb
  /// that only annotates a loop for the vectorizer.
  void (*apply)(Workspace& workspace, Block& region, const Step& step) = nullptr;
  OrderRule order = OrderRule::Avoids;
};

/// The message says why, as in "its bounds depend on i".
class IllegalStep : public Error {
 public:
  using Error::Error;
};

/// The error for a user who wrote this step.
SourceError refusal(const Step& step, const IllegalStep& cause);

std::span<const Verb* const> all_verbs();
const Verb* find_verb(std::string_view name);

/// Whether the step leaves the IR as it is, and says how one of the final loops runs.
bool is_annotation(const Step& step);

/// Throws `IllegalStep` unless the verb exists and the step has the arguments that it takes.
void check_syntax(const Step& step);

/// Carries out a step, and then gives each loop that it made or copied a label of its own.
void apply(Workspace& workspace, Block& region, const Step& step);

/// What stands for a loop that a step names. It is called under the facts outside the loop.
using StepRewrite = std::function<Block(const For&, const Location&)>;

/// The same as `loops_named`, but throws `IllegalStep` if there is none.
std::vector<const For*> require_loops(const Workspace& workspace, const Block& region, std::string_view label);

/// Replaces each loop of `region` that `label` names. Throws `IllegalStep` if there is none.
void rewrite_loop(Workspace& workspace, Block& region, std::string_view label, const StepRewrite& rewrite);

/// The same for these loops of `region`, inner ones first.
void rewrite_loops(Workspace& workspace, Block& region, const std::vector<const For*>& loops,
                   const StepRewrite& rewrite);

/// Throws `IllegalStep` unless the iterations of `loop` may store in any order.
void require_any_order(Workspace& workspace, const For& loop);

/// Throws `IllegalStep` if the body of a loop that `label` names may not be written out several times: the vectors of
/// the loop around it would then store in another order than its iterations do.
void require_copies_keep_order(Workspace& workspace, Block& region, std::string_view label);

/// Throws `IllegalStep` if there is no such size.
Expr size_named(const Workspace& workspace, std::string_view name);

}  // namespace lanewise::ir
