#pragma once

// The words of `explain`, which its text and its page share. None of them says the line.

#include <string>

#include "explain/profile.h"

namespace lanewise::explanation {

std::string describe(const codegen::LoopReport& loop);
std::string describe(const codegen::AccessReport& access);
std::string describe(const codegen::CheckReport& check);
std::string describe(const codegen::Remark& remark);
std::string describe(const HotLoop& loop);
/// What limits it.
std::string describe_limits(const HotLoop& loop);
std::string describe(const Advice& advice);

/// What the estimates for these loops, of which there is at least one, rest on.
std::string describe_model(const std::vector<HotLoop>& loops);
/// In place of advice.
constexpr std::string_view kNoAdvice = "nothing found; 'lanewise bench' tells whether memory is the limit";

}  // namespace lanewise::explanation
