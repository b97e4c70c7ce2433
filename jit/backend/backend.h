#pragma once

// All that the shared library of Clang and LLVM exports. It knows nothing of vec/, so it seldom needs relinking.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "jit/analysis.h"
#include "jit/compiler.h"

#pragma GCC visibility push(default)

namespace lanewise::jit::backend {

/// What every kernel of one ISA starts from.
struct Prelude {
  std::string_view headers;    ///< A precompiled header.
  std::string_view instances;  ///< Bitcode of the functions whose bodies it leaves out.
  std::string_view math;       ///< Bitcode.
};

/// What a debugger is to call the entry point, and where it finds the source.
struct DebugNames {
  std::string function;
  std::string file;
};

struct Job {
  std::string_view source;
  CompileOptions options;
  Output output;
  Prelude prelude;
  std::string tuning;  ///< The CPU to choose and schedule instructions for.
  std::optional<DebugNames> debug;

  bool wants_lines() const { return debug || output == Output::AssemblyWithLines; }
};

std::string compile(const Job& job);

/// Makes a prelude from "jit/instances.h", given the text of each header by the path that includes it. Writes the
/// precompiled header to `output_path`, and returns the bitcode of the instances.
std::string precompile(const std::map<std::string, std::string>& headers, Isa isa, const std::string& output_path);

/// The tools that are notified when code is loaded.
struct Observers {
  bool debugger = false;  ///< Through gdb's JIT interface. The code must then never be unloaded.
  std::function<void(std::string_view symbol, std::uint64_t address, std::uint64_t size)> on_function;
};

/// Links `object` into this process against `imports` alone. The result points at `symbol` and owns the code.
std::shared_ptr<void> load(std::string_view object, const std::map<std::string_view, void*>& imports,
                           std::string_view symbol, const Observers& observers = {});

/// With the model of `cpu`, if LLVM has one.
std::optional<LoopAnalysis> analyze_loop(std::string_view body, Isa isa, const std::string& cpu);

std::string host_cpu_name();
std::set<std::string> host_cpu_features();

/// A cryptographic hash, as 32 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace lanewise::jit::backend

#pragma GCC visibility pop
