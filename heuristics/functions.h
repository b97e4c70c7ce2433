#pragma once

#include <unordered_set>

#include "heuristics/settings.h"
#include "ir/stmt.h"

namespace lanewise::heuristics {

/// Chooses `Plan::functions`, since LLVM takes quadratic time over a function of many loops. None of the statements
/// feeds a reduction around it.
std::unordered_set<const ir::Stmt*> choose_functions(const ir::Block& body, const Settings& settings);

}  // namespace lanewise::heuristics
