#include "tests/aot/check/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "aot/standalone.h"
#include "api/arguments.h"
#include "cli/files.h"

namespace lanewise::testing {
namespace {

constexpr const char* kDriver = LANEWISE_SOURCE_DIR "/tests/aot/check/driver.c";

/// A function of one type for each entry point, and the table of them.
std::string calls_header(std::span<const aot::Signature> signatures) {
  constexpr std::string_view kParameters = "(void** arguments, const lw_thread_pool* pool, lw_aot_error* error)";
  std::string text = "#include \"kernels.h\"\n";
  std::string table;
  for (const auto& [kernel, function, order] : signatures) {
    std::string passed;
    for (const std::size_t position : order) {
      const Parameter& parameter = kernel.parameters()[position];
      const std::string read = parameter.is_buffer() ? "" : fmt::format("*({}*)", aot::c_type(parameter));
      passed += fmt::format("{}arguments[{}], ", read, position);
    }
    text += fmt::format("static lw_status call_{0}{1} {{ (void)arguments; return {0}({2}pool, error); }}\n", function,
                        kParameters, passed);
    table += fmt::format("call_{}, ", function);
  }
  return text + fmt::format("static lw_status (*const kCalls[]){} = {{{}}};\n", kParameters, table);
}

void build(std::vector<std::string> command, const std::string& flags, const std::vector<std::string>& paths) {
  std::istringstream words(flags + " -Wall -Wextra -Wshadow -Werror");
  for (std::string word; words >> word;) command.push_back(word);
  command.insert(command.end(), paths.begin(), paths.end());
  const bench::Finished compiler = bench::run_process(command);
  if (compiler.status != 0) throw Error(fmt::format("{}\n{}", fmt::join(command, " "), compiler.errors));
}

}  // namespace

Program::Program(std::vector<Kernel> kernels, const Options& options, Toolchain toolchain, std::filesystem::path folder)
    : kernels_(std::move(kernels)), toolchain_(std::move(toolchain)), folder_(std::move(folder)) {
  const std::vector<aot::Signature> signatures = aot::signatures(kernels_);
  const std::string object = folder_ / "kernels.o";
  cli::write_whole(folder_ / "kernels.h", {aot::c_header(signatures)});
  cli::write_whole(folder_ / "calls.h", {calls_header(signatures)});
  if (toolchain_.cpp_compiler.empty()) {
    cli::write_whole(object, {aot::c_object(signatures, options)});
  } else {
    cli::write_whole(folder_ / "kernels.cpp", {aot::c_source(signatures, options)});
    build(toolchain_.cpp_compiler, aot::compiler_flags(api::resolve(options)) + " -fno-exceptions",
          {"-I", LANEWISE_SOURCE_DIR, "-I", LANEWISE_XSIMD_DIR, "-c", folder_ / "kernels.cpp", "-o", object});
  }
  build(toolchain_.c_compiler, "-std=c99 -pedantic -pthread",
        {"-I", folder_, kDriver, object, "-lm", "-o", folder_ / "driver"});
}

bench::Finished Program::call(std::size_t kernel, const bench::Inputs& inputs, int threads) const {
  const std::vector<Parameter>& parameters = kernels_[kernel].parameters();
  const api::BoundArguments bound(kernels_[kernel], inputs.arguments());
  std::vector<std::span<char>> arguments;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Parameter& parameter = parameters[position];
    arguments.emplace_back(
        static_cast<char*>(bound.pointers()[position]),
        parameter.is_buffer() ? inputs.arrays.at(parameter.name).byte_count() : size_of(parameter.type));
  }

  const std::string file = folder_ / "arguments";
  std::vector<std::string> command = toolchain_.emulator;
  command.insert(command.end(), {folder_ / "driver", std::to_string(kernel), std::to_string(threads), file});
  std::ofstream before(file, std::ios::binary);
  for (const std::span<char> bytes : arguments) {
    before.write(bytes.data(), bytes.size());
    command.push_back(std::to_string(bytes.size()));
  }
  before.close();

  bench::Finished finished = bench::run_process(command);
  std::ifstream after(file, std::ios::binary);
  for (const std::span<char> bytes : arguments) after.read(bytes.data(), bytes.size());
  if (!before || !after) throw Error("cannot pass the arguments through " + file);
  return finished;
}

}  // namespace lanewise::testing
