// Tells the forms of `stage` apart by their clauses.

#include "ir/transform/stage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "ir/suggest.h"
#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

struct Form {
  std::string_view example;
  std::size_t most_subjects;
  std::vector<std::string_view> required;
  std::vector<std::string_view> optional;
  std::vector<std::string_view> per;  ///< The words that may follow `per`.
  void (*apply)(Workspace&, Block&, const Step&);

  bool fits(const Step& step) const {
    const auto has = [&](std::string_view word) { return !step.values(word).empty(); };
    const auto is_taken = [&](const Clause& clause) {
      return std::ranges::count(required, clause.word) + std::ranges::count(optional, clause.word) > 0;
    };
    return step.subjects.size() <= most_subjects && step.subjects.empty() == (most_subjects == 0) &&
           std::ranges::all_of(required, has) && std::ranges::all_of(step.clauses, is_taken) &&
           (per.empty() || std::ranges::count(per, step.values("per")[0]) > 0);
  }
};

/// Whether a statement of the block that declares `local` both touches it and involves order.
bool meets_order(const Block& block, const Buffer* local) {
  bool is_declared = false;
  for (const Stmt& stmt : block) {
    if (is_declared && involves_order(stmt) && touches(stmt, local)) return true;
    is_declared = is_declared || (stmt.as<Local>() != nullptr && stmt.as<Local>()->buffer == local);
    for (const Block* inner : blocks_of(stmt)) {
      if (!is_declared && meets_order(*inner, local)) return true;
    }
  }
  return false;
}

constexpr int kMostBuffers = 8;
constexpr int kMaxNesting = 200;

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  const auto forms = std::to_array<Form>({
      {"stage t at i window 3", 1, {"at"}, {"window"}, {}, stage_local_at},
      {"stage t per read", 1, {"per"}, {}, {"read"}, stage_local_per_read},
      {"stage t over j, i", 1, {"over"}, {}, {}, stage_local_over},
      {"stage b at i over k, j", kMostBuffers, {"at", "over"}, {"align", "only"}, {}, stage_copy},
      {"stage b before i over k, j", kMostBuffers, {"before", "over"}, {"align", "only"}, {}, stage_copy},
      {"stage values_in j before i over j", 0, {"values_in", "before", "over"}, {"cost"}, {}, stage_values_over},
      {"stage values_in j before i per sum",
       0,
       {"values_in", "before", "per"},
       {"cost"},
       {"sum", "difference"},
       stage_values_per_diagonal},
      {"stage values_in j before i per row", 0, {"values_in", "before", "per"}, {}, {"row"}, stage_values_per_row},
      {"stage values_in j.2 from j.1", 0, {"values_in", "from"}, {}, {}, stage_values_from},
  });
  const auto form = std::ranges::find_if(forms, [&](const Form& each) { return each.fits(step); });
  if (form != forms.end()) return form->apply(workspace, region, step);
  std::vector<std::string_view> examples(forms.size());
  std::ranges::transform(forms, examples.begin(), &Form::example);
  throw IllegalStep(fmt::format("write this step as one of '{}'", fmt::join(examples, "', '")));
}

}  // namespace

const Buffer* local_named(const Block& region, std::string_view name) {
  Buffers found;
  std::vector<std::string_view> known;
  for_each_stmt(region, [&](const Stmt& stmt) {
    const auto* local = stmt.as<Local>();
    if (local == nullptr) return;
    known.emplace_back(local->buffer->name);
    if (schedule_name(local->buffer->name) == name) found.push_back(local->buffer);
  });
  if (found.empty()) throw IllegalStep("there is no local " + quoted(name) + " that is read" + suggest(name, known));
  if (found.size() > 1) throw IllegalStep("several locals are named " + quoted(name));
  if (found[0]->is_variable) throw IllegalStep(quoted(name) + " is a 'var'");
  if (meets_order(region, found[0])) throw IllegalStep(quoted(name) + " is used beside a loop that runs in order");
  if (found[0]->is_window) throw IllegalStep(quoted(name) + " is a sliding window already");
  return found[0];
}

const For& loop_named(const Workspace& workspace, const Block& region, std::string_view label) {
  const std::vector<const For*> loops = require_loops(workspace, region, label);
  if (loops.size() == 1) return *loops[0];
  throw IllegalStep(fmt::format("{} names several loops; choose one, such as {}", label, label_of(*loops.back())));
}

void retire_locals(Workspace& workspace, Block& region, const BufferSet& locals) {
  const std::function<void(Block&)> visit = [&](Block& block) {
    drop_declarations(workspace.facts, block, locals);
    for (Stmt& stmt : block) {
      for (Block* inner : blocks_of(stmt)) visit(*inner);
    }
  };
  visit(region);
  region = simplify(workspace, region);
}

const Verb& stage_verb() {
  static const auto& verb = *new Verb{"stage",
                                      "stage b at i over k, j",
                                      {{"", Argument::Buffer, 0, kMostBuffers},
                                       {"values_in", Argument::Loop, 0},
                                       {"from", Argument::Loop, 0},
                                       {"at", Argument::Loop, 0},
                                       {"before", Argument::Loop, 0},
                                       {"over", Argument::Loop, 0, kMaxNesting},
                                       {"per", Argument::Word, 0},
                                       {"only", Argument::Word, 0},
                                       {"cost", Argument::Number, 0},
                                       {"window", Argument::Number, 0, 1, 1, 1 << 10},
                                       {"align", Argument::Number, 0, 1, 1, 1 << 10}},
                                      carry_out};
  return verb;
}

}  // namespace lanewise::ir
