#include "tests/support/choices.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lanewise::testing {
namespace {

using Tape = Choices::Tape;

class Shrinker {
 public:
  Shrinker(Choices failing, const std::function<bool(Choices&)>& fails, int attempts)
      : best_(std::move(failing)), fails_(fails), attempts_(attempts) {}

  Tape run() {
    // Deleting large parts gains the most for each attempt.
    for (const std::size_t least : {64, 16}) {
      for (std::size_t index = best_.spans().size(); index-- > 0;) {
        if (index >= best_.spans().size()) continue;
        const Choices::Span span = best_.spans()[index];
        if (span.end - span.begin >= least && !try_replacing(span, {})) try_replacing(span, {0, 0});
      }
    }
    for (Tape before; before != best_.tape() && attempts_ > 0;) {
      before = best_.tape();
      for (std::size_t index = 0; index < best_.spans().size(); ++index) {
        while (index < best_.spans().size() && simplify_part(index)) {
        }
      }
      for (std::size_t at = 0; at < best_.tape().size(); ++at) {
        while (at < best_.tape().size() && lower_choice(at)) {
        }
      }
    }
    return best_.tape();
  }

 private:
  /// Deletes a part, or makes it the simplest of its kind, or puts one of its own parts in its place.
  bool simplify_part(std::size_t index) {
    const Choices::Span span = best_.spans()[index];
    if (try_replacing(span, {}) || try_replacing(span, {0, 0}) || try_replacing(span, Tape(span.end - span.begin))) {
      return true;
    }
    for (std::size_t inner = index + 1, covered = span.begin; inner < best_.spans().size(); ++inner) {
      const auto [begin, end] = best_.spans()[inner];
      if (begin >= span.end) break;
      if (begin < covered) continue;
      covered = end;
      if (try_replacing(span, Tape(best_.tape().data() + begin, best_.tape().data() + end))) return true;
    }
    return false;
  }

  bool lower_choice(std::size_t at) {
    const std::uint32_t value = best_.tape()[at];
    const auto try_value = [&](std::uint32_t lower) { return try_replacing({at, at + 1}, {lower}); };
    return value > 0 && (try_value(0) || try_value(value / 2) || try_value(value - 1));
  }

  bool try_replacing(Choices::Span span, const Tape& replacement) {
    Tape tape(best_.tape().data(), best_.tape().data() + span.begin);
    tape.insert(tape.end(), replacement.begin(), replacement.end());
    tape.insert(tape.end(), best_.tape().data() + span.end, best_.tape().data() + best_.tape().size());
    if (!is_simpler(tape) || attempts_-- <= 0) return false;
    Choices candidate(std::move(tape));
    if (!fails_(candidate) || !is_simpler(candidate.tape())) return false;
    best_ = std::move(candidate);
    return true;
  }

  bool is_simpler(const Tape& tape) const {
    return tape.size() != best_.tape().size() ? tape.size() < best_.tape().size() : tape < best_.tape();
  }

  Choices best_;
  const std::function<bool(Choices&)>& fails_;
  int attempts_;
};

}  // namespace

std::size_t Choices::below(std::size_t count) {
  return tape_.emplace_back(static_cast<std::uint32_t>((random_ ? (*random_)() : next_replayed()) % count));
}

std::int64_t Choices::between(std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(below(static_cast<std::size_t>(most - least + 1)));
}

std::size_t Choices::weighted(const std::vector<int>& weights) {
  std::size_t position = 0;
  if (random_) {
    const auto total = static_cast<std::uint64_t>(std::accumulate(weights.begin(), weights.end(), 0));
    for (auto ticket = static_cast<int>((*random_)() % total); ticket >= weights[position];)
      ticket -= weights[position++];
  } else {
    position = next_replayed() % weights.size();
    if (weights[position] == 0) position = std::ranges::find_if(weights, std::identity{}) - weights.begin();
  }
  return tape_.emplace_back(static_cast<std::uint32_t>(position));
}

Tape shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts) {
  return Shrinker(std::move(failing), fails, attempts).run();
}

}  // namespace lanewise::testing
