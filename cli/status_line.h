#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace lanewise::cli {

/// Says on the standard error how far a long run has come: in one line that is rewritten on a terminal, and elsewhere
/// in a line every few seconds.
class StatusLine {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds kLong{3};

  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

  void show(const std::string& text) {
    if (!on_terminal_ && elapsed() < quiet_until_) return;
    quiet_until_ = elapsed() + kLong;
    clear();
    std::fputs((on_terminal_ ? text : text + "\n").c_str(), stderr);
    needs_clearing_ = on_terminal_;
  }

  /// Before anything else is printed.
  void clear() {
    if (needs_clearing_) std::fputs("\r\033[K", stderr);
    needs_clearing_ = false;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Seconds quiet_until_{};
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool needs_clearing_ = false;
};

}  // namespace lanewise::cli
