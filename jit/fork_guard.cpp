#include "jit/fork_guard.h"

#include <pthread.h>

namespace lanewise::jit {
namespace {

// Writers go first, or threads that compile without a pause would put a fork off for ever.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

pthread_rwlock_t lock = kUnlocked;
thread_local int depth = 0;

void before_fork() { pthread_rwlock_wrlock(&lock); }
void in_parent() { pthread_rwlock_unlock(&lock); }
// The child's thread has a new id, so the lock is not its to release.
void in_child() { lock = kUnlocked; }

[[maybe_unused]] const int kRegistered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

ForkGuard::ForkGuard() {
  if (depth++ == 0) pthread_rwlock_rdlock(&lock);
}

ForkGuard::~ForkGuard() {
  if (--depth == 0) pthread_rwlock_unlock(&lock);
}

}  // namespace lanewise::jit
