// A schedule says how a kernel's loops run, and never what they compute. docs/schedules.md describes its text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lanewise::ir {

/// `by 4`, or `over i, j`.
struct Clause {
  std::string word;
  std::vector<std::string> values;

  bool operator==(const Clause&) const = default;
};

/// Where a user wrote a step. The line is 0 for any other.
struct StepOrigin {
  std::string file;
  int line = 0;
  int column = 0;
  std::string line_text;
};

/// One line of a schedule: a verb, what it acts on, and clauses, as in `split i by 4`.
struct Step {
  std::string verb;
  std::vector<std::string> subjects;
  std::vector<Clause> clauses;

  // For people only.
  std::string reason;  ///< Why a heuristic chose it.
  StepOrigin origin;

  Step& with(std::string word, std::vector<std::string> values);
  Step& with(std::string word, std::int64_t number);

  /// A clause's values; none if it is absent.
  const std::vector<std::string>& values(std::string_view word) const;
  std::optional<std::string> name(std::string_view word) const;
  std::optional<std::int64_t> number(std::string_view word) const;

  bool operator==(const Step& other) const {
    return verb == other.verb && subjects == other.subjects && clauses == other.clauses;
  }
};

struct Schedule {
  std::vector<Step> steps;  ///< In the order in which they apply.
  bool is_exact = false;    ///< The heuristics add nothing to it.

  bool operator==(const Schedule&) const = default;
};

/// The value of a step's argument, if it is a whole number.
std::optional<std::int64_t> as_number(std::string_view value);

/// What a schedule calls a loop, buffer or size. It differs only for a name from the builder that text cannot hold.
std::string schedule_name(std::string name);

/// The step's line, without its reason.
std::string print(const Step& step);

/// A `schedule` block for the kernel of this name, with the reasons as comments.
std::string print(const Schedule& schedule, std::string_view kernel_name);

}  // namespace lanewise::ir
