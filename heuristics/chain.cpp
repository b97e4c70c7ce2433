// Joins the nests from one contraction to the next, where locals carry a result between them. Each local then needs
// room for one row, and `row_blocks` tiles that row's contractions again.
//
//   for i < n, j < m { ...; s[i, j] = dot }            for i < n {
//   for i < n { ... p[i, j] = f(s[i, j]) ... }    =>     for j < m { ...; s[i, j] = dot }
//   for i < n, c < d { ... p[i, j] * v[j, c] ... }       ...
//                                                      }

#include <algorithm>

#include "heuristics/contraction.h"
#include "heuristics/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

std::optional<Contraction> long_contraction(Facts& facts, const Stmt& stmt) {
  auto nest = stmt.as<For>() != nullptr ? as_contraction(facts, *stmt.as<For>()) : std::nullopt;
  return nest && nest->is_long() ? nest : std::nullopt;
}

/// Whether each row of the results is about as long as one of the terms, or longer. Otherwise rereading the operands
/// for each block of rows would cost more than storing all results does.
bool widens(const Contraction& nest) {
  double columns = 1;
  for (int loop = nest.first_sum - 1; loop > 0 && columns < nest.loops.back().trips; --loop) {
    if (!nest.rereads_across(loop)) break;
    columns *= nest.loops[loop].trips;
  }
  // A block of rows packs nothing, so a long walk down an operand's columns is slower than from panels.
  constexpr double kLongColumn = 128;
  const double terms = nest.loops.back().trips;
  const bool walks_down_columns = std::ranges::any_of(nest.values, [](const Contraction::Value& value) {
    return value.buffer != nullptr && value.strides.back().elements != 1 && value.strides.back().elements != 0;
  });
  if (walks_down_columns) return nest.loops.back().is_known && terms <= kLongColumn && columns > terms;
  return 2 * columns >= terms;
}

/// Past the last statement of the chain that starts at `first`, or `first` if none does.
Block::const_iterator end_of_chain(Facts& facts, Block::const_iterator first, Block::const_iterator end) {
  constexpr std::ptrdiff_t kMostNests = 12;
  const auto head = long_contraction(facts, *first);
  if (!head || head->first_sum < 2 || !widens(*head)) return first;
  BufferSet carried = buffers_written({*first});
  for (auto next = std::next(first); next != end && next - first < kMostNests && next->as<For>() != nullptr; ++next) {
    std::erase_if(carried, [](const Buffer* buffer) { return buffer->kind != BufferKind::Local; });
    const auto is_carried = [&](const Buffer* buffer) { return carried.contains(buffer); };
    if (std::ranges::none_of(buffers_read({*next}), is_carried)) break;
    if (const auto tail = long_contraction(facts, *next); tail && tail->first_sum >= 2) {
      if (std::ranges::any_of(tail->values, is_carried, &Contraction::Value::buffer)) return std::next(next);
    }
    carried.merge(buffers_written({*next}));
  }
  return first;
}

std::optional<Trial> join(Scheduler& scheduler, Block chain) {
  std::optional<Trial> trial = Trial{.result = std::move(chain)};
  while (trial && trial->result.size() > 1) {
    Step step{"fuse", {label_of(*trial->result[0].as<For>()), label_of(*trial->result[1].as<For>())}};
    trial = scheduler.attempt(std::move(*trial), {std::move(step)});
  }
  return trial;
}

}  // namespace

Block chain_contractions(Scheduler& scheduler, const Block& body) {
  if (!is_enabled(scheduler.settings, "row_blocks") || scheduler.settings.vectorize == Vectorize::Never) return body;
  const Facts::Scope scope(scheduler.facts);
  Block result;
  for (auto next = body.begin(); next != body.end();) {
    const auto end = end_of_chain(scheduler.facts, next, body.end());
    if (auto trial = end != next ? join(scheduler, {next, end}) : std::nullopt) {
      append(result, scheduler.accept(std::move(*trial), next->location,
                                      "what lies between two contractions stays in the cache"));
      next = end;
    } else {
      result.push_back(*next++);
    }
    rewrite_inside(scheduler.facts, result.back(),
                   [&](const Block& inner) { return chain_contractions(scheduler, inner); });
  }
  return result;
}

}  // namespace lanewise::heuristics
