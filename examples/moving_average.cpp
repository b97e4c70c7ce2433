// Compiles a kernel from text, and runs it on two vectors.

#include <iostream>
#include <vector>

#include <lanewise/lanewise.hpp>

constexpr const char* kSource = R"(
kernel moving_average(size n, in x: f32[n + 2], out y: f32[n]) {
  for i < n { y[i] = (x[i] + x[i + 1] + x[i + 2]) / 3.0 }
})";

lanewise::Array view(std::vector<float>& values) { return {values.data(), lanewise::Type::F32, {std::ssize(values)}}; }

int main() {
  try {
    const lanewise::Kernel kernel = lanewise::parse(kSource).front();
    const lanewise::CompiledKernel compiled = lanewise::compile(kernel);

    std::vector<float> x = {3, 6, 9, 0, 3, 12};
    std::vector<float> y(x.size() - 2);
    compiled.run({{"x", view(x)}, {"y", view(y)}});  // n follows from the shapes.

    std::cout << "y =";
    for (const float value : y) std::cout << ' ' << value;
    std::cout << "\n\n" << lanewise::explain(kernel);
  } catch (const lanewise::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
