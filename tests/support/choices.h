#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

namespace lanewise::testing {

/// The decisions of a generator: drawn from a seed, or replayed. A generator makes 0 its simplest choice, and makes
/// something valid of any tape. Then shrinking the tape shrinks what is generated, and keeps it valid.
class Choices {
 public:
  using Tape = std::vector<std::uint32_t>;
  /// The choices `begin <= i < end` made one part, such as a statement or an expression.
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  explicit Choices(std::uint64_t seed) : random_(seed) {}
  /// Past its end, every choice is 0.
  explicit Choices(Tape tape) : replayed_(std::move(tape)) {}

  std::size_t below(std::size_t count);
  std::int64_t between(std::int64_t least, std::int64_t most);
  bool chance(int percent) { return weighted({100 - percent, percent}) == 1; }
  /// A position among `weights`, never one whose weight is 0.
  std::size_t weighted(const std::vector<int>& weights);

  template <class List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }
  template <class Item>
  Item pick(std::initializer_list<Item> list) {
    return list.begin()[below(list.size())];
  }

  /// Marks the choices that `make` takes as one part.
  template <class Make>
  auto part(Make make) {
    const std::size_t index = spans_.size();
    spans_.push_back({tape_.size(), 0});
    auto result = make();
    spans_[index].end = tape_.size();
    return result;
  }

  const Tape& tape() const { return tape_; }
  /// By their beginnings, each before those within it.
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::size_t next_replayed() const { return tape_.size() < replayed_.size() ? replayed_[tape_.size()] : 0; }

  std::optional<std::mt19937_64> random_;
  Tape replayed_;
  Tape tape_;
  std::vector<Span> spans_;
};

/// The simplest choices found that still make `fails` true, in at most `attempts` calls of it. `failing` has been used.
Choices::Tape shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts);

}  // namespace lanewise::testing
