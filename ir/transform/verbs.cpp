// The list of verbs. Each that rewrites is defined in the file of its name.

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {

const Verb& specialize_verb();
const Verb& split_verb();
const Verb& reorder_verb();
const Verb& unroll_verb();
const Verb& jam_verb();
const Verb& split_sum_verb();
const Verb& collapse_verb();
const Verb& partition_verb();
const Verb& split_quotients_verb();
const Verb& distribute_verb();
const Verb& block_sums_verb();
const Verb& split_for_threads_verb();
const Verb& fuse_verb();
const Verb& stage_verb();
const Verb& carry_verb();
const Verb& tile_verb();
const Verb& lockstep_verb();
const Verb& split_scan_verb();

namespace {

template <Block (*kPass)(Workspace&, const Block&)>
void on_all(Workspace& workspace, Block& region, const Step& /*step*/) {
  region = kPass(workspace, region);
}

void hint(Workspace& workspace, Block& /*region*/, const Step& step) {
  size_named(workspace, step.subjects[0])->hint = step.number("near").value_or(0);
}

}  // namespace

std::span<const Verb* const> all_verbs() {
  constexpr int kMaxLanes = 64;
  // Never destroyed, so that a thread may still compile while the process exits.
  static const auto& verbs = *new std::vector<const Verb*>{
      new Verb{"hint", "hint n near 512", {{"", Argument::Size}, {"near", Argument::Number}}, hint},
      &specialize_verb(),

      &split_verb(),
      &reorder_verb(),
      &unroll_verb(),
      &jam_verb(),
      &split_sum_verb(),
      &collapse_verb(),
      &partition_verb(),
      &split_quotients_verb(),
      &distribute_verb(),
      &block_sums_verb(),
      &split_for_threads_verb(),
      new Verb{"hoist", "hoist", {}, on_all<hoist>},
      new Verb{"forward_stores", "forward_stores", {}, on_all<forward_stores>},
      &fuse_verb(),
      &stage_verb(),
      &carry_verb(),
      &tile_verb(),
      &lockstep_verb(),
      &split_scan_verb(),

      // These say how the final loops run. heuristics/follow.cpp follows them.
      new Verb{"vectorize",
               "vectorize j lanes 8 unroll 2",
               {{""}, {"lanes", Argument::Number, 0, 1, 2, kMaxLanes}, {"unroll", Argument::Number, 0, 1, 1, 8}}},
      new Verb{"scalar", "scalar j", {{"", Argument::Loop, 1, 200}, {"rule", Argument::Word, 0}}},
      new Verb{"transpose", "transpose i", {{""}}},
      new Verb{"parallel",
               "parallel i depth 2 grain 100",
               {{""}, {"depth", Argument::Number, 0, 1, 1, 64}, {"grain", Argument::Number, 0}}},
      new Verb{"serial", "serial i", {{"", Argument::Loop, 1, 200}}},
      new Verb{"prefetch",
               "prefetch x at j ahead 256",
               {{"", Argument::Buffer},
                {"at"},
                {"ahead", Argument::Number, 0, 1, 1, 1 << 20},
                {"iterations", Argument::Number, 0, 1, 1, 1 << 10},
                {"during", Argument::Loop, 0},
                {"passes", Argument::Number, 0, 1, 1, 64}}},
  };
  return verbs;
}

}  // namespace lanewise::ir
