#pragma once

// The command line's grammar. It keeps CLI11, which is slow to compile, in one file.

#include <functional>
#include <memory>

#include "cli/request.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace lanewise::cli {

/// How an option appears in `--help`.
struct Flag {
  std::string name;
  std::string placeholder;
  std::string help;
};

template <class Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

/// The options of one command. Parsing fills the fields, which must outlive it.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void file(Request& request);
  void files_or_folders(Request& request);
  /// Later options stand under this heading.
  void group(const std::string& heading);

  /// Giving the option sets `field` to `given`.
  void toggle(const std::string& name, bool& field, const std::string& help, bool given = true);

  /// `Value` is `std::string`, `int`, `std::int64_t` or `double`.
  template <class Value>
  void value(const Flag& flag, const std::function<void(const Value&)>& take);
  template <class Value>
  void value(const Flag& flag, Value& field) {
    value<Value>(flag, [&field](const Value& given) { field = given; });
  }
  template <class Value>
  void value(const Flag& flag, std::optional<Value>& field) {
    value<Value>(flag, [&field](const Value& given) { field = given; });
  }

  /// Adds to `field`. May be repeated, and takes several words with commas between.
  void list(const Flag& flag, std::vector<std::string>& field);
  /// May be repeated.
  void repeated(const Flag& flag, std::vector<std::string>& field);
  /// May be repeated.
  void assignments(const Flag& flag, std::vector<Assignment>& field);

  template <class Value, class Field>
  void choice(const std::string& name, Field& field, const Choices<Value>& choices, const std::string& help) {
    std::vector<std::string_view> words;
    for (const auto& [word, meaning] : choices) words.push_back(word);
    one_of(name, words, [choices, &field](std::size_t chosen) { field = choices[chosen].second; }, help);
  }

 private:
  void one_of(const std::string& name, const std::vector<std::string_view>& words,
              const std::function<void(std::size_t)>& take, const std::string& help);

  CLI::App& command_;
};

/// Parses `words` as the options that `declare` adds, and no others. Throws `UsageError`.
void parse_options(std::vector<std::string> words, const std::function<void(Flags&)>& declare);

class CommandLine {
 public:
  CommandLine(const std::string& description, std::string footer);
  ~CommandLine();

  /// `on_chosen` is called while parsing, if the command line names this command.
  Flags add_command(const std::string& name, const std::string& help, std::function<void()> on_chosen);

  /// A status means that help, the version or a complaint has been printed, and nothing is left to do.
  std::optional<ExitStatus> parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::string footer_;
  std::vector<std::string> names_;
};

}  // namespace lanewise::cli
