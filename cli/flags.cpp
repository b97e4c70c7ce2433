#include "cli/flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <sstream>

#include "cli/files.h"

namespace lanewise::cli {

void Flags::file(Request& request) {
  const auto take = [&request](const std::string& file) { request.files = {file}; };
  command_.add_option_function<std::string>("FILE", take, "A .loop file, or the folder of a saved program")
      ->required()
      ->type_name("");
}

void Flags::files_or_folders(Request& request) {
  const auto take = [&request](const std::vector<std::string>& files) {
    request.files = files;
    request.takes_folders = true;
  };
  command_
      .add_option_function<std::vector<std::string>>("FILE", take,
                                                     ".loop files, or folders of them; for bench, also a saved program")
      ->required()
      ->type_name("");
}

void Flags::group(const std::string& heading) { command_.option_defaults()->group(heading); }

void Flags::toggle(const std::string& name, bool& field, const std::string& help, bool given) {
  const auto take = [&field, given](std::int64_t count) { field = (count > 0) == given; };
  command_.add_flag_function(name, take, help);
}

template <class Value>
void Flags::value(const Flag& flag, const std::function<void(const Value&)>& take) {
  command_.add_option_function<Value>(flag.name, take, flag.help)->type_name(flag.placeholder);
}

template void Flags::value(const Flag&, const std::function<void(const std::string&)>&);
template void Flags::value(const Flag&, const std::function<void(const int&)>&);
template void Flags::value(const Flag&, const std::function<void(const std::int64_t&)>&);
template void Flags::value(const Flag&, const std::function<void(const double&)>&);

void Flags::list(const Flag& flag, std::vector<std::string>& field) {
  repeated(flag, field);
  command_.get_option(flag.name)->delimiter(',');
}

void Flags::repeated(const Flag& flag, std::vector<std::string>& field) {
  const auto add = [&field](const std::vector<std::string>& words) {
    field.insert(field.end(), words.begin(), words.end());
  };
  command_.add_option_function<std::vector<std::string>>(flag.name, add, flag.help)
      ->type_name(flag.placeholder)
      ->allow_extra_args(false);
}

void Flags::assignments(const Flag& flag, std::vector<Assignment>& field) {
  const auto split = [name = flag.name, &field](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
        throw CLI::ValidationError(name, fmt::format("'{}' is not of the form NAME=VALUE", word));
      }
      field.push_back({word.substr(0, equals), word.substr(equals + 1)});
    }
  };
  command_.add_option_function<std::vector<std::string>>(flag.name, split, flag.help)
      ->type_name(flag.placeholder)
      ->allow_extra_args(false);
}

void Flags::one_of(const std::string& name, const std::vector<std::string_view>& words,
                   const std::function<void(std::size_t)>& take, const std::string& help) {
  value<std::string>({name, fmt::format("{}", fmt::join(words, "|")), help}, [=](const std::string& given) {
    const auto found = std::ranges::find(words, given);
    if (found == words.end()) {
      throw CLI::ValidationError(name, fmt::format("'{}' is not one of {}", given, fmt::join(words, ", ")));
    }
    take(found - words.begin());
  });
}

void parse_options(std::vector<std::string> words, const std::function<void(Flags&)>& declare) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  Flags flags(app);
  declare(flags);
  std::ranges::reverse(words);  // CLI11 takes them from the back.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.remaining_size() == 0) return;
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_single_name());
  throw UsageError(
      fmt::format("there is no option '{}'; the choices are: {}", app.remaining().front(), fmt::join(known, ", ")));
}

CommandLine::CommandLine(const std::string& description, std::string footer)
    : app_(std::make_unique<CLI::App>(description, "lanewise")), footer_(std::move(footer)) {
  app_->get_formatter()->column_width(40);
  app_->get_formatter()->label("SUBCOMMAND", "COMMAND");
  app_->set_version_flag("--version", fmt::format("lanewise {}", version()), "Print the version and exit");
  app_->require_subcommand(0, 1);
  app_->group("Commands");
  app_->failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return fmt::format("lanewise: error: {}\nRun with --help for the usage.\n", error.what());
  });
}

CommandLine::~CommandLine() = default;

Flags CommandLine::add_command(const std::string& name, const std::string& help, std::function<void()> on_chosen) {
  names_.push_back(name);
  return Flags(*app_->add_subcommand(name, help)->callback(std::move(on_chosen)));
}

std::optional<ExitStatus> CommandLine::parse(int argc, const char* const* argv) {
  // Only now, or the commands would inherit it.
  app_->footer(footer_);
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (app_->get_subcommands().empty() && argc > 1 && argv[1][0] != '-') {
      std::cerr << fmt::format("lanewise: error: there is no command '{}'; use {} or {}\n", argv[1],
                               fmt::join(names_.begin(), names_.end() - 1, ", "), names_.back());
      return kBadUsage;
    }
    std::ostringstream help;
    const int status = app_->exit(error, help);
    print(help.str());
    return status == 0 ? kSuccess : kBadUsage;
  }
  if (!app_->get_subcommands().empty()) return std::nullopt;
  std::cerr << app_->help();
  return kBadUsage;
}

}  // namespace lanewise::cli
