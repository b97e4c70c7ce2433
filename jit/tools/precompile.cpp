// A step of the build: precompiles vec/kernel.h with the very Clang, and the flags, that will read it back.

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

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw std::runtime_error("usage: lanewise_precompile ISA_NUMBER OUTPUT HEADER...");
  std::map<std::string, std::string> headers;
  for (std::size_t i = 2; i < arguments.size(); ++i) headers[arguments[i]] = read(arguments[i]);
  jit::backend::precompile(headers, jit::kIsas.at(std::stoul(arguments[0])), arguments[1]);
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
