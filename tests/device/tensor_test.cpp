// How tensors follow their ops to a device and back.
#include <cmath>
#include <thread>

#include "backend/device.hpp"
#include "backend/kernels.hpp"
#include "polyad/inspect.hpp"
#include "polyad/optim.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"

namespace polyad::testing {
namespace {

using Values = std::vector<double>;

TEST_CASE("values cross only when the other side needs them", "[device]") {
  const OnDevice on_device;
  const DeviceCounts& counts = chosen_device()->counts();
  const std::int64_t uploads = counts.uploads, downloads = counts.downloads;
  Tensor x = tensor({2}, {1, 2});
  CHECK(counts.uploads == uploads);
  const Tensor y = x * x + reshape(x, {1, 2});
  CHECK(x.to_vector() == Values{1, 2});
  CHECK(counts.uploads == uploads + 1);
  CHECK(counts.downloads == downloads);
  CHECK(y.at({0, 0}) + y.at({0, 1}) == 8);
  CHECK(counts.downloads == downloads + 1);

  x.mutable_values<float>()[0] = 5;
  x.assign(x + 1);
  CHECK(x.detach().to_vector() == Values{6, 3});
  CHECK(counts.uploads == uploads + 2);
}

TEST_CASE("indices that start on the host see what a device then writes", "[device]") {
  const OnDevice on_device;
  CHECK(eye(2, DType::i32).to_vector() == Values{1, 0, 0, 1});
}

TEST_CASE("a graph and an optimizer may change devices at any point", "[device]") {
  const auto train = [](const std::vector<std::string>& devices) {
    const OnDevice restorer("cpu");
    std::size_t turn = 0;
    const auto move_on = [&] { use_device(devices[turn++ % devices.size()]); };
    const Tensor weight = tensor({3}, {1, -2, 3}, DType::f64).set_requires_grad();
    Adam adam({weight}, {.learning_rate = 0.1});
    for (int step = 0; step < 8; ++step) {
      move_on();
      const Tensor loss = sum(square(leaky_relu(weight) - 1));
      move_on();
      loss.backward();
      static_cast<void>(
          weight.grad().to_vector());  // Both copies are current, and one is added to.
      sum(weight).backward();
      move_on();
      adam.step();
    }
    return weight.to_vector();
  };
  const Values expected = train({"cpu"});
  CHECK(relative_error(train({"cpu", test_device()}), expected) < 1e-12);
  CHECK(relative_error(train({"emulated", test_device(), "cpu", test_device()}), expected) < 1e-12);
}

TEST_CASE("indices are checked without waiting, unless the device computed them", "[device]") {
  const OnDevice on_device;
  const DeviceCounts& counts = chosen_device()->counts();
  const Tensor table = exp(arange(4));
  chosen_device()->synchronize();
  const std::int64_t waits = counts.waits;
  Rng rng(1);
  const Tensor batch = gather(indices({3, 0, 2}), slice(randperm(3, rng), 0, 0, 2));
  gather(table, batch);
  Tensor largest = argmax(table);
  one_hot(largest, 4);
  CHECK(counts.waits == waits);

  CHECK_REJECTS(one_hot(largest, 3), "index 3 is outside [0, 3)");
  CHECK_REJECTS(gather(table, cast(table, DType::i32)), "index 7 is outside [0, 4)");
  largest.assign(full({}, 9));
  CHECK_REJECTS(one_hot(largest, 4), "index 9");
}

TEST_CASE("long axes reduce as on the CPU, with their ties and NaNs", "[device]") {
  Rng rng(2);
  const Tensor whole = cast(40 * rand({3, 5000, 2}, rng), DType::i32);
  Tensor gapped = cast(whole, DType::f32);
  for (const int place : {4001, 9001, 20064}) gapped.mutable_values<float>()[place] = NAN;
  const Tensor picks = cast(700 * rand({300}, rng), DType::i32);
  const Tensor many_picks = cast(40 * rand({1601}, rng), DType::i32);
  const auto run = [&](const std::string& device) {
    const OnDevice on_device(device);
    const Tensor table = zeros({700, 2}).set_requires_grad();
    gather(table, picks).backward(reshape(arange(600), {300, 2}));
    const Tensor short_table = zeros({2, 40, 3}).set_requires_grad();
    gather(short_table, many_picks, 1).backward(reshape(arange(9606), {2, 1601, 3}));
    const auto without_nan = [](const Tensor& x) { return cast(x, DType::i32); };
    return std::vector{argmax(whole, 1),
                       argmax(gapped, 1),
                       argmax(cast(gapped, DType::f64), 1),
                       without_nan(max(gapped, 1)),
                       without_nan(min(gapped, 1) - 1),
                       table.grad(),
                       short_table.grad(),
                       cast(tensor({4}, {3e9, -3e9, NAN, -7.9}), DType::i32)};
  };
  const std::vector<Tensor> expected = run("cpu"), actual = run(test_device());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    CHECK(identical(actual[i], expected[i]));
  }
}

TEST_CASE("a convolution in several blocks matches the CPU's", "[device]") {
  // A sample's patches take 72 MiB on a GPU. convolution_test.cpp has blocks for the emulation.
  const std::int64_t side = test_device() == "cuda" ? 256 : 4;
  Rng rng(3);
  const std::vector inputs{randn({9, side, side, 16}, rng), randn({3, 3, 16, 2}, rng)};
  const auto run = [&](const std::string& device) {
    const OnDevice on_device(device);
    return result_and_gradients(
        [](const auto& in) { return conv2d(in[0], in[1], {}, {.padding = 1}); }, inputs,
        DType::f64);
  };
  const std::vector<Tensor> expected = run("cpu"), actual = run(test_device());
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK(relative_error(actual[i], expected[i]) < 1e-11);
}

TEST_CASE("a full device says so, and then goes on", "[device]") {
  const OnDevice on_device;
  Device& device = *chosen_device();
  CHECK_THROWS_AS(zeros({1 << 20, 1 << 20}), std::bad_alloc);
  CHECK_THROWS_WITH(zeros({1 << 20, 1 << 20}),
                    ContainsSubstring("device is out of memory: 4194304 MiB more are needed"));
  CHECK(sum(ones({1000})).item() == 1000);

  const std::int64_t allocations = device.counts().allocations;
  ones({990});
  CHECK(device.counts().allocations == allocations);
  release_cached_memory();
  ones({990});
  CHECK(device.counts().allocations == allocations + 1);
}

TEST_CASE("a device's cache is released after a switch back to the CPU", "[device]") {
  const OnDevice on_device;
  const DeviceCounts& counts = chosen_device()->counts();
  ones({990});
  use_device("cpu");
  release_cached_memory();
  use_device(test_device());
  const std::int64_t allocations = counts.allocations;
  ones({990});
  CHECK(counts.allocations == allocations + 1);
}

TEST_CASE("small ops share a launch, and keep their order among large ones", "[device]") {
  const OnDevice on_device;
  const DeviceCounts& counts = chosen_device()->counts();
  Tensor x = zeros({100});
  chosen_device()->synchronize();
  const std::int64_t launches = counts.launches;
  for (int i = 0; i < 20; ++i) x = flip(x, 0) + 1;
  CHECK(counts.launches - launches <= 2);
  for (int i = 0; i < 300; ++i) {
    x = x + 1;
    if (i % 100 == 0) x = max(broadcast_to(x, {500, 100}), 0) + tensor({1}, {1});
  }
  CHECK(x.to_vector() == Values(100, 323));
}

TEST_CASE("Adam takes one launch for many parameters, each at its own rate", "[device]") {
  const auto train = [](const std::string& device) {
    const OnDevice on_device(device);
    Adam adam({});
    std::vector<Tensor> parameters;
    for (int i = 0; i < 100; ++i) {
      parameters.push_back(arange(i % 7 * 50).set_requires_grad());
      adam.add_parameters({parameters.back()}, i);
    }
    sum(sin(concatenate(parameters, 0))).backward();
    const std::int64_t launches = device == "cpu" ? 0 : chosen_device()->counts().launches.load();
    adam.step();
    if (device != "cpu") CHECK(chosen_device()->counts().launches - launches == 2);
    return concatenate(parameters, 0).detach();
  };
  CHECK(relative_error(train(test_device()), train("cpu")) < 1e-6);
}

TEST_CASE("products are exact unless TF32 is allowed", "[device]") {
  const OnDevice on_device;
  Rng rng(4);
  const std::int64_t side = test_device() == "cuda" ? 1024 : 64;
  const Tensor a = randn({side, side}, rng);
  const Tensor expected = matmul(cast(a, DType::f64), cast(a, DType::f64));
  allow_tf32(true);
  const double rounded = relative_error(matmul(a, a), expected);
  allow_tf32(false);
  CHECK(rounded < 2e-3);
  CHECK(relative_error(matmul(a, a), expected) < 2e-6);
}

TEST_CASE("threads share a device, and the tensors that they read", "[device]") {
  const OnDevice on_device;
  const Tensor from_host = arange(500), from_device = ones({500});
  Values totals(4);
  std::vector<std::thread> threads;
  for (double& total : totals) {
    threads.emplace_back([&] {
      for (int round = 0; round < 20; ++round)
        total += from_device.at({round}) * matmul(from_host, from_device).item();
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(totals == Values(4, 20 * 124750));
}

TEST_CASE("the profiler waits for each op, and the NaN check sees the device", "[device]") {
  const OnDevice on_device;
  const Tensor x = ones({3});
  const std::int64_t waits = chosen_device()->counts().waits;
  {
    const Profiler profiler;
    exp(x);
  }
  CHECK(chosen_device()->counts().waits > waits);
  const NanCheck check;
  CHECK_THROWS_WITH(log(-x), ContainsSubstring("log"));
}

TEST_CASE("an unknown or missing device is refused, and nothing changes", "[device]") {
  const OnDevice on_device;
  CHECK_REJECTS(use_device("gpu"), "'gpu'", "cpu, cuda, emulated");
  if (available_devices() == std::vector<std::string>{"cpu", "emulated"})
    CHECK_REJECTS(use_device("cuda"), "cannot use the cuda device: ");
  CHECK(active_device() == test_device());
}

}  // namespace
}  // namespace polyad::testing
