#pragma once

// The loops of a kernel's assembly, as LLVM's comments mark them.

#include <string>
#include <string_view>
#include <vector>

namespace lanewise::explanation {

/// The instructions of a usual iteration of a loop, without those of the loops inside it.
struct MachineLoop {
  std::string label;  ///< Of its first block.
  std::string body;
  std::vector<int> branch_lines;  ///< The line of the C++ of each branch, in order.
  std::vector<int> lines;         ///< The same of each instruction.
  int spills = 0;                 ///< Stores of a register to the stack.
  int reloads = 0;
  int calls = 0;
  int shuffles = 0;
  // Instructions on floats.
  int additions = 0;
  int multiplications = 0;
  int divisions = 0;  ///< Square roots too.
  /// Of its additions, multiplications and multiply-adds, over all lanes. An `f64` counts twice.
  double f32_flops = 0;
};

/// `assembly` has line directives.
std::vector<MachineLoop> find_machine_loops(std::string_view assembly);

}  // namespace lanewise::explanation
