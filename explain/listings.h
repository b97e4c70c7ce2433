#pragma once

// What the page of `explain --html` shows of one kernel, before it is markup.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "explain/profile.h"

namespace lanewise::explanation {

/// A line of a listing, and the lines that it is or came from. 0 stands for none.
struct Row {
  std::string text;
  int source_line = 0;
  int cpp_line = 0;
};

struct Note {
  std::string_view kind;  ///< "vector" or "scalar" for a loop, "access", "per-lane", "check", "pass" or "assumption".
  std::string text;
  std::string detail;
  int count = 1;  ///< The parts of a split loop often have the same to say.
};

struct Listings {
  std::string kernel_name;
  std::string source_name;
  std::vector<Row> source;
  std::vector<Row> cpp;
  std::vector<Row> assembly;
  std::map<int, std::vector<Note>> notes;  ///< By source line.
  std::string schedule;
  std::vector<HotLoop> hot_loops;
  std::vector<Advice> advice;
};

Listings make_listings(const Kernel& kernel, const api::Recipe& recipe);

}  // namespace lanewise::explanation
