// A step of the build: precompiles vec/ with the very Clang, and the flags, that will read it back.

#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#include "jit/backend/backend.h"

namespace {

namespace jit = lanewise::jit;

std::string read(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  return text.str();
}

void write(const std::string& path, const std::string& bytes) {
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw std::runtime_error("usage: lanewise_precompile ISA_NUMBER OUTPUT_STEM HEADER...");
  std::map<std::string, std::string> headers;
  for (std::size_t i = 2; i < arguments.size(); ++i) headers[arguments[i]] = read(arguments[i]);
  const jit::Isa isa = jit::kIsas.at(std::stoul(arguments[0]));
  const std::string& stem = arguments[1];
  write(stem + "-instances.bc", jit::backend::precompile(headers, isa, stem + ".pch"));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
