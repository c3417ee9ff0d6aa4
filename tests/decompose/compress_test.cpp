// A layer whose weight has low rank is the same function after it has been compressed.
#include "polyad/decompose.hpp"
#include "polyad/inspect.hpp"
#include "polyad/optim.hpp"
#include "support/devices.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

void give_rank(Layer& layer, std::int64_t rank) {
  Tensor weight = layer.state().at("weight");
  const std::int64_t in = weight.shape()[-2], out = weight.shape()[-1];
  const CpDecomposition cp{ones({rank}, DType::f64),
                           {random_f64({weight.size() / (in * out), rank}, 1),
                            random_f64({in, rank}, 2), random_f64({out, rank}, 3)}};
  weight.assign(reshape(reconstruct(cp), weight.shape()));
}

std::int64_t count_of(const Module& module) { return summarize(module).front().parameters; }

TEST_CASE("a compressed convolution keeps its window, its bias and its activation", "[decompose]") {
  ON_EACH_DEVICE;
  const Factorization factorization = GENERATE(Factorization::tucker, Factorization::cp);
  const Size2d kernel = GENERATE(Size2d{3, 2}, Size2d{1, 1});
  const std::int64_t in = GENERATE(3, 6);
  Rng rng;
  Conv2d layer(in, 7, kernel, rng,
               {.stride = {2, 1},
                .padding = 1,
                .activation = Activation::leaky_relu(),
                .dilation = 2,
                .end_padding = 2});
  give_rank(layer, 3);
  const Tensor x = randn({2, 5, 5, in}, rng);
  // CP's ridge shrinks the weight a little.
  CHECK(relative_error(compress(layer, {.factorization = factorization, .rank = 3})(x), layer(x)) <
        (factorization == Factorization::cp ? 2e-3 : 1e-5));
}

TEST_CASE("a share gives the highest rank that fits", "[decompose]") {
  Rng rng;
  const Conv2d convolution(8, 12, 3, rng);
  const Linear linear(30, 20, rng);
  for (const Layer* const layer : std::initializer_list<const Layer*>{&convolution, &linear}) {
    for (const Factorization factorization : {Factorization::tucker, Factorization::cp}) {
      const Sequential small = compress(*layer, {.factorization = factorization});
      const std::int64_t rank = small.state().at("0.weight").shape()[-1];
      CHECK(4 * count_of(small) <= count_of(*layer));
      CHECK(4 * count_of(compress(*layer, {.factorization = factorization, .rank = rank + 1})) >
            count_of(*layer));
    }
  }
  CHECK(compress(convolution, {.rank = 2, .out_rank = 5}).state().at("1.weight").shape() ==
        Shape{3, 3, 2, 5});
  CHECK(compress(Conv2d(32, 64, 3, rng)).state().at("1.weight").shape() == Shape{3, 3, 16, 16});
  CHECK_REJECTS(compress(linear, {.share = 0.01}), "rank 1");
  CHECK_REJECTS(compress(linear, {.rank = 21}), "at most 20");
  CHECK_REJECTS(compress(BatchNorm(3)), "Linear");
  CHECK_REJECTS(compress(Conv2d(4, 4, 3, rng, {.groups = 2})), "groups");
}

TEST_CASE("a compressed network trains on, and its state loads into one compressed alike",
          "[decompose]") {
  Rng rng;
  const auto build = [&] {
    Sequential net;
    net.add(Linear(12, 10, rng, Activation::relu())).add(Linear(10, 2, rng));
    net.convert_to(DType::f64);
    net.replace(0, compress(net.at(0), {.share = 0.5}));
    return net;
  };
  Sequential net = build(), copy = build();
  const Tensor x = random_f64({8, 12}, 1), y = random_f64({8, 2}, 2);
  const Tensor first = net.state().at("0.0.weight").clone();
  const double before = squared_error(net(x), y).item();
  CHECK(minimize_lbfgs(net.parameters(), [&] { return squared_error(net(x), y); }).loss <
        before / 10);
  CHECK_FALSE(identical(net.state().at("0.0.weight"), first));
  copy.load_state(net.state());
  CHECK(identical(copy(x), net(x)));
}

}  // namespace
}  // namespace polyad::testing
