// A small network learns which points lie outside a circle.
#include <polyad/polyad.hpp>

#include <iostream>

using namespace polyad;

Tensor is_outside(const Tensor& points) { return cast(sum(square(points), 1) > 1.4, DType::i32); }

int main() {
  Rng rng(1);
  Sequential net;
  net.add(Linear(2, 32, rng, Activation::relu())).add(Linear(32, 2, rng));
  std::cout << net << '\n';

  const Tensor points = randn({1024, 2}, rng);
  const Tensor classes = is_outside(points);
  Adam adam(net.parameters(), {.learning_rate = 0.02});
  for (int epoch = 0; epoch < 40; ++epoch) {
    const Tensor order = randperm(1024, rng);
    for (int batch = 0; batch < 8; ++batch) {
      const Tensor rows = chunk(order, batch, 8);
      cross_entropy(net(gather(points, rows)), gather(classes, rows)).backward();
      adam.step();
    }
  }

  const NoGrad no_grad;
  const Tensor fresh = randn({2000, 2}, rng);
  const double accuracy = mean(equal(argmax(net(fresh)), is_outside(fresh))).item();
  std::cout << "accuracy on new points: " << accuracy << '\n';
  return accuracy > 0.96 ? 0 : 1;
}
