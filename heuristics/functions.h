#pragma once

#include <unordered_set>

#include "heuristics/settings.h"
#include "ir/stmt.h"

namespace lanewise::heuristics {

/// The statements that get a C++ function of their own, since LLVM takes quadratic time over a function of many loops.
/// None of them feeds a reduction around it.
std::unordered_set<const ir::Stmt*> choose_functions(const ir::Block& body, const Settings& settings);

}  // namespace lanewise::heuristics
