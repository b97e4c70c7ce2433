// Compiles the softmax of a transposed matrix plus a bias, and shows the program, its plan and a few results.

#include <iostream>

#include "program.h"

using arrays::Expr;

Expr softmax(const Expr& x, std::size_t axis) {
  const Expr e = arrays::map("exp", {x - max(x, axis)});
  return e / sum(e, axis);
}

int main() {
  try {
    const Expr x = arrays::input("x", {64, 32});
    const Expr bias = arrays::input("bias", {64});
    const arrays::Program program(softmax(transpose(x, 0, 1) + bias, 1));
    std::cout << program.lowered().text() << '\n' << lanewise::explain(program.lowered().kernels()) << '\n';

    arrays::Tensor ramp{{64}, {}};
    for (int i = 0; i < 64; ++i) ramp.elements.push_back(-static_cast<float>(i));
    const arrays::Tensor y = program.run({{"x", {{64, 32}, std::vector<float>(64 * 32)}}, {"bias", ramp}});
    std::cout << "y[0] = " << y.elements[0] << ' ' << y.elements[1] << ' ' << y.elements[2] << " ...\n";
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
