#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "aot/standalone.h"
#include "aot/vector_ir.h"
#include "cli/commands.h"
#include "cli/emit_benchmark.h"
#include "cli/files.h"
#include "cli/saved_program.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

enum class Product : std::uint8_t { Cpp, Ir, Llvm, Assembly, Header, Object, Source, Benchmark, Schedule, Vector };

const Choices<Product> kProducts = {{"cpp", Product::Cpp},           {"ir", Product::Ir},
                                    {"llvm", Product::Llvm},         {"asm", Product::Assembly},
                                    {"header", Product::Header},     {"object", Product::Object},
                                    {"source", Product::Source},     {"benchmark", Product::Benchmark},
                                    {"schedule", Product::Schedule}, {"vector", Product::Vector}};

class Emit : public Command {
 public:
  void declare(Flags& flags) override {
    flags.choice("--format", product_, kProducts,
                 "A stage of compiling (default: cpp); a C header, with the object or the C++ source that defines its "
                 "functions; or a Google Benchmark program");
    flags.value({"--after", "PASS", fmt::format("Print the IR after a pass: {}", fmt::join(pass_names(), ", "))},
                after_);
    flags.value(
        {"--prefix", "PREFIX", fmt::format("Start the C functions' names so (default: {})", aot::kDefaultPrefix)},
        prefix_);
    flags.assignments({"--arg", "NAME=VALUE", "Give the benchmark a size or a scalar"}, arguments_);
    flags.list(
        {"--constant", "BUFFER", "Put what depends only on this input into a kernel NAME_prepare, to be run once"},
        constants_);
    flags.value({"-o,--output", "OUT", "Write to a file"}, output_);
  }

  ExitStatus carry_out(const Request& request) const override {
    const Product product = product_.value_or(after_ ? Product::Ir : Product::Cpp);
    refuse_misplaced_options(product);
    require_not_a_source(output_, request);
    if (names_a_program(request)) {
      write_output(output_, make_for_program(product, request));
      return kSuccess;
    }
    bench::Source source = read_sources(request).front();
    if (!constants_.empty()) source.kernels = split_all(source.kernels, request.options);
    write_output(output_, make(product, source, request.options));
    return kSuccess;
  }

 private:
  void refuse_misplaced_options(Product product) const {
    if (after_ && product != Product::Ir) throw UsageError("--after prints the IR, so it goes only with --format ir");
    if (prefix_ && product != Product::Header && product != Product::Object && product != Product::Source) {
      throw UsageError("--prefix names C functions, so it goes only with --format header, object or source");
    }
    if (!arguments_.empty() && product != Product::Benchmark) {
      throw UsageError("--arg gives an input, so it goes only with --format benchmark");
    }
    if (!constants_.empty() && product == Product::Benchmark) {
      throw UsageError("--constant makes two kernels that run in turn, so it does not go with --format benchmark");
    }
    if (product == Product::Object && output_.value_or("-") == "-" && isatty(STDOUT_FILENO) != 0) {
      throw UsageError("an object is binary, and is not written to a terminal; name a file with -o");
    }
  }

  std::string make_for_program(Product product, const Request& request) const {
    if (prefix_ || !constants_.empty() || product == Product::Source || product == Product::Benchmark)
      throw UsageError("a saved program takes neither --prefix, --constant, --format source nor --format benchmark");
    if (product == Product::Header || product == Product::Object)
      return program_for_c(request, product == Product::Object);
    const auto [kernels, options] = program_kernels(request);
    return make(product, {.kernels = kernels}, options);
  }

  std::vector<Kernel> split_all(const std::vector<Kernel>& kernels, const Options& options) const {
    std::vector<Kernel> halves;
    for (const Kernel& kernel : kernels) {
      const ConstantSplit split = split_constants(kernel, constants_, options);
      halves.insert(halves.end(), {split.prepare, split.run});
    }
    return halves;
  }

  std::string make(Product product, const bench::Source& source, const Options& options) const {
    const std::vector<Kernel>& kernels = source.kernels;
    const auto signatures = [&] { return aot::signatures(kernels, prefix_ ? *prefix_ : aot::kDefaultPrefix); };
    switch (product) {
      case Product::Cpp: return emit(kernels, Format::Cpp, options);
      case Product::Ir: return after_ ? emit_ir_after(kernels, *after_, options) : emit(kernels, Format::Ir, options);
      case Product::Schedule: return emit(kernels, Format::Schedule, options);
      case Product::Vector: return aot::vector_ir(kernels, options);
      case Product::Llvm: return emit(kernels, Format::Llvm, options);
      case Product::Assembly: return emit(kernels, Format::Assembly, options);
      case Product::Header: return aot::c_header(signatures());
      case Product::Object: return aot::c_object(signatures(), options);
      case Product::Source: return aot::c_source(signatures(), options);
      case Product::Benchmark: break;
    }
    return benchmark_program(source, arguments_, options, output_.value_or("-"));
  }

  std::optional<Product> product_;
  std::optional<std::string> after_;
  std::optional<std::string> prefix_;
  std::vector<Assignment> arguments_;
  std::vector<std::string> constants_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> emit_command() { return std::make_unique<Emit>(); }

}  // namespace lanewise::cli
