#pragma once

#include <gtest/gtest.h>

#include "tests/differential/trial.h"

namespace lanewise::testing {

/// Holds each pass and the machine code against the interpreter, for every x86 target.
inline void expect_right(const std::string& source) {
  for (const Target target : {Target::Sse42, Target::Avx2, Target::Avx512}) {
    const api::Recipe recipe = recipe_for(target, Vectorize::Always, 2);
    for (const Trial trial : {try_passes, try_compiled}) {
      ASSERT_EQ(isolated(trial, {source}, recipe), std::nullopt) << describe(recipe);
    }
  }
}

}  // namespace lanewise::testing
