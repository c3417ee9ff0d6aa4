// The engine's side of the benchmarks that `polyad bench` does not cover.
//
//   engine-bench layers SIZE WIDTH BATCH   each convolution of the VAE against the FMA peak
//   engine-bench JOB...                    a line with the milliseconds of each job, such as mlp
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "bench/layers.hpp"
#include "core/threads/parallel.hpp"
#include "ops/network/window.hpp"

namespace {

using namespace polyad;
using namespace polyad::bench;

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
#define POLYAD_SPIN_ON_FMA(name, features, lanes)                                               \
  [[gnu::target(features)]] double name() {                                                     \
    constexpr int rounds = 1'000'000;                                                           \
    using Lanes [[gnu::vector_size(4 * (lanes))]] = float;                                      \
    Lanes sums[12] = {};                                                                        \
    const Lanes factor = {};                                                                    \
    for (int round = 0; round < rounds; ++round) {                                              \
      _Pragma("GCC unroll 12") for (Lanes & sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : \
                                                                     "+v"(sum) : "v"(factor));  \
    }                                                                                           \
    return 2.0 * (lanes)*12 * rounds;                                                           \
  }
POLYAD_SPIN_ON_FMA(spin_with_avx2, "avx2,fma", 8)
POLYAD_SPIN_ON_FMA(spin_with_avx512, "avx512f", 16)

double fma_peak_gflops() {
  if (!__builtin_cpu_supports("fma")) return 0;
  const auto spin = active_kernels() == "avx512" ? spin_with_avx512 : spin_with_avx2;
  return spin() * thread_count() / 1e6 /
         median_ms(15, [&] { parallel_for(thread_count(), [&](Index, int) { spin(); }); });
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

Sequential resnet18() {
  Parts parts;
  Sequential net =
      chain(parts.convolution(3, 64, 7, 2), parts.batch_norm(64, true), MaxPool2d(3, 2, 1));
  net.add(parts.residual_blocks(64, {64, 64, 128, 128, 256, 256, 512, 512}));
  net.add(GlobalAvgPool2d()).add(parts.linear(512, 1000)).set_training(false);
  return net;
}

double step_ms(const Sequential& net, const Shape& batch, int steps, Rng& rng) {
  const Tensor x = rand(batch, rng);
  const Tensor classes = cast(10 * rand({batch[0]}, rng), DType::i32);
  Adam adam(net.parameters(), {.learning_rate = 5e-4});
  return median_ms(steps, [&] {
    cross_entropy(net(x), classes).backward();
    adam.step();
  });
}

using Inputs = std::vector<Tensor>;

// A function of random tensors. If it trains, its backward pass is timed too.
struct Job {
  std::vector<Shape> shapes;
  std::function<Tensor(const Inputs&)> function;
  bool trains = false;

  double time(Rng& rng) const {
    Inputs inputs;
    for (const Shape& shape : shapes) inputs.push_back(randn(shape, rng).set_requires_grad(trains));
    const Tensor gradient = randn_like(function(inputs), rng);
    return median_ms(9, [&] {
      const Tensor result = function(inputs);
      if (trains) result.backward(gradient);
      for (Tensor& input : inputs) input.clear_grad();
    });
  }
};

// torch_networks.py has the same ones.
std::map<std::string, Job> single_ops(Rng& rng) {
  const Shape square{1024, 1024}, pictures{8, 32, 32, 128};
  const Tensor picks = cast(1023 * rand({4096}, rng), DType::i32);
  const auto convolving = [](const ConvOptions& options) {
    return [=](const Inputs& in) { return conv2d(in[0], in[1], {}, options); };
  };
  return {
      {"transposed-product",
       {{{8, 256}, {50257, 256}},
        [](const Inputs& in) { return matmul(in[0], transpose(in[1])); }}},
      {"short-axis",
       {{{8, 4096, 8, 2}, {8, 1, 8, 1}}, [](const Inputs& in) { return in[0] - in[1]; }}},
      {"sin", {{square}, [](const Inputs& in) { return sin(in[0]); }}},
      {"gelu", {{square}, [](const Inputs& in) { return gelu(in[0]); }, true}},
      {"randn", {{}, [square, &rng](const Inputs&) { return randn(square, rng); }}},
      {"permute",
       {{pictures},
        [](const Inputs& in) {
          return permute(in[0], {0, 3, 1, 2});
        }}},
      {"concatenate", {{pictures, pictures}, [](const Inputs& in) { return concatenate(in, -1); }}},
      {"gather", {{{1024, 256}}, [picks](const Inputs& in) { return gather(in[0], picks); }, true}},
      {"max", {{pictures}, [](const Inputs& in) { return max(in[0], 1); }}},
      {"grouped", {{pictures, {3, 3, 4, 128}}, convolving({.padding = 1, .groups = 32}), true}},
      {"dilated", {{pictures, {3, 3, 128, 128}}, convolving({.padding = 2, .dilation = 2}), true}},
      {"transposed-convolution",
       {{{1, 256, 256, 32}, {4, 4, 16, 32}},
        [](const Inputs& in) {
          return conv_transpose2d(in[0], in[1], {}, {.stride = 2, .padding = 1});
        }}},
  };
}

double job_ms(const std::string& name) {
  Rng rng;
  if (name == "cnn") return step_ms(cnn(rng), {128, 32, 32, 3}, 20, rng);
  if (name == "mlp") return step_ms(mlp(rng), {128, 784}, 100, rng);
  if (name == "resnet18") {
    const NoGrad no_grad;
    const Sequential net = resnet18();
    return Job{{{1, 224, 224, 3}}, [&](const Inputs& in) { return net(in[0]); }}.time(rng);
  }
  const auto jobs = single_ops(rng);
  if (!jobs.contains(name)) throw InputError("there is no job called " + name);
  return jobs.at(name).time(rng);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) throw InputError("usage: engine-bench layers SIZE WIDTH BATCH | JOB...");
  if (words.size() == 4 && words[0] == "layers") {
    print_layers(std::stol(words[1]), std::stol(words[2]), std::stol(words[3]));
    return 0;
  }
  for (const std::string& name : words) std::printf("%s %.4f ms\n", name.c_str(), job_ms(name));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
