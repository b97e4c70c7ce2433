// lanewise-check-aot: builds the kernels of `.loop` files ahead of time, and holds their results and their failures
// against the interpreter's.

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "api/arguments.h"
#include "api/kernel.h"
#include "api/scalar.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/selection.h"
#include "ir/interpreter.h"
#include "tests/aot/check/program.h"
#include "tests/support/ulps.h"

namespace lanewise::testing {
namespace {

namespace fs = std::filesystem;

using Fault = std::optional<std::string>;

/// The library must give the very same bits and messages. It is far quicker than the interpreter on large kernels.
enum class Oracle { Interpreter, Library, Both };

struct Settings {
  cli::Request request;
  Toolchain toolchain;
  int batch = 64;
  Oracle oracle = Oracle::Interpreter;
};

struct Case {
  const bench::Source& source;
  const Kernel& kernel;
};

std::string describe(const bench::Finished& run) {
  return fmt::format("status {} \"{}{}\"", run.status, run.output, run.errors);
}

/// The first element that is further than `ulps` from the expected one. All but `f32` and `f64` must be equal.
Fault first_beyond(int ulps, const bench::Inputs& actual, const bench::Inputs& expected) {
  for (const auto& [name, tensor] : expected.arrays) {
    const bench::Tensor& result = actual.arrays.at(name);
    for (std::int64_t i = 0; i < tensor.length(); ++i) {
      if (std::memcmp(result.element(i), tensor.element(i), size_of(tensor.type())) == 0) continue;
      const double got = api::to_double(result.at(i));
      const double wanted = api::to_double(tensor.at(i));
      if (tensor.type() == Type::F32 && is_within<float>(got, wanted, ulps)) continue;
      if (api::is_floating(tensor.type()) && is_within(got, wanted, ulps)) continue;
      return fmt::format("{}[{}] is {}, not {}", name, i, api::to_text(result.at(i)), api::to_text(tensor.at(i)));
    }
  }
  return std::nullopt;
}

Fault against_interpreter(const Case& each, const bench::Finished& run, const bench::Inputs& actual,
                          const bench::Inputs& inputs) {
  const bench::Inputs expected = inputs.copy();
  const api::BoundArguments arguments(each.kernel, expected.arguments());
  if (const auto failure = ir::interpret(each.kernel.state().ir, arguments.pointers())) {
    // Any of the values that fail may be the one reported.
    const std::string location = failure->message.substr(0, failure->message.find(": "));
    if (run.status == 1 && run.output.starts_with(location + ": ")) return std::nullopt;
    return fmt::format("{}, where the interpreter says: {}", describe(run), failure->message);
  }
  if (run.status != 0) return describe(run);
  if (Fault fault = bench::first_difference(actual, expected)) return fault;
  constexpr std::string_view kComment = "# tolerance ";
  const std::size_t at = each.source.text.find(kComment);
  if (at == std::string::npos) return std::nullopt;
  return first_beyond(std::stoi(each.source.text.substr(at + kComment.size())), actual, expected);
}

Fault against_library(const Case& each, const bench::Finished& run, const bench::Inputs& actual,
                      const bench::Inputs& inputs, const Options& options) {
  const bench::Inputs expected = inputs.copy();
  try {
    compile(each.kernel, options).run(expected.arguments());
  } catch (const RunError& error) {
    return run.output == error.what() ? Fault() : fmt::format("{}, where it says: {}", describe(run), error.what());
  }
  if (run.status != 0) return describe(run);
  return first_beyond(0, actual, expected);
}

Fault check(const Case& each, const Program& program, std::size_t position, const Settings& settings) {
  const Options& options = settings.request.options;
  const bench::Inputs inputs = bench::draw_inputs(each.source, each.kernel);
  const bench::Inputs actual = inputs.copy();
  const bench::Finished run = program.call(position, actual, options.threads);
  if (settings.oracle != Oracle::Library) {
    if (Fault fault = against_interpreter(each, run, actual, inputs)) return fault;
  }
  if (settings.oracle == Oracle::Interpreter) return std::nullopt;
  const Fault fault = against_library(each, run, actual, inputs, options);
  return fault ? "unlike the library: " + *fault : fault;
}

/// The number of wrong kernels. A compiler is slow to start, so one program holds them all.
int check_batch(std::span<const Case> cases, const Settings& settings, const fs::path& folder) {
  std::vector<Kernel> kernels;
  for (const Case& each : cases) kernels.push_back(each.kernel);
  const Program program(kernels, settings.request.options, settings.toolchain, folder);
  int wrong = 0;
  for (std::size_t position = 0; position < cases.size(); ++position) {
    const Case& each = cases[position];
    if (const Fault fault = check(each, program, position, settings)) {
      cli::print(fmt::format("{}, kernel '{}': {}\n", each.source.file_name, each.kernel.name(), *fault));
      ++wrong;
    }
  }
  return wrong;
}

int check_all(const Settings& settings) {
  if (settings.batch < 1) throw UsageError("--batch must be 1 or more");
  const std::vector<bench::Source> sources = cli::read_sources(settings.request);
  std::vector<Case> cases;
  for (const bench::Source& source : sources) {
    for (const Kernel& kernel : source.kernels) cases.push_back({source, kernel});
  }
  // It stays after a compiler's error, which names the files in it.
  std::string folder = fs::temp_directory_path() / "lanewise-aot-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw Error("cannot make the folder " + folder);
  int wrong = 0;
  for (std::span<const Case> rest = cases; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(settings.batch, rest.size());
    wrong += check_batch(rest.first(count), settings, folder);
    rest = rest.subspan(count);
  }
  fs::remove_all(folder);
  cli::print(fmt::format("{} of {} kernels are right\n", cases.size() - wrong, cases.size()));
  return wrong == 0 ? 0 : 1;
}

void declare_command(cli::Flags& flags, const cli::Flag& flag, std::vector<std::string>& command) {
  flags.value<std::string>(flag, [&command](const std::string& text) {
    command.clear();
    std::istringstream words(text);
    for (std::string word; words >> word;) command.push_back(word);
  });
}

int run(int argc, const char* const* argv) {
  Settings settings;
  Toolchain& toolchain = settings.toolchain;
  cli::CommandLine line("Checks kernels that are compiled ahead of time against the interpreter.", "");
  const auto choose_source = [&] {
    if (toolchain.cpp_compiler.empty()) toolchain.cpp_compiler = {"g++"};
  };
  std::array commands = {line.add_command("object", "Link lanewise's objects", [] {}),
                         line.add_command("source", "Build lanewise's C++ with another compiler", choose_source)};
  declare_command(commands[1], {"--cxx", "COMMAND", "The C++ compiler (default: g++)"}, toolchain.cpp_compiler);
  for (cli::Flags& flags : commands) {
    flags.files_or_folders(settings.request);
    declare_command(flags, {"--cc", "COMMAND", "The C compiler, which also links (default: cc)"}, toolchain.c_compiler);
    declare_command(flags, {"--emulator", "COMMAND", "What runs the program"}, toolchain.emulator);
    flags.value({"--batch", "N", "Kernels in one program (default: 64)"}, settings.batch);
    flags.choice<Oracle>("--against", settings.oracle,
                         {{"interpreter", Oracle::Interpreter}, {"library", Oracle::Library}, {"both", Oracle::Both}},
                         "What gives the right results (default: interpreter)");
    cli::declare_compile_options(flags, settings.request);
  }
  if (const auto status = line.parse(argc, argv)) return *status;
  settings.request.options.threads = std::max(settings.request.options.threads, 1);
  return check_all(settings);
}

}  // namespace
}  // namespace lanewise::testing

int main(int argc, char** argv) {
  try {
    return lanewise::testing::run(argc, argv);
  } catch (const std::exception& error) {
    lanewise::cli::print_error(error.what());
    return 2;
  }
}
