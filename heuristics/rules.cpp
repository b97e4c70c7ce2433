#include "heuristics/rules.h"

#include <fmt/format.h>

namespace lanewise::heuristics {
namespace {

std::optional<std::string> too_short(const Candidate& candidate) {
  if (candidate.most_trips >= candidate.lanes / 2) return std::nullopt;
  return fmt::format("at most {} iterations are under half the tiling factor of {}", candidate.most_trips,
                     candidate.lanes);
}

std::optional<std::string> too_scattered(const Candidate& candidate, const Settings& settings, const Target& target) {
  const Work& work = candidate.vector_work;
  if (work.non_contiguous == 0) return std::nullopt;
  const std::string count = fmt::format("{} of {} operations go lane by lane", work.non_contiguous, work.operations);
  if (const int limit = settings.non_contiguous_limit.value_or(target.non_contiguous_limit);
      work.non_contiguous > limit) {
    return fmt::format("{}, over the limit of {}", count, limit);
  }
  if (const auto share = settings.non_contiguous_share) {
    if (work.non_contiguous <= *share * work.operations) return std::nullopt;
    return fmt::format("{}, over the share of {}", count, *share);
  }
  // With no share given, the threshold is the share at which the vector's other savings are used up.
  const double ratio = work.cost / (candidate.scalar_work.cost * candidate.lanes);
  // Near a tie, the vector loop is the steadier: a tiny scalar one lives or dies by its alignment.
  constexpr double kTie = 1.1;
  if (ratio <= kTie) return std::nullopt;
  return fmt::format("{}, which makes a vector cost about {:.2f} times the scalar code", count, ratio);
}

}  // namespace

std::optional<Objection> object_to(const Candidate& candidate, const Settings& settings, const Target& target) {
  if (auto reason = too_short(candidate)) return Objection{Rule::ShortDimension, std::move(*reason)};
  if (auto reason = too_scattered(candidate, settings, target))
    return Objection{Rule::NonContiguous, std::move(*reason)};
  return std::nullopt;
}

}  // namespace lanewise::heuristics
