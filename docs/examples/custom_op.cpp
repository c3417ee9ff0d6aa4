// An op of your own, with its gradient: the running sum of a vector.
#include <polyad/polyad.hpp>

#include <iostream>
#include <numeric>

using namespace polyad;

// y[i] = x[0] + ... + x[i], so x[i] receives grad[i] + ... + grad[last].
Tensor running_sum(const Tensor& x) {
  Tensor y = empty(x.shape(), DType::f64);
  const auto terms = x.values<double>();
  std::partial_sum(terms.begin(), terms.end(), y.mutable_values<double>().begin());

  return record("running_sum", y, {x}, [](const Tensor& grad, InputGradients& inputs) {
    Tensor passed = empty(grad.shape(), DType::f64);
    const auto parts = grad.values<double>();
    std::partial_sum(parts.rbegin(), parts.rend(), passed.mutable_values<double>().rbegin());
    inputs.add(0, passed);
  });
}

// The same with a likely slip: the gradient is summed from the wrong end.
Tensor faulty_running_sum(const Tensor& x) {
  return record(
      "faulty", running_sum(x.detach()), {x},
      [](const Tensor& grad, InputGradients& inputs) { inputs.add(0, running_sum(grad)); });
}

int main() {
  const Tensor x = tensor({4}, {1, 2, 3, 4}, DType::f64);
  std::cout << running_sum(x) << '\n';

  const GradientCheck right = check_gradients({x}, [&] { return running_sum(x); });
  const GradientCheck wrong = check_gradients({x}, [&] { return faulty_running_sum(x); });
  std::cout << right << '\n' << wrong << '\n';
  return right.passed && !wrong.passed && running_sum(x).at({3}) == 10 ? 0 : 1;
}
