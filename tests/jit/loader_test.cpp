#include "jit/loader.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <optional>

#include "jit/error.h"
#include "tests/jit/kernels.h"

namespace lanewise::jit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

bool is_mapped(vec::Entry entry) {
  char* address = reinterpret_cast<char*>(entry);
  return msync(address - reinterpret_cast<std::uintptr_t>(address) % getpagesize(), 1, MS_ASYNC) == 0;
}

TEST(Loader, UnloadsWithTheLastCopy) {
  std::optional<LoadedCode> first = load(kernel("x[0] += 1;"));
  std::optional<LoadedCode> second = first;
  const vec::Entry entry = first->entry();
  first.reset();
  EXPECT_TRUE(is_mapped(entry));
  EXPECT_THAT(run(*second, {1}), ElementsAre(2));
  second.reset();
  EXPECT_FALSE(is_mapped(entry));
}

TEST(Loader, KeepsKernelsOfOneNameApart) {
  const LoadedCode one = load(kernel("x[0] = 1;"));
  const LoadedCode two = load(kernel("x[0] = 2;"));
  EXPECT_THAT(run(one, {0}), ElementsAre(1));
  EXPECT_THAT(run(two, {0}), ElementsAre(2));
}

TEST(Loader, ResolvesTheListedLibraryFunctions) {
  const std::string source = kernel("__builtin_memmove(x + 1, x, long(x[0])); x[0] = __builtin_fmaf(x[1], x[2], 1);");
  // Only SSE4.2 has no instruction for `fma`.
  const Isa isa = host_cpu().runs(Isa::Sse42) ? Isa::Sse42 : host_cpu().best();
  EXPECT_THAT(run(load(source, {.isa = isa}), {8, 3, 0}), ElementsAre(25, 8, 3));
}

TEST(Loader, SaysWhyAnObjectDoesNotLoad) {
  EXPECT_THAT([] { load(kernel("x[0] = getpid();", "extern \"C\" int getpid();")); },
              ThrowsMessage<Error>(HasSubstr("getpid")));
  EXPECT_THAT([] { load("int other() { return 1; }"); }, ThrowsMessage<Error>(HasSubstr("lanewise_entry")));
  const std::string object = compile(kernel(""), kForHost, Output::Object);
  for (const std::string& bad : {std::string(), std::string("text"), object.substr(0, object.size() / 2)}) {
    EXPECT_THROW(LoadedCode{bad}, Error);
  }
}

TEST(Loader, ShowsTheProcessNoSymbolOfLlvm) {
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "LLVMInitializeX86Target"), nullptr);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "_ZN4llvm11LLVMContextC1Ev"), nullptr);
}

}  // namespace
}  // namespace lanewise::jit::testing
