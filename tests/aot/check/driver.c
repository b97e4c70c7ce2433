// Calls one kernel through its C entry point, on arguments that lie in a file, and writes them back.
//
//   driver KERNEL_NUMBER THREADS FILE BYTES...
//
// The exit status is the kernel's, and its message is printed. "calls.h" is generated: it defines `kCalls`.

#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "calls.h"

enum { kFirstLength = 4, kMaxThreads = 64, kDriverFailed = 100 };

static void require(bool condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(kDriverFailed);
}

static size_t number(const char* text) { return strtoull(text, NULL, 10); }

// Memory that ends where a page without access begins.
static void* guarded(size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t usable = (bytes + page - 1) / page * page;
  char* memory = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED && mprotect(memory + usable, page, PROT_NONE) == 0, "mmap");
  return memory + usable - bytes;
}

typedef struct {
  pthread_t thread;
  lw_task task;
  void* context;
  int64_t begin, end;
} Piece;

static void* run_piece(void* shared) {
  const Piece* piece = shared;
  piece->task(piece->context, piece->begin, piece->end);
  return NULL;
}

// The pieces are those of the library's own pool, so that sums are rounded alike.
static void parallel_for(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context) {
  const int64_t length = end - begin;
  int64_t count = ((const lw_thread_pool*)user)->threads;
  if (count > length / grain) count = length < grain ? 1 : length / grain;
  Piece pieces[kMaxThreads];
  for (int64_t i = 0; i < count; ++i) {
    pieces[i] = (Piece){.task = task, .context = context, .begin = begin};
    pieces[i].end = begin += length / count + (i < length % count);
    require(pthread_create(&pieces[i].thread, NULL, run_piece, &pieces[i]) == 0, "pthread_create");
  }
  for (int64_t i = 0; i < count; ++i) pthread_join(pieces[i].thread, NULL);
}

int main(int argc, char** argv) {
  lw_thread_pool pool = {(int)number(argv[2]), parallel_for, &pool};
  require(pool.threads <= kMaxThreads, "too many threads");
  FILE* file = fopen(argv[3], "r+b");
  require(file != NULL, argv[3]);
  void* arguments[argc];
  for (int i = kFirstLength; i < argc; ++i) {
    const size_t bytes = number(argv[i]);
    arguments[i] = guarded(bytes);
    require(fread(arguments[i], 1, bytes, file) == bytes, "fread");
  }

  lw_aot_error error = {""};
  const lw_status status = kCalls[number(argv[1])](arguments + kFirstLength, pool.threads > 1 ? &pool : NULL, &error);
  fputs(error.message, stdout);

  require(fseek(file, 0, SEEK_SET) == 0, "fseek");
  for (int i = kFirstLength; i < argc; ++i) {
    const size_t bytes = number(argv[i]);
    require(fwrite(arguments[i], 1, bytes, file) == bytes, "fwrite");
  }
  require(fclose(file) == 0, "fclose");
  return status;
}
