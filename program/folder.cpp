#include "program/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <random>

#include "ir/limits.h"
#include "program/standalone.h"

namespace lanewise {
namespace program {
namespace {

namespace fs = std::filesystem;

constexpr const char* kText = "program.lw";
constexpr const char* kWeights = "weights.safetensors";
constexpr const char* kHeader = "program.h";
constexpr const char* kObject = "program.o";
constexpr std::array<std::string_view, 4> kFiles = {kText, kWeights, kHeader, kObject};

[[noreturn]] void fail(std::string_view action, const fs::path& path, int cause = errno) {
  throw UsageError(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(cause)));
}

std::ifstream open_file(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) fail("read", path, EISDIR);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail("read", path);
  return stream;
}

/// No more than `limit` bytes, and nothing for what is no regular file.
std::string content_of(const fs::path& path, std::size_t limit) {
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  std::string bytes(error ? 0 : std::min(size, limit), '\0');
  if (!error) bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

fs::path resolved(const fs::path& folder) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (error || folder.empty()) fail("write", folder, error ? error.value() : ENOENT);
  return path.has_filename() ? path : path.parent_path();
}

/// A new folder beside the destination. Whatever has its name in the end is removed.
class Draft {
 public:
  explicit Draft(fs::path destination)
      : destination_(std::move(destination)),
        path_(destination_.parent_path() / fmt::format(".lanewise-{:08x}", std::random_device()())) {
    std::error_code error;
    fs::create_directories(destination_.parent_path(), error);
    if (error || !fs::create_directory(path_, error)) fail("write", destination_, error ? error.value() : EEXIST);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    for (const std::string_view name : kFiles) fs::remove(path_ / name, ignored);
    fs::remove(path_, ignored);
  }

  void write(const char* name, const std::vector<std::string_view>& parts) const {
    const auto close = [](std::FILE* open) { std::fclose(open); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen((path_ / name).c_str(), "wbe"), close);
    const auto is_written = [&](std::string_view part) {
      return part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1;
    };
    if (!file || !std::ranges::all_of(parts, is_written) || std::fflush(file.get()) != 0 ||
        fsync(fileno(file.get())) != 0) {
      fail("write", destination_ / name);
    }
  }

  void take_effect() const {
    std::error_code error;
    if (const fs::file_status old = fs::status(destination_, error); !error)
      fs::permissions(path_, old.permissions(), error);
    const bool is_working_folder = fs::equivalent(destination_, ".", error);
    if (std::rename(path_.c_str(), destination_.c_str()) != 0) {
      if (errno != ENOTEMPTY && errno != EEXIST) fail("write", destination_);
      if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) != 0)
        fail("replace", destination_);
    }
    if (is_working_folder) fs::current_path(destination_, error);
  }

 private:
  fs::path destination_;
  fs::path path_;
};

}  // namespace

bool is_saved_program(const fs::path& path) {
  std::error_code error;
  return fs::exists(path / kText, error);
}

Program read_program(const fs::path& folder) {
  const fs::path path = folder / kText;
  open_file(path);
  Program program = parse_program(content_of(path, ir::kMaxSourceBytes + 1), path.string());
  if (!program.state().functions.empty())
    throw UsageError(fmt::format("{} calls outside functions, which a saved program cannot", path.string()));
  return program;
}

void require_destination(const fs::path& folder) {
  const fs::path path = resolved(folder);
  std::error_code error;
  if (!fs::exists(path, error)) return;
  for (fs::directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::ranges::count(kFiles, name) > 0 && is_saved_program(path) && !entry->is_directory(error)) continue;
    throw UsageError(fmt::format("{} holds '{}', which is no part of a saved program; give a new or an empty folder",
                                 folder.string(), name));
  }
  if (error) fail("write", folder, error.value());
}

}  // namespace program

void save_program(const Program& program, const Constants& constants, const std::filesystem::path& folder,
                  const Options& options) {
  const Program::State& state = program.state();
  if (!state.functions.empty()) {
    throw UsageError(fmt::format("program '{}' cannot be saved, since it calls the outside function '{}'",
                                 state.signature.name(), state.functions.front()));
  }
  const std::vector<const Array*> arrays = program::match_constants(program, constants);
  program::require_destination(folder);
  const program::WeightsLayout layout = program::layout_of(program);
  const std::string object = program::c_object(program, layout, options);
  std::vector<std::string_view> weights = {layout.header};
  for (const std::size_t at : layout.order)
    weights.emplace_back(static_cast<const char*>(arrays[at]->data), state.constants[at].bytes);

  const program::Draft draft(program::resolved(folder));
  draft.write(program::kText, {state.text});
  draft.write(program::kWeights, weights);
  draft.write(program::kHeader, {program::c_header(program)});
  draft.write(program::kObject, {object});
  program::require_destination(folder);
  draft.take_effect();
}

CompiledProgram load_program(const std::filesystem::path& folder, const Options& options) {
  constexpr std::size_t kMaxObjectBytes = std::size_t{1} << 30;
  const Program program = program::read_program(folder);
  std::ifstream file = program::open_file(folder / program::kWeights);
  const program::Weights weights = program::read_weights(file, (folder / program::kWeights).string(), program);
  auto kernels = program::kernels_in(program::content_of(folder / program::kObject, kMaxObjectBytes), program, options);
  return CompiledProgram(std::make_shared<CompiledProgram::State>(
      program, kernels ? std::move(*kernels) : program::compile_kernels(program, options), weights));
}

}  // namespace lanewise
