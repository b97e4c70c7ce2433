#pragma once

// Memory for a `local` buffer that is too large for the stack, or whose size is known only at run time.

#include "runtime.h"
#include "types.h"

namespace lanewise::vec {

/// `count` uninitialised elements from the host, aligned to 64 bytes and given back at the end of the scope.
template <class T>
class Scratch {
 public:
  LANEWISE_INLINE Scratch(Runtime* runtime, i64 count) : runtime_(runtime) {
    // At least one element is asked for, so that null always means a refusal.
    i64 bytes = 0;
    if (!__builtin_mul_overflow(count < 1 ? 1 : count, static_cast<i64>(sizeof(T)), &bytes)) {
      data_ = static_cast<T*>(runtime->allocate(runtime, bytes));
    }
  }
  LANEWISE_INLINE ~Scratch() {
    if (data_ != nullptr) runtime_->release(runtime_, data_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Null if the memory was refused.
  LANEWISE_INLINE T* data() const { return data_; }

 private:
  Runtime* runtime_;
  T* data_ = nullptr;
};

namespace detail {

struct ScratchBlock {
  void* data = nullptr;
  i64 bytes = 0;
};

/// Stands at the start of a released block.
struct SpareBlock {
  SpareBlock* next;
  i64 bytes;
};

struct PoolState {
  Runtime* runtime;
  PoolState* outer;  ///< Where a task's pool gets its blocks; null for the kernel's, which asks the host.
  SpareBlock* spares = nullptr;
  i64 live_bytes = 0;
  i64 spare_bytes = 0;
  i64 peak_bytes = 0;
  bool is_locked = false;
};

/// A smaller block is not worth passing on.
constexpr i64 kLeastPooledBytes = 16 << 10;
/// A block, and all that a pool holds, may be larger than needed by one part in this many.
constexpr i64 kSlack = 16;

/// Tasks on several threads may ask the kernel's pool at once, each about once for each of its locals.
class PoolLock {
 public:
  LANEWISE_INLINE explicit PoolLock(PoolState& pool) : pool_(pool) {
    while (__atomic_test_and_set(&pool.is_locked, __ATOMIC_ACQUIRE)) {
    }
  }
  LANEWISE_INLINE ~PoolLock() { __atomic_clear(&pool_.is_locked, __ATOMIC_RELEASE); }
  PoolLock(const PoolLock&) = delete;
  PoolLock& operator=(const PoolLock&) = delete;

 private:
  PoolState& pool_;
};

// These are static, so that objects for different targets can be linked together.

[[gnu::noinline]] static inline void give_block(PoolState& pool, ScratchBlock block) {
  if (block.bytes < kLeastPooledBytes) return pool.runtime->release(pool.runtime, block.data);
  const PoolLock lock(pool);
  auto* spare = static_cast<SpareBlock*>(block.data);
  *spare = {pool.spares, block.bytes};
  pool.spares = spare;
  pool.live_bytes -= block.bytes;
  pool.spare_bytes += block.bytes;
}

/// Hands back spare blocks until at most `kept_bytes` are left.
[[gnu::noinline]] static inline void trim_pool(PoolState& pool, i64 kept_bytes) {
  while (pool.spares != nullptr && pool.spare_bytes > kept_bytes) {
    const ScratchBlock block{pool.spares, pool.spares->bytes};
    pool.spares = pool.spares->next;
    pool.spare_bytes -= block.bytes;
    if (pool.outer != nullptr) {
      give_block(*pool.outer, block);
    } else {
      pool.runtime->release(pool.runtime, block.data);
    }
  }
}

[[gnu::noinline]] static inline ScratchBlock take_block(PoolState& pool, i64 bytes) {
  const auto from_host = [&] { return ScratchBlock{pool.runtime->allocate(pool.runtime, bytes), bytes}; };
  if (bytes < kLeastPooledBytes) return from_host();
  const PoolLock lock(pool);
  SpareBlock** link = &pool.spares;
  while (*link != nullptr && ((*link)->bytes < bytes || (*link)->bytes - bytes > bytes / kSlack)) link = &(*link)->next;
  ScratchBlock block;
  if (*link != nullptr) {
    block = {*link, (*link)->bytes};
    *link = (*link)->next;
    pool.spare_bytes -= block.bytes;
  } else {
    const i64 live = pool.live_bytes + bytes;
    const i64 peak = live > pool.peak_bytes ? live : pool.peak_bytes;
    trim_pool(pool, peak + (peak / kSlack) - live);
    block = pool.outer != nullptr ? take_block(*pool.outer, bytes) : from_host();
    if (block.data == nullptr) return {};
  }
  pool.live_bytes += block.bytes;
  if (pool.live_bytes > pool.peak_bytes) pool.peak_bytes = pool.live_bytes;
  return block;
}

}  // namespace detail

/// Passes released memory on to later locals of about the same size, which saves their page faults. It keeps spare
/// blocks only while it holds little more than the most that has been live at once.
class ScratchPool {
 public:
  /// A task has a pool of its own, with the kernel's as `outer`.
  LANEWISE_INLINE ScratchPool(Runtime* runtime, ScratchPool* outer)
      : state_{runtime, outer != nullptr ? &outer->state_ : nullptr} {}
  LANEWISE_INLINE ~ScratchPool() { detail::trim_pool(state_, 0); }
  ScratchPool(const ScratchPool&) = delete;
  ScratchPool& operator=(const ScratchPool&) = delete;

 private:
  template <class T>
  friend class PooledScratch;

  detail::PoolState state_;
};

/// Memory for a local that is released ahead of its scope's end. A loop may acquire and release it many times.
template <class T>
class PooledScratch {
 public:
  LANEWISE_INLINE explicit PooledScratch(ScratchPool* pool) : pool_(pool->state_) {}
  LANEWISE_INLINE ~PooledScratch() {
    if (block_.data != nullptr) detail::give_block(pool_, block_);
  }
  PooledScratch(const PooledScratch&) = delete;
  PooledScratch& operator=(const PooledScratch&) = delete;

  /// `count` uninitialised elements, aligned to 64 bytes, or null if they were refused. `count` is the same each time.
  LANEWISE_INLINE T* acquire(i64 count) {
    constexpr i64 kMaxCount = (i64{1} << 60) / static_cast<i64>(sizeof(T));
    if (block_.data == nullptr && count <= kMaxCount)
      block_ = detail::take_block(pool_, (count < 1 ? 1 : count) * static_cast<i64>(sizeof(T)));
    return static_cast<T*>(block_.data);
  }

  /// A small block stays, so that a loop over short rows asks for it only once.
  LANEWISE_INLINE void release() {
    if (block_.bytes < detail::kLeastPooledBytes) return;
    detail::give_block(pool_, block_);
    block_ = {};
  }

 private:
  detail::PoolState& pool_;
  detail::ScratchBlock block_;
};

}  // namespace lanewise::vec
