// A small network learns which points lie inside a circle.
#include <polyad/polyad.hpp>

#include <cstdio>

using namespace polyad;

int main() {
  Rng rng(1);
  const Tensor points = randn({512, 2}, rng);
  const Tensor outside = cast(clamp(sum(square(points), 1), 0, 1), DType::i32);

  Sequential net;
  net.add(Linear(2, 32, rng, Activation::relu())).add(Linear(32, 2, rng));
  Adam adam(net.parameters(), {.learning_rate = 0.03});
  for (int step = 0; step < 300; ++step) {
    cross_entropy(net(points), outside).backward();
    adam.step();
  }
  const double loss = cross_entropy(net(points), outside).item();
  std::printf("loss %.3f\n", loss);
  return loss < 0.1 ? 0 : 1;
}
