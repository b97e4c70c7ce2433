#pragma once

// The words of `explain`, which its text and its page share. None of them says the line.

#include <string>

#include "codegen/report.h"

namespace lanewise::explanation {

std::string describe(const codegen::LoopReport& loop);
std::string describe(const codegen::AccessReport& access);
std::string describe(const codegen::CheckReport& check);
std::string describe(const codegen::Remark& remark);

}  // namespace lanewise::explanation
