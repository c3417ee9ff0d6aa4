// The engine's side of the benchmarks that `polyad bench` does not cover.
//
//   engine-bench layers SIZE WIDTH BATCH   each convolution of the VAE against the FMA peak
//   engine-bench cnn | mlp                 a user's own network, as in torch_peer.py
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "core/threads/parallel.hpp"
#include "ops/network/window.hpp"
#include "polyad/nn.hpp"
#include "polyad/optim.hpp"
#include "polyad/runtime.hpp"

namespace {

using namespace polyad;

double median_ms(int runs, const std::function<void()>& work) {
  constexpr int warm_up = 3;
  std::vector<double> times;
  for (int run = 0; run < warm_up + runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    if (run >= warm_up) times.push_back(taken.count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

#if defined(__x86_64__)
// Twelve independent chains of multiply-adds that never touch memory. Returns the operations done.
[[gnu::target("avx2,fma")]] double spin_on_fma() {
  constexpr int rounds = 1'000'000;
  using Lanes [[gnu::vector_size(32)]] = float;
  Lanes sums[12] = {};
  const Lanes factor = {};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Lanes& sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(factor));
  }
  return 2.0 * 8 * 12 * rounds;
}

double fma_peak_gflops() {
  if (!__builtin_cpu_supports("fma")) return 0;
  const double operations = spin_on_fma() * thread_count();
  return operations / 1e6 /
         median_ms(15, [] { parallel_for(thread_count(), [](Index, int) { spin_on_fma(); }); });
}
#else
double fma_peak_gflops() { return 0; }
#endif

void print_layer(const Window& w, double peak) {
  Rng rng;
  const Tensor image = rand(image_shape(w), rng);
  const Tensor weight = rand(weight_shape(w), rng);
  const Tensor output = rand(output_shape(w), rng);
  const Tensor result = empty({std::max({image.size(), weight.size(), output.size()})});
  const std::function<void()> passes[] = {
      [&] { backend().convolve(w, raw(image), raw(weight), {}, raw(result)); },
      [&] { backend().convolve_adjoint(w, raw(output), raw(weight), {}, raw(result)); },
      [&] { backend().convolve_weight_gradient(w, raw(image), raw(output), raw(result)); }};
  const double operations =
      2 * static_cast<double>(output.size() * w.y.kernel * w.x.kernel * w.channels);
  std::printf("%-20s %4d", to_string(image.shape()).c_str(), static_cast<int>(w.features));
  for (const auto& pass : passes) {
    const double ms = median_ms(15, pass);
    const double gflops = operations / 1e6 / ms;
    std::printf(" | %6.2f %7.0f %4.0f%%", ms, gflops, peak > 0 ? 100 * gflops / peak : 0);
  }
  std::printf("\n");
}

void print_layers(Index size, Index width, Index batch) {
  const double peak = fma_peak_gflops();
  std::printf("FMA peak on %d threads: %.0f GFLOP/s. Kernels: %s.\n", thread_count(), peak,
              std::string(active_kernels()).c_str());
  std::printf("Rates count the operations of direct convolution, so Winograd's can pass 100%%.\n");
  std::printf("%-25s | %-20s | %-20s | %s\n", "", "forward", "adjoint", "weight gradient");
  const char* const units = "    ms GFLOP/s  peak";
  std::printf("%-20s %4s | %s | %s | %s\n", "image", "out", units, units, units);
  for (Index channels = 3, features = width; size > 4;
       size /= 2, channels = features, features *= 2) {
    print_layer(window_over("layers", DType::f32, {batch, size, size, channels}, features, 4, 2, 1),
                peak);
  }
}

// The activations are separate layers, as a user coming from PyTorch would write them.
Sequential cnn(Rng& rng) {
  Sequential net;
  Index channels = 3;
  for (const Index features : {32, 64, 128}) {
    net.add(Conv2d(channels, features, 3, rng, {.padding = 1})).add(Lambda(relu)).add(MaxPool2d(2));
    channels = features;
  }
  net.add(Reshape({-1})).add(Linear(4 * 4 * channels, 10, rng));
  return net;
}

Sequential mlp(Rng& rng) {
  Sequential net;
  net.add(Linear(784, 512, rng)).add(Lambda(relu));
  net.add(Linear(512, 512, rng)).add(Lambda(relu));
  net.add(Linear(512, 10, rng));
  return net;
}

void print_step(const Sequential& net, const Shape& batch, int steps, Rng& rng) {
  const Tensor x = rand(batch, rng);
  const Tensor classes = cast(10 * rand({batch[0]}, rng), DType::i32);
  Adam adam(net.parameters(), {.learning_rate = 5e-4});
  std::printf("{\"step_ms\": %.4f}\n", median_ms(steps, [&] {
                cross_entropy(net(x), classes).backward();
                adam.step();
              }));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  Rng rng;
  if (words.size() == 4 && words[0] == "layers") {
    print_layers(std::stol(words[1]), std::stol(words[2]), std::stol(words[3]));
  } else if (words.size() == 1 && words[0] == "cnn") {
    print_step(cnn(rng), {128, 32, 32, 3}, 20, rng);
  } else if (words.size() == 1 && words[0] == "mlp") {
    print_step(mlp(rng), {128, 784}, 100, rng);
  } else {
    throw InputError("usage: engine-bench layers SIZE WIDTH BATCH | cnn | mlp");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
