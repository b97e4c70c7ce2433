#pragma once

// Reading the JSON files that lanewise keeps: tuning records and baselines. Every fault is a `UsageError`.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

using Json = nlohmann::ordered_json;

/// A value in a file, which knows its place for the sake of messages.
class Field {
 public:
  Field(const Json& value, std::string_view file, std::string path = "")
      : value_(value), file_(file), path_(std::move(path)) {}

  const Json& json() const { return value_; }

  [[noreturn]] void refuse(std::string_view wanted) const {
    constexpr std::size_t kShown = 40;
    const std::string found = value_.dump(-1, ' ', true);
    throw UsageError(fmt::format("{}: {} must be {}, not {}{}", file_, path_, wanted, found.substr(0, kShown),
                                 found.size() > kShown ? "..." : ""));
  }

  void require(bool condition, std::string_view wanted) const {
    if (!condition) refuse(wanted);
  }

  std::optional<Field> find(const std::string& key) const {
    require(value_.is_object(), "an object");
    if (!value_.contains(key) || value_[key].is_null()) return std::nullopt;
    return Field(value_[key], file_, path_ + "." + key);
  }

  Field at(const std::string& key) const {
    if (auto field = find(key)) return *field;
    throw UsageError(fmt::format("{}: {}.{} is missing", file_, path_, key));
  }

  std::vector<std::string> keys() const {
    require(value_.is_object(), "an object");
    std::vector<std::string> all;
    for (const auto& item : value_.items()) all.push_back(item.key());
    return all;
  }

  std::vector<Field> elements() const {
    require(value_.is_array(), "an array");
    std::vector<Field> fields;
    for (const Json& element : value_) fields.emplace_back(element, file_, fmt::format("{}[{}]", path_, fields.size()));
    return fields;
  }

  std::string text() const {
    require(value_.is_string(), "a string");
    return value_;
  }

  bool boolean() const {
    require(value_.is_boolean(), "true or false");
    return value_;
  }

  double number() const {
    require(value_.is_number(), "a number");
    return value_;
  }

  bool is_within(std::uint64_t low, std::uint64_t high) const {
    return value_.is_number_unsigned() && value_.get<std::uint64_t>() >= low && value_.get<std::uint64_t>() <= high;
  }

  int count() const {
    require(is_within(1, INT32_MAX), "a positive integer");
    return value_;
  }

  std::int64_t size() const {
    require(is_within(0, INT64_MAX), "an integer from 0");
    return value_;
  }

 private:
  const Json& value_;
  std::string_view file_;
  std::string path_;
};

/// A kind of file, which says what it is in the keys "format" and "version".
struct StoredFormat {
  /// Such as "baseline".
  std::string_view kind;
  int newest_version;

  std::string name() const { return fmt::format("lanewise {}", kind); }

  Json document(Json kernels) const {
    return {{"format", name()}, {"version", newest_version}, {"kernels", std::move(kernels)}};
  }

  Json read(std::string_view text, std::string_view file) const {
    Json found = parse(text, file);
    if (!found.contains("format") || found["format"] != name()) {
      refuse(file, fmt::format(R"(it lacks "format": "{}")", name()));
    }
    if (const int stored = Field(found, file).at("version").count(); stored > newest_version) {
      throw UsageError(fmt::format("{} is a {} of version {}, and lanewise {} reads only up to version {}", file, kind,
                                   stored, version(), newest_version));
    }
    return found;
  }

 private:
  [[noreturn]] void refuse(std::string_view file, std::string_view cause) const {
    throw UsageError(fmt::format("{} is not a {}: {}", file, kind, cause));
  }

  Json parse(std::string_view text, std::string_view file) const {
    // Copying and printing JSON recurse.
    const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
      constexpr int kMaxDepth = 64;
      if (depth > kMaxDepth) refuse(file, "it nests too deeply");
      return true;
    };
    try {
      return Json::parse(text, limit_depth);
    } catch (const Json::exception& error) {
      // Without the library's code in front, and the bytes last read behind, which need not be text.
      std::string_view cause = error.what();
      cause.remove_prefix(cause.find(' ') + 1);
      refuse(file, cause.substr(0, cause.find("; last read")));
    }
  }
};

/// A file's name need not be UTF-8, so bytes that are not are replaced.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lanewise::api
