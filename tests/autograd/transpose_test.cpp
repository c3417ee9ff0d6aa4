// A transpose is made only when it is read. That may show in nothing but time and memory.
#include <chrono>
#include <thread>

#include "backend/kernels.hpp"
#include "polyad/autograd.hpp"
#include "polyad/optim.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// Made at once, by another route.
Tensor plain_transpose(const Tensor& x) { return stack(unbind(x, -2), -1); }

}  // namespace

TEST_CASE("A product reads a transposed factor where it is, in both directions", "[autograd]") {
  Rng rng(1);
  const Tensor table = randn({2000, 64}, rng).set_requires_grad(),
               h = randn({2, 64}, rng).set_requires_grad();
  const std::size_t before = memory_use().live_bytes, bytes = sizeof(float) * table.size();
  const Tensor transposed = transpose(table), y = matmul(h, transposed);
  CHECK(memory_use().live_bytes - before < bytes / 4);
  sum(square(y)).backward();
  CHECK(identical(y, matmul(h, transposed + 0)));
  CHECK(relative_error(table.grad(), 2 * matmul(plain_transpose(y), h)) < 1e-6);
}

TEST_CASE("A transpose keeps the values that its operand had", "[autograd]") {
  ON_EACH_DEVICE;
  Rng rng(2);
  Tensor x = randn({2, 3, 4}, rng).set_requires_grad();
  const std::function<void()> changes[] = {[&] { x.mutable_values<float>()[1] += 1; },
                                           [&] { x.assign(x + 1); },
                                           [&] { x.assign(reshape(transpose(x), x.shape())); },
                                           [&] { reshape(x, {24}).assign(zeros({24})); },
                                           [&] {
                                             sum(x).backward();
                                             Sgd({x}, {.learning_rate = 0.1}).step();
                                           }};
  for (const auto& change : changes) {
    const Tensor expected = plain_transpose(x), first = transpose(x), second = transpose(x);
    change();
    const Tensor later = transpose(x), expected_later = plain_transpose(x);
    change();
    CHECK(identical(first, expected));
    CHECK(identical(matmul(second, ones({3, 1})), matmul(expected, ones({3, 1}))));
    CHECK(identical(later, expected_later));
  }
}

TEST_CASE("Writing to a transpose leaves its operand alone", "[autograd]") {
  const Tensor x = tensor({2, 2}, {1, 2, 3, 4});
  Tensor once = transpose(x), twice = transpose(transpose(x));
  once.mutable_values<float>()[0] = twice.mutable_values<float>()[0] = 9;
  CHECK(x.to_vector() == std::vector<double>{1, 2, 3, 4});
  CHECK(once.to_vector() == std::vector<double>{9, 3, 2, 4});
  CHECK(matmul(once, tensor({2}, {1, 0})).to_vector() == std::vector<double>{9, 2});
}

TEST_CASE("Transposed factors have the gradients of plain ones, however often they are used",
          "[autograd]") {
  ON_EACH_DEVICE;
  Rng rng(3);
  const auto results = [](auto flipped, const std::vector<Tensor>& inputs) {
    const auto function = [&](const std::vector<Tensor>& in) {
      const Tensor shared = flipped(in[1]);
      const Tensor once = matmul(flipped(in[0]), shared);
      const Tensor looped = matmul(matmul(once, shared), flipped(in[1])) + matmul(once, in[1]);
      return matmul(looped, reshape(flipped(reshape(in[1], {2, 8})), {4, 4}));
    };
    return result_and_gradients(function, inputs, DType::f64);
  };
  for (const Shape& left : {Shape{4, 3}, Shape{2, 4, 3}}) {
    const std::vector<Tensor> inputs{randn(left, rng), randn({4, 4}, rng)};
    const auto expected = results(plain_transpose, inputs);
    const auto actual = results([](const Tensor& x) { return transpose(x); }, inputs);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK(relative_error(actual[i], expected[i]) < 1e-12);
  }
}

TEST_CASE("Several threads may read one transpose at once", "[autograd]") {
  Rng rng(4);
  const Tensor x = randn({40, 30}, rng), expected = plain_transpose(x), v = randn({30}, rng);
  const Tensor expected_product = matmul(v, expected);
  for (int round = 0; round < 20; ++round) {
    const Tensor shared = transpose(x);
    Tensor product, own;
    std::thread first([&] { product = matmul(v, shared); }),
        second([&] { own = transpose(x) - shared; });
    first.join();
    second.join();
    CHECK(identical(product, expected_product));
    CHECK(max(abs(own)).item() == 0);
  }
}

TEST_CASE("A kept span does not reach into earlier transposes", "[autograd]") {
  Tensor buffer = zeros({2, 2});
  const std::span<float> values = buffer.mutable_values<float>();
  const Tensor before = transpose(buffer);
  values[1] = 1;
  CHECK(before.at({1, 0}) == 0);
}

TEST_CASE("One thread may change a tensor while another multiplies by its transpose",
          "[autograd]") {
  const Tensor x = ones({512, 256}), nothing = zeros({256, 256});
  for (int round = 0; round < 20; ++round) {
    Tensor weight = ones({256, 256}), product;
    const Tensor transposed = transpose(weight);
    std::thread reader([&] { product = matmul(x, transposed); });
    std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
    weight.assign(nothing);
    reader.join();
    CHECK(min(product).item() == 256);
  }
}

TEST_CASE("Looking at a transpose does not change the rounding of small products", "[autograd]") {
  Rng rng(5);
  const Tensor x = randn({300, 20}, rng), weight = randn({32, 20}, rng);
  const auto results = [&](bool looks) {
    const auto function = [&](const std::vector<Tensor>& in) {
      const Tensor transposed = transpose(in[1]);
      if (looks) transposed.values<float>();
      return matmul(in[0], transposed);
    };
    return result_and_gradients(function, {x, weight}, DType::f32);
  };
  for (const int i : {0, 1, 2}) CHECK(identical(results(true)[i], results(false)[i]));
}
