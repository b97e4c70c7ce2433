#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace lanewise::cli {

/// Says on the standard error how far a long run has come: in one line that is rewritten on a terminal, and elsewhere
/// in a line every few seconds.
class Progress {
 public:
  using Seconds = std::chrono::duration<double>;

  Progress(std::size_t steps, Seconds planned_step) : steps_(steps), planned_step_(planned_step) {}

  void begin(const std::string& title) {
    const Seconds elapsed = std::chrono::steady_clock::now() - start_;
    const Seconds left = (done_ == 0 ? planned_step_ : elapsed / done_) * (steps_ - done_);
    ++done_;
    if (elapsed + left < kLong || (!on_terminal_ && elapsed < quiet_until_)) return;
    quiet_until_ = elapsed + kLong;
    const std::string line = fmt::format("[{}/{}] {}, about {:.0f} s left", done_, steps_, title, left.count());
    std::fputs((on_terminal_ ? line : line + "\n").c_str(), stderr);
    needs_clearing_ = on_terminal_;
  }

  /// Before anything else is printed.
  void clear() {
    if (needs_clearing_) std::fputs("\r\033[K", stderr);
    needs_clearing_ = false;
  }

 private:
  static constexpr Seconds kLong{3};

  std::size_t steps_;
  Seconds planned_step_;
  std::size_t done_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Seconds quiet_until_{};
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool needs_clearing_ = false;
};

}  // namespace lanewise::cli
