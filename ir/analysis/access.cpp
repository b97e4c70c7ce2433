#include "ir/analysis/access.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ir/analysis/pure_function.h"

namespace lanewise::ir {
namespace {

constexpr int kMaxWindowRegisters = 4;
constexpr int kNarrowestRegister = 16;

/// A varying term that is a uniform `scale` times a periodic function of the loop's variable.
struct PeriodicTerm {
  Polynomial scale;
  PureFunction function;
  std::int64_t period;
};

std::optional<std::vector<PeriodicTerm>> periodic_terms(LaneShapes& shapes, const Polynomial& varying) {
  std::vector<PeriodicTerm> terms;
  for (const Term& term : varying.terms()) {
    const auto varies = [&](Expr atom) { return shapes.varies(atom); };
    if (std::ranges::count_if(term.atoms(), varies) != 1) return std::nullopt;
    Expr atom = *std::ranges::find_if(term.atoms(), varies);
    const auto periodicity = shapes.periodicity(atom);
    const auto function = periodicity ? PureFunction::of(atom) : std::nullopt;
    if (!periodicity || !function) return std::nullopt;
    terms.push_back({Polynomial(term).split(atom).first, *function, periodicity->period});
  }
  return terms;
}

/// The distance of each active lane's element from the first lane's.
std::optional<std::vector<Polynomial>> lane_distances(LaneShapes& shapes, const LaneGroup& group,
                                                      const Polynomial& varying) {
  const auto terms = periodic_terms(shapes, varying);
  if (!terms) return std::nullopt;
  std::vector<Polynomial> distances(static_cast<std::size_t>(group.active));
  for (const auto& [scale, function, period] : *terms) {
    if (!group.knows_phase(period)) return std::nullopt;
    const std::int64_t first = floor_mod(group.residue, period);
    for (std::size_t lane = 1; lane < distances.size(); ++lane) {
      const Bits step = function(first + static_cast<std::int64_t>(lane)) - function(first);
      distances[lane] = distances[lane] + (scale * static_cast<std::int64_t>(step));
      constexpr std::int64_t kFar = std::int64_t{1} << 50;
      if (!Interval{distances[lane].constant(), distances[lane].constant()}.within({-kFar, kFar})) return std::nullopt;
    }
  }
  return distances;
}

/// Covers the lanes with loads that stay between elements that are really read, and so inside the buffer.
std::vector<Piece> cover(const std::vector<Polynomial>& distances, int lanes, int widest) {
  std::vector<Piece> pieces;
  std::vector<bool> covered(distances.size());
  for (std::size_t leader = 0; leader < distances.size(); ++leader) {
    if (covered[leader]) continue;
    std::vector<std::pair<std::int64_t, std::size_t>> positions;
    for (std::size_t lane = leader; lane < distances.size(); ++lane) {
      if (distances[lane].terms() != distances[leader].terms()) continue;
      positions.emplace_back(distances[lane].constant(), lane);
      covered[lane] = true;
    }
    std::ranges::sort(positions);
    for (auto next = positions.begin(); next != positions.end();) {
      const std::int64_t first = next->first;
      const auto stop =
          std::find_if(next, positions.end(), [&](const auto& position) { return position.first >= first + widest; });
      const auto span = static_cast<std::uint64_t>(std::prev(stop)->first - first + 1);
      const auto room = static_cast<std::uint64_t>(positions.back().first - positions.front().first + 1);
      const auto width = static_cast<std::int64_t>(std::min(std::bit_ceil(span), std::bit_floor(room)));
      const std::int64_t start = std::min(first, positions.back().first + 1 - width);
      Piece piece{distances[leader] - distances[leader].constant() + start, static_cast<int>(width),
                  std::vector<int>(static_cast<std::size_t>(lanes), -1)};
      for (; next != stop && next->first < start + width; ++next)
        piece.sources[next->second] = static_cast<int>(next->first - start);
      pieces.push_back(std::move(piece));
    }
  }
  // Spare lanes repeat an element, since a lane that is left undefined would poison a mask made from it.
  std::vector<int>& first = pieces.front().sources;
  std::fill(first.begin() + std::ssize(distances), first.end(), *std::ranges::max_element(first));
  return pieces;
}

/// Settles the kinds that loads and stores share. What is left is `Strided` or `Scattered`.
Access classify_by_stride(LaneShapes& shapes, const Buffer* buffer, const Polynomial& varying) {
  if (shapes.is_private(buffer)) {
    if (varying.is_zero()) return {.kind = AccessKind::Contiguous};
    return {.reason = "each lane indexes a copy of its own"};
  }
  if (varying.is_zero()) return {.kind = AccessKind::Uniform};
  const auto [stride, rest] = varying.split(shapes.variable());
  if (rest.is_zero() && stride == Polynomial(1)) return {.kind = AccessKind::Contiguous};
  if (rest.is_zero() && stride.partition([&](Expr atom) { return shapes.varies(atom); }).first.is_zero()) {
    return {.kind = AccessKind::Strided,
            .stride = stride,
            .reason = stride.is_constant() ? "the stride is too wide for dense accesses"
                                           : "the stride is known only at run time"};
  }
  const bool from_data = !varying.partition([](Expr atom) { return !is_index_like(atom); }).first.is_zero();
  return {.reason = from_data ? "the offset comes from memory" : "the offsets follow no fixed pattern"};
}

}  // namespace

LaneGroup group_of_loop(const Polynomial& begin, int lanes, std::int64_t step) {
  const std::int64_t modulus = std::gcd(step, begin.content());
  return {lanes, lanes, modulus, modulus == 0 ? begin.constant() : floor_mod(begin.constant(), modulus)};
}

StoreGroups find_store_groups(LaneShapes& shapes, const Block& block) {
  constexpr std::int64_t kMaxStride = 8;
  const auto offset = [&](const Store* store) -> const Polynomial& { return shapes.facts().polynomial(store->offset); };
  const auto constant_part = [&](const Store* store) { return offset(store).constant(); };
  StoreGroups groups;
  BufferSet used_otherwise;
  for (const Stmt& stmt : block) {
    // A group is stored at its last member, which the loop might not reach.
    if (stmt.as<Break>() != nullptr && !groups.empty()) return {};
    if (const auto* store = stmt.as<Store>()) {
      auto& [stores, last] = groups[store->buffer];
      stores.insert(std::ranges::upper_bound(stores, constant_part(store), {}, constant_part), store);
      last = store;
    }
    if (Expr load = stmt.as<Let>() != nullptr ? load_of(*stmt.as<Let>()) : nullptr) used_otherwise.insert(load->buffer);
    for (const Block* inner : blocks_of(stmt)) {
      used_otherwise.merge(buffers_read(*inner));
      used_otherwise.merge(buffers_written(*inner));
    }
  }
  const auto fills_a_run = [&](const std::vector<const Store*>& stores) {
    const std::int64_t stride = std::ssize(stores);
    if (stride < 2 || stride > kMaxStride ||
        shapes.split(stores[0]->offset).first != Polynomial::of_atom(shapes.variable()) * stride)
      return false;
    std::int64_t position = 0;
    return std::ranges::all_of(
        stores, [&](const Store* store) { return !store->adds && offset(store) == offset(stores[0]) + position++; });
  };
  std::erase_if(groups, [&](const auto& entry) {
    return used_otherwise.contains(entry.first) || shapes.is_private(entry.first) || !fills_a_run(entry.second.stores);
  });
  return groups;
}

bool is_always_inside(Facts& facts, Expr load) {
  return is_index_like(load->operand(0)) && facts.proves_inside(*load->buffer, load->operand(0));
}

std::optional<std::int64_t> period_of(LaneShapes& shapes, Expr offset) {
  const auto terms = periodic_terms(shapes, shapes.split(offset).first);
  if (!terms) return std::nullopt;
  constexpr std::int64_t kFar = 1 << 20;
  std::int64_t period = 1;
  for (const PeriodicTerm& term : *terms) period = std::min(kFar, std::lcm(period, term.period));
  return period;
}

Access classify_load(LaneShapes& shapes, const LaneGroup& group, const AccessRules& rules, Expr load, bool masked) {
  const Polynomial varying = shapes.split(load->operand(0)).first;
  Access access = classify_by_stride(shapes, load->buffer, varying);
  if (access.kind < AccessKind::Strided || shapes.is_private(load->buffer)) return access;

  const int size = size_of(load->type);
  const bool all_readable = !masked && group.active > 0;
  if (const auto distances = rules.shuffles && all_readable ? lane_distances(shapes, group, varying) : std::nullopt) {
    auto pieces = cover(*distances, group.lanes, std::max(group.lanes, kNarrowestRegister / size));
    if (std::ssize(pieces) <= std::clamp(group.lanes / 2, 2, 4))
      return {.kind = AccessKind::Shuffled, .pieces = std::move(pieces)};
  }
  if (const auto slope = rules.windows ? shapes.slope(varying) : std::nullopt) {
    // Bytes are permuted within 16-byte halves only.
    const int per_register = (size >= 4 ? rules.register_bytes : kNarrowestRegister) / size;
    const double reach = std::ceil(std::abs(*slope) * (group.lanes - 1)) + 1;
    if (per_register >= 4 && reach <= std::min(kMaxWindowRegisters, group.lanes / 2) * per_register &&
        (access.kind != AccessKind::Strided || !all_readable)) {
      const auto window = std::bit_ceil(static_cast<unsigned>(std::max(static_cast<int>(reach), per_register)));
      return {.kind = AccessKind::Window, .window = static_cast<int>(window), .descending = *slope < 0};
    }
  }
  if (access.kind == AccessKind::Strided && (masked || !group.is_whole()))
    return {.reason = "the access is strided and masked"};
  return access;
}

Access classify_store(LaneShapes& shapes, const LaneGroup& group, const AccessRules& rules, const Store& store,
                      bool masked) {
  Access access = classify_by_stride(shapes, store.buffer, shapes.split(store.offset).first);
  if (access.kind != AccessKind::Strided) return access;
  if (masked || !group.is_whole()) return {.reason = "the access is strided and masked"};
  if (store.adds) return {.reason = "the sums are strided"};
  if (rules.shuffles && access.stride == Polynomial(-1)) return {.kind = AccessKind::Shuffled, .descending = true};
  if (access.stride.is_constant()) access.reason = "the gaps between its elements must not be written";
  return access;
}

}  // namespace lanewise::ir
