#include "ir/races.h"

#include <fmt/core.h>

#include <utility>

#include "ir/suggest.h"

namespace lanewise::ir {

std::string describe(const Location& location) {
  if (!location.label.empty()) return quoted(location.label);
  return location.line > 0 ? fmt::format("line {}", location.line) : "a statement";
}

std::string describe(const Race& race, const std::string& element) {
  const auto verb = [](Site site) {
    return std::array{"reads", "writes", "adds to"}.at(static_cast<std::size_t>(site.touch));
  };
  return fmt::format("{} {} {}, which {} {} in an earlier iteration", describe(*race.later.location), verb(race.later),
                     element, describe(*race.earlier.location), verb(race.earlier));
}

RaceFinder::Shadow& RaceFinder::shadow(const Buffer* buffer, std::int64_t offset) {
  const auto position = static_cast<std::uint64_t>(offset);
  return shadows_[buffer][position / kPage].at(position % kPage);
}

const Stmt* RaceFinder::loop_between(Access access) const {
  for (const OpenLoop& open : loops_) {
    if (access.time < open.start) break;
    if (access.time < open.iteration_start) return open.is_ordered ? nullptr : open.loop;
  }
  return nullptr;
}

std::optional<Race> RaceFinder::record(const Buffer* buffer, std::int64_t offset, Site site) {
  const auto [numbered, is_new] = location_numbers_.try_emplace(site.location, locations_.size());
  if (is_new) locations_.push_back(site.location);
  const Access now{clock_, numbered->second};
  Shadow& element = shadow(buffer, offset);

  std::optional<Race> race;
  for (const auto& [before, touch] :
       {std::pair(element.write, Touch::Write), std::pair(element.other_write, Touch::Write),
        std::pair(element.add, Touch::Add), std::pair(element.read, Touch::Read)}) {
    const bool may_share = touch == site.touch && (touch != Touch::Write || before.location == now.location);
    const Stmt* loop = may_share || race ? nullptr : loop_between(before);
    if (loop != nullptr) race = Race{loop, buffer, offset, {locations_[before.location], touch}, site};
  }

  Access& kept = site.touch == Touch::Read ? element.read : (site.touch == Touch::Add ? element.add : element.write);
  if (site.touch == Touch::Write && kept.location != now.location) element.other_write = std::exchange(kept, {});
  // Whatever can still race with this access can also race with an earlier one that is concurrent with it.
  if (loop_between(kept) == nullptr) kept = now;
  return race;
}

}  // namespace lanewise::ir
