// Uses that are easy to get wrong silently.
#include <cmath>

#include "backend/kernels.hpp"
#include "polyad/nn.hpp"
#include "polyad/optim.hpp"
#include "support/rejection.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("A shape viewed as a span has its rank for a length", "[core]") {
  const Shape shape{128, 32, 3};
  CHECK(std::span<const std::int64_t>(shape).size() == 3);
}

TEST_CASE("A blocked path gets no gradient, even an infinite one", "[ops]") {
  const Function floors[] = {
      [](const auto& in) { return relu(in[0]); },
      [](const auto& in) { return clamp(in[0], 0, 9); },
      [](const auto& in) { return maximum(in[0], 0.0); },
      [](const auto& in) { return -minimum(-in[0], 0.0); },
      [](const auto& in) {
        return max(concatenate({in[0], zeros({2, 1})}, 1), 1);
      },
      [](const auto& in) { return linear(in[0], eye(1), {}, Activation::relu()); },
  };
  for (const std::string& kernels : available_kernels()) {
    const RuntimeScope scope(kernels, 1);
    for (const Function& floor : floors) {
      const Tensor x = tensor({2, 1}, {-1, 4}).set_requires_grad();
      sum(sqrt(floor({x}))).backward();
      CHECK(x.grad().to_vector() == std::vector{0.0, 0.25});
    }
    CHECK(to_string(relu(tensor({2}, {-HUGE_VAL, -1}))) == "[0, 0] (f32 [2])");
    CHECK(std::isnan(relu(full({}, NAN)).item()));
    CHECK(std::isnan(max(concatenate({ones({20}), full({1}, NAN), ones({20})}, 0)).item()));
  }
}

TEST_CASE("A matrix times a batch is not copied for each of the batch", "[ops]") {
  const Tensor matrix = ones({128, 128}).set_requires_grad();
  const Tensor batch = ones({100, 128, 1}).set_requires_grad();
  const std::size_t before = memory_use().live_bytes;
  const Tensor product = matmul(matrix, batch);
  CHECK(memory_use().live_bytes - before < 1 << 20);
  CHECK(product.at({99, 127, 0}) == 128);
}

TEST_CASE("Optimizers refuse a parameter that is the result of an op", "[optim]") {
  const Tensor scaled = 0.1 * ones({3}).set_requires_grad();
  CHECK_REJECTS(Adam({scaled}), "result of an op");
  CHECK_REJECTS(minimize_lbfgs({scaled}, [&] { return sum(scaled); }), "result of an op");
}

TEST_CASE("Frozen parameters stay, and gradients can be dropped without a step", "[nn]") {
  Rng rng;
  Linear layer(2, 2, rng);
  const Tensor bias = layer.state().at("bias").set_requires_grad(false);
  REQUIRE(layer.parameters().size() == 1);
  sum(layer(ones({1, 2}))).backward();
  CHECK_FALSE(bias.grad().defined());
  CHECK(layer.parameters()[0].grad().defined());
  layer.clear_grads();
  CHECK_FALSE(layer.parameters()[0].grad().defined());
}

TEST_CASE("Dropout's masks resume from its state", "[nn]") {
  Rng rng;
  const Dropout original(0.5, rng);
  Dropout resumed(0.5, rng);
  const Tensor first = original(ones({64}));
  resumed.load_state(original.state());
  const Tensor second = original(ones({64}));
  CHECK_FALSE(identical(first, second));
  CHECK(identical(resumed(ones({64})), second));
}

TEST_CASE("An error within a network names the layer, once", "[nn]") {
  struct Wrapper : Module {
    Sequential& body = add_module("body", Sequential());
  };
  Rng rng;
  Wrapper net;
  Sequential block;
  block.add(Linear(3, 4, rng)).add(Linear(5, 2, rng)).add(MaxPool2d(2));
  net.body.add(Lambda(relu)).add(std::move(block));
  CHECK_THROWS_WITH(net.body(ones({1, 3})),
                    "layer 'body.1.1' (5 -> 2): linear: input [1, 4] does not fit weight [5, 2], "
                    "which is [in, out]");
  auto& inner = dynamic_cast<Sequential&>(net.body.at(1));
  CHECK_REJECTS(inner.at(0).forward(ones({1, 9})), "layer 'body.1.0'");
  inner.replace(1, Linear(4, 2, rng));
  CHECK_REJECTS(net.body(ones({1, 3})), "layer 'body.1.2': max_pool2d");
  CHECK(net.state().at("body.1.1.weight").shape() == Shape{4, 2});
  CHECK_REJECTS(inner.at(3), "layer 3");
}

TEST_CASE("load_state lists every mismatch", "[nn]") {
  Rng rng;
  Linear layer(2, 3, rng);
  CHECK_REJECTS(layer.load_state({{"weight", ones({3, 2})}, {"gain", ones({3})}}),
                "'bias' is missing", "'weight' has shape [3, 2], not [2, 3]",
                "'gain' is unexpected");
}

TEST_CASE("A parameter that starts from another's values is a leaf of its own", "[nn]") {
  struct Copy : Module {
    explicit Copy(const Tensor& source) : weight(add_parameter("weight", 2 * source)) {}
    Tensor weight;
  };
  const Tensor source = ones({1}).set_requires_grad();
  const Copy copy(source);
  Sgd sgd(copy.parameters(), {.learning_rate = 1});
  copy.weight.backward();
  sgd.step();
  CHECK(copy.weight.item() == 1);
  CHECK_FALSE(source.grad().defined());
}
