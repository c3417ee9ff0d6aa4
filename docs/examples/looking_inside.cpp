// Where the time goes, where a NaN comes from, and what the plain kernels say.
#include <polyad/polyad.hpp>

#include <fstream>
#include <iostream>

using namespace polyad;

bool profile_training(const Sequential& net, const Tensor& pictures) {
  Adam adam(net.parameters());
  const Profiler profiler;
  for (int step = 0; step < 10; ++step) {
    mean(square(net(pictures))).backward();
    adam.step();
  }
  const Profile profile = profiler.profile();
  std::cout << profile << "\n\n";
  std::ofstream("trace.json") << profiler.chrome_trace();

  // The two convolutions of each step: a multiply-add per weight and position, and two activations.
  const double flops = 10.0 * 32 * (16 * 16 * 16 * (2 * 48 + 2) + 8 * 8 * 32 * (2 * 256 + 2));
  for (const ProfileEntry& entry : profile.entries) {
    if (entry.name == "conv2d" && entry.pass == "forward") return entry.flops == flops;
  }
  return false;
}

// The length of a zero vector is 0, but its gradient is 0 / 0.
bool find_nan() {
  const NanCheck nan_check;
  const Tensor x = tensor({2, 2}, {3, 4, 0, 0}).set_requires_grad();
  try {
    sum(sqrt(sum(square(x), 1))).backward();
  } catch (const Error& error) {
    std::cout << error.what() << "\n\n";
    return std::string(error.what()).starts_with("backward of square");
  }
  return false;
}

bool compare_kernels(const Sequential& net, const Tensor& pictures) {
  const std::string fast_kernels(active_kernels());
  const Tensor fast = net(pictures);
  use_kernels("reference");
  const double difference = max(abs(net(pictures) - fast)).item();
  use_kernels(fast_kernels);
  std::cout << fast_kernels << " and the plain kernels differ by " << difference << '\n';
  return difference < 1e-4;
}

int main() {
  Rng rng(1);
  const ConvOptions halving{.stride = 2, .padding = 1, .activation = Activation::relu()};
  Sequential net;
  net.add(Conv2d(3, 16, 4, rng, halving)).add(Conv2d(16, 32, 4, rng, halving));
  net.add(Reshape({-1})).add(Linear(8 * 8 * 32, 10, rng));
  const Tensor pictures = rand({32, 32, 32, 3}, rng);
  return profile_training(net, pictures) && find_nan() && compare_kernels(net, pictures) ? 0 : 1;
}
