// Finds races in the accesses of a run in loop order, with a shadow of each element.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

enum class Touch : std::uint8_t { Read, Write, Add };

/// A statement, known by the address of its place, and what it does to an element.
struct Site {
  const Location* location = nullptr;
  Touch touch = Touch::Read;
};

/// Two iterations of a loop touch one element, in a way that only a loop `in order` may.
struct Race {
  const Stmt* loop;
  const Buffer* buffer;
  std::int64_t offset;
  Site earlier;
  Site later;

  Expr variable() const { return loop->as<For>()->variable; }
};

/// "line 3", or "'label'" in a kernel that has no text.
std::string describe(const Location& location);
/// Such as "line 3 reads `element`, which line 4 writes in an earlier iteration".
std::string describe(const Race& race, const std::string& element);

class RaceFinder {
 public:
  void enter(const Stmt& loop, bool is_ordered) { loops_.push_back({&loop, is_ordered, clock_ + 1, clock_ + 1}); }
  void begin_iteration() { loops_.back().iteration_start = ++clock_; }
  void leave() { loops_.pop_back(); }

  /// A local is new memory each time that it is declared.
  void forget(const Buffer* buffer) { shadows_.erase(buffer); }
  bool is_written(const Buffer* buffer, std::int64_t offset) { return shadow(buffer, offset).write.time != 0; }
  /// Records an access. If any of a run's accesses race, at least one call says so.
  std::optional<Race> record(const Buffer* buffer, std::int64_t offset, Site site);

 private:
  struct OpenLoop {
    const Stmt* loop;
    bool is_ordered;
    std::uint64_t start;
    std::uint64_t iteration_start;
  };
  struct Access {
    std::uint64_t time : 40 = 0;      ///< Counts iterations; 0 is never.
    std::uint64_t location : 24 = 0;  ///< In `locations_`.
  };
  struct Shadow {
    Access read;
    Access add;
    Access write;
    Access other_write;  ///< By another statement than `write`.
  };
  static constexpr std::uint64_t kPage = 16;
  using Pages = std::unordered_map<std::uint64_t, std::array<Shadow, kPage>>;

  Shadow& shadow(const Buffer* buffer, std::int64_t offset);
  /// The unordered loop that lets `access` run at the same time as the present one, or null.
  const Stmt* loop_between(Access access) const;

  std::uint64_t clock_ = 1;
  std::vector<OpenLoop> loops_;
  std::unordered_map<const Buffer*, Pages> shadows_;
  std::vector<const Location*> locations_;
  std::unordered_map<const Location*, std::uint64_t> location_numbers_;
};

}  // namespace lanewise::ir
