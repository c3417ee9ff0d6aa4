// Reverse-mode autodiff on scalars, and a picture of its graph.
#include <polyad/polyad.hpp>

#include <cmath>
#include <fstream>
#include <iostream>

using namespace polyad;

int main() {
  const Tensor x = full({}, 2, DType::f64).set_requires_grad();
  const Tensor y = full({}, 5, DType::f64).set_requires_grad();
  const Tensor f = log(x) + x * y - sin(y);

  std::ofstream("scalars.dot") << to_dot(f, {{"x", x}, {"y", y}, {"f", f}});
  f.backward();
  std::cout << "f     = " << f << "\ndf/dx = " << x.grad() << "\ndf/dy = " << y.grad() << '\n';

  // By hand, df/dx = 1/x + y and df/dy = x - cos(y).
  const double error = std::hypot(x.grad().item() - 5.5, y.grad().item() - (2 - std::cos(5)));
  return error < 1e-12 ? 0 : 1;
}
