#pragma once

// The arguments of a generated benchmark. A buffer gets the very values that `lanewise bench` draws for it.

#include <cmath>
#include <cstring>
#include <memory>
#include <new>
#include <random>

#include "../cast.h"

namespace lanewise::standalone {

/// `kAddedTo` is an `out` buffer in which a run can see what the last one wrote.
enum class Use { kIn, kOut, kAddedTo, kInOut };

constexpr bool needs_restoring(Use use) { return use == Use::kAddedTo || use == Use::kInOut; }

/// A buffer that is yet to be made. Its elements are uniform from `low` to `high`, both included.
template <class T>
struct BufferPlan {
  using Bound = vec::Conditional<vec::kIsInteger<T>, T, double>;

  Use use;
  long length;
  Bound low = 0;
  Bound high = 0;
  unsigned long seed = 0;
};

template <class T>
T draw(const BufferPlan<T>& plan, std::mt19937_64& random) {
  if constexpr (vec::kIsInteger<T>) {
    const auto first = vec::cast<vec::u64>(plan.low);
    const auto choices = static_cast<__uint128_t>(vec::cast<vec::u64>(plan.high) - first) + 1;
    return static_cast<T>(first + static_cast<vec::u64>(random() * choices >> 64));
  } else {
    const double share = static_cast<double>(random() >> 11) * 0x1p-53;
    return vec::cast<T>(plan.low < plan.high ? std::lerp(plan.low, plan.high, share) : plan.low);
  }
}

class Buffer {
 public:
  template <class T>
  explicit Buffer(const BufferPlan<T>& plan)
      : use_(plan.use), bytes_(plan.length * sizeof(T)), data_(allocate(bytes_)) {
    std::mt19937_64 random(plan.seed);
    for (long i = 0; i < plan.length; ++i) static_cast<T*>(data())[i] = draw(plan, random);
    if (!is_updated()) return;
    original_ = allocate(bytes_);
    std::memcpy(original_.get(), data(), bytes_);
  }

  void* data() const { return data_.get(); }
  long bytes() const { return bytes_; }
  long bytes_moved() const { return use_ == Use::kInOut ? 2 * bytes_ : bytes_; }
  bool is_updated() const { return needs_restoring(use_); }
  void restore() {
    if (is_updated()) std::memcpy(data(), original_.get(), bytes_);
  }

 private:
  static constexpr std::align_val_t kCacheLine{64};
  struct Free {
    void operator()(void* memory) const { ::operator delete(memory, kCacheLine); }
  };
  using Memory = std::unique_ptr<void, Free>;

  static Memory allocate(long bytes) { return Memory(::operator new(bytes, kCacheLine)); }

  Use use_;
  long bytes_;
  Memory data_;
  Memory original_;
};

// What the harness does with an argument. Of each pair, the first is for a number.

template <class T>
T prepare(T number) {
  return number;
}
template <class T>
Buffer prepare(BufferPlan<T> plan) {
  return Buffer(plan);
}

template <class T>
T passed(const T& number) {
  return number;
}
inline void* passed(const Buffer& buffer) { return buffer.data(); }

template <class T>
bool is_updated(const T& /*number*/) {
  return false;
}
template <class T>
bool is_updated(const BufferPlan<T>& plan) {
  return needs_restoring(plan.use);
}
inline bool is_updated(const Buffer& buffer) { return buffer.is_updated(); }

template <class T>
void restore(T& /*number*/) {}
inline void restore(Buffer& buffer) { buffer.restore(); }

template <class T>
long bytes_moved(const T& /*number*/) {
  return 0;
}
inline long bytes_moved(const Buffer& buffer) { return buffer.bytes_moved(); }

}  // namespace lanewise::standalone
