#include "cli/request.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace lanewise::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  lanewise run softmax.loop --arg x=x.npy --save y=y.npy
  lanewise emit softmax.loop --format asm --target avx512
  lanewise explain softmax.loop
  lanewise bench softmax.loop --threads 1

`lanewise COMMAND --help` lists a command's options.
Exit status: 0; 1 if a kernel fails as it runs; 2 for bad usage or source; 3 for a fault in lanewise.)";

template <class Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

/// An option whose value is one of a few words.
template <class Value, class Field>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Field& field, const Choices<Value>& choices,
                        const std::string& help) {
  std::vector<std::string_view> words;
  for (const auto& [word, value] : choices) words.push_back(word);
  const auto choose = [=, &field](const std::string& given) {
    const auto found = std::ranges::find(words, given);
    if (found == words.end()) {
      throw CLI::ValidationError(flag, fmt::format("'{}' is not one of {}", given, fmt::join(words, ", ")));
    }
    field = choices[found - words.begin()].second;
  };
  return command.add_option_function<std::string>(flag, choose, help)
      ->type_name(fmt::format("{}", fmt::join(words, "|")));
}

template <class Value>
CLI::Option* add_optional(CLI::App& command, const std::string& flag, std::optional<Value>& field,
                          const std::string& help) {
  return command.add_option_function<Value>(flag, [&field](const Value& value) { field = value; }, help);
}

CLI::Option* add_assignments(CLI::App& command, const std::string& flag, std::vector<Assignment>& field,
                             const std::string& help) {
  const auto split = [flag, &field](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
        throw CLI::ValidationError(flag, fmt::format("'{}' is not of the form NAME=VALUE", word));
      }
      field.push_back({word.substr(0, equals), word.substr(equals + 1)});
    }
  };
  return command.add_option_function<std::vector<std::string>>(flag, split, help)->allow_extra_args(false);
}

void add_compile_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Compiling");
  add_choice<Target>(
      command, "--target", options.target,
      {{"native", Target::Native}, {"sse4.2", Target::Sse42}, {"avx2", Target::Avx2}, {"avx512", Target::Avx512}},
      "The instruction set (default: native)");
  command.add_option("--threads", options.threads, "Threads to run on (default: one for each CPU)")->type_name("N");
  add_choice<Vectorize>(command, "--vectorize", options.vectorize,
                        {{"auto", Vectorize::Auto}, {"always", Vectorize::Always}, {"never", Vectorize::Never}},
                        "auto, the default, keeps a loop scalar where that is faster");
  add_optional(command, "--non-contiguous-limit", options.non_contiguous_limit,
               "A loop with more per-lane operations than N stays scalar")
      ->type_name("N");
  add_optional(command, "--non-contiguous-share", options.non_contiguous_share,
               "So does one where their share is over F, from 0 to 1")
      ->type_name("F");
  add_choice<Bounds>(command, "--bounds", options.bounds, {{"checked", Bounds::Checked}, {"trusted", Bounds::Trusted}},
                     "With trusted, you vouch for every access (default: checked)");
  command.add_flag("--deterministic", options.deterministic, "Give the same bits on any number of threads");
  command.add_flag("--contract", options.contract, "Allow a * b + c to be rounded once");
  command.add_flag_callback("--no-cache", [&options] { options.cache = false; }, "Neither read nor write the cache");
  command
      .add_option("--disable", options.disable,
                  fmt::format("Switch off an optimization: {}", fmt::join(optimization_names(), ", ")))
      ->type_name("PASS")
      ->delimiter(',')
      ->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, Command command, const std::string& name, const std::string& help,
                      Request& request) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([command, &request] { request.command = command; });
  if (command == Command::Bench) {
    added.add_option("FILE", request.files, ".loop files, or folders of them")->required()->type_name("");
  } else {
    const auto take = [&request](const std::string& file) { request.files = {file}; };
    added.add_option_function<std::string>("FILE", take, "A .loop file")->required()->type_name("");
  }
  add_optional(added, "--kernel", request.kernel, "Only the kernel of this name")->type_name("NAME");
  return added;
}

void add_commands(CLI::App& app, Request& request) {
  CLI::App& run = add_command(app, Command::Run, "run", "Compile a kernel and run it", request);
  CLI::App& emit = add_command(app, Command::Emit, "emit", "Print the C++, IR, LLVM IR or assembly", request);
  CLI::App& explain = add_command(app, Command::Explain, "explain", "Say what became of each loop, and why", request);
  CLI::App& bench = add_command(app, Command::Bench, "bench", "Time kernels", request);

  for (CLI::App* command : {&run, &bench}) {
    add_assignments(*command, "--arg", request.arguments, "Give a number or an array; other inputs are drawn")
        ->type_name("NAME=VALUE|FILE.npy");
  }
  add_assignments(run, "--save", request.saves, "Write a buffer to a file, and print no summary")
      ->type_name("NAME=FILE.npy");
  add_choice<Format>(emit, "--format", request.format,
                     {{"cpp", Format::Cpp}, {"ir", Format::Ir}, {"llvm", Format::Llvm}, {"asm", Format::Assembly}},
                     "The stage to print (default: cpp)");
  add_optional(emit, "--after", request.after,
               fmt::format("Print the IR after a pass: {}", fmt::join(pass_names(), ", ")))
      ->type_name("PASS");
  add_optional(emit, "-o,--output", request.output, "Write to a file")->type_name("OUT");
  for (CLI::App* command : {&explain, &bench}) command->add_flag("--json", request.json, "Print JSON");
  for (CLI::App* command : {&run, &emit, &explain, &bench}) add_compile_options(*command, request.options);
}

}  // namespace

std::variant<Request, ExitStatus> parse_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Compiles loops to vector code for the CPU, and runs them.", "lanewise");
  app.get_formatter()->column_width(40);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", fmt::format("lanewise {}", version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  app.group("Commands");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return fmt::format("lanewise: error: {}\nRun with --help for the usage.\n", error.what());
  });
  add_commands(app, request);
  app.footer(kFooter);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-') {
      std::cerr << fmt::format("lanewise: error: there is no command '{}'; use run, emit, explain or bench\n", argv[1]);
      return kBadUsage;
    }
    return app.exit(error) == 0 ? kSuccess : kBadUsage;
  }
  if (!app.get_subcommands().empty()) return request;
  std::cerr << app.help();
  return kBadUsage;
}

}  // namespace lanewise::cli
