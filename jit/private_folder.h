#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lanewise::jit {

/// Owns a file descriptor, or none if it is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// A folder that belongs to this user, that nobody else can write, and that is not a link. It is held open, so it
/// cannot be swapped for another after that check. No failure of the disk is reported.
class PrivateFolder {
 public:
  enum class IfMissing : bool { Fail, Create };

  struct File {
    std::string name;
    std::size_t size;
    std::chrono::nanoseconds last_use;
  };

  static std::optional<PrivateFolder> open(const std::filesystem::path& path, IfMissing if_missing);
  std::optional<PrivateFolder> subfolder(const std::string& name, IfMissing if_missing) const;

  /// Reads a private file of at most `limit` bytes, and marks it as just used.
  std::optional<std::string> read(const std::string& name, std::size_t limit) const;
  /// The file appears whole or not at all. A process that is killed meanwhile leaves a draft under another name.
  void publish(const std::string& name, std::string_view content) const;
  void remove(const std::string& name) const;
  std::vector<File> files() const;

 private:
  explicit PrivateFolder(Descriptor folder) : folder_(std::move(folder)) {}

  static std::optional<PrivateFolder> open_at(int parent, const char* name);

  Descriptor folder_;
};

}  // namespace lanewise::jit
