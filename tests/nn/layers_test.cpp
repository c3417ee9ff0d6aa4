#include <cmath>

#include "polyad/nn.hpp"
#include "polyad/require.hpp"
#include "support/devices.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using I = const Index&;

Sequential classifier(std::uint64_t seed) {
  Rng rng(seed);
  Sequential net;
  net.add(Conv2d(2, 3, 3, rng, {.padding = 1}, Bias::none)).add(BatchNorm(3)).add(MaxPool2d(2));
  net.add(ConvTranspose2d(3, 4, 2, rng, {.stride = 2})).add(AvgPool2d(2)).add(Reshape({-1}));
  net.add(Dropout(0.5, rng)).add(Linear(16, 5, rng));
  return net;
}

Tensor pictures() { return cast(random_f64({6, 4, 4, 2}, 1), DType::f32); }

TEST_CASE("a module names its state, and its layers apply their ops", "[nn]") {
  Sequential net = classifier(1);
  NamedTensors state = net.state();
  std::string listing;
  for (const auto& [name, values] : state) listing += join_text(name, values.shape(), ' ');
  CHECK(listing ==
        "0.weight[3, 3, 2, 3] 1.running_mean[3] 1.running_variance[3] 1.scale[3] 1.shift[3] "
        "3.bias[4] 3.weight[2, 2, 4, 3] 6.masks[2] 7.bias[5] 7.weight[16, 5] ");
  CHECK(net.parameters().size() == 7);

  net.set_training(false);
  Tensor x = conv2d(pictures(), state["0.weight"], {}, {.padding = 1}) / std::sqrt(1 + 1e-5);
  x = conv_transpose2d(max_pool2d(x, 2), state["3.weight"], state["3.bias"], {.stride = 2});
  x = matmul(reshape(avg_pool2d(x, 2), {6, 16}), state["7.weight"]) + state["7.bias"];
  CHECK(relative_error(net(pictures()), x) < 1e-6);
}

TEST_CASE("state moves between modules, buffers included", "[nn]") {
  ON_EACH_DEVICE;
  Sequential source = classifier(1), target = classifier(2);
  CHECK_FALSE(identical(source(pictures()), source(pictures())));  // Dropout draws new masks.
  source.set_training(false);
  target.set_training(false);
  const Tensor expected = source(pictures());
  CHECK_FALSE(identical(target(pictures()), expected));

  target.load_state(source.state());
  source.state().at("7.bias").assign(ones({5}));  // It was a copy.
  CHECK(identical(target(pictures()), expected));
  CHECK(target.state().at("1.running_mean").at({0}) != 0);

  target.convert_to(DType::f64);
  const Tensor wide = target(cast(pictures(), DType::f64));
  CHECK(relative_error(wide, expected) < 1e-6);
  sum(wide).backward();
  for (const Tensor& parameter : target.parameters()) CHECK(parameter.grad().dtype() == DType::f64);
}

TEST_CASE("state that does not fit is refused, and changes nothing", "[nn]") {
  Sequential net = classifier(1);
  NamedTensors state = classifier(2).state();
  SECTION("a wrong shape") { state["7.weight"] = zeros({5, 16}); }
  SECTION("a missing name") { state.erase("7.weight"); }
  SECTION("an extra name") { state["7.weights"] = zeros({1}); }
  CHECK_REJECTS(net.load_state(state), "7.weight");
  CHECK(identical(net.state().at("0.weight"), classifier(1).state().at("0.weight")));
}

TEST_CASE("a layer used twice has its parameters listed once", "[nn]") {
  Rng rng;
  const auto shared = std::make_shared<Linear>(2, 2, rng);
  Sequential net;
  net.add(shared).add(Lambda([](const Tensor& x) { return tanh(x); })).add(shared);
  CHECK(net.parameters().size() == 2);
  CHECK(identical(net(ones({1, 2})), (*shared)(tanh((*shared)(ones({1, 2}))))));
}

TEST_CASE("weights start as in PyTorch", "[nn]") {
  ON_EACH_DEVICE;
  Rng rng;
  const auto check_uniform = [](const Module& layer, double fan_in) {
    const Tensor scaled = layer.state().at("weight") * std::sqrt(fan_in);
    CHECK(max(abs(scaled)).item() == Approx(1).margin(0.01));
    CHECK(mean(square(scaled)).item() == Approx(1.0 / 3).margin(0.02));
  };
  check_uniform(Linear(100, 50, rng), 100);
  check_uniform(Conv2d(8, 40, 4, rng), 8 * 16);
  check_uniform(ConvTranspose2d(8, 40, 4, rng), 40 * 16);  // PyTorch counts the outputs here.

  const Embedding embedding(100, 50, rng, 2);
  const Tensor table = embedding.state().at("weight");
  CHECK(mean(square(table)).item() == Approx(4).margin(0.3));
  CHECK(identical(embedding(indices({7})), slice(table, 0, 7, 8)));
}

// The first `modes` of these.
Index first(int modes, const Index& values) { return {values.begin(), values.begin() + modes}; }

std::vector<PlainArray> factors_of(const Module& layer, int modes) {
  std::vector<PlainArray> factors;
  for (int mode = 0; mode < modes; ++mode) {
    factors.emplace_back(layer.state().at(join_text("factor.", mode)));
  }
  return factors;
}

// Forms the full tensor from `entry`(index, output), and contracts it with one vector per mode.
void check_against_full_tensor(const MultilinearLayer& layer, const Index& extents,
                               std::int64_t out, const std::function<double(I)>& entry) {
  constexpr std::int64_t batch = 2;
  Shape full_shape(extents);
  full_shape.push_back(out);
  const PlainArray whole(tabulate(full_shape, entry));

  // Odd modes get indices, and even ones dense rows.
  std::vector<Tensor> inputs;
  std::vector<PlainArray> rows;
  for (std::size_t mode = 0; mode < extents.size(); ++mode) {
    const bool dense = mode % 2 == 0;
    inputs.push_back(dense ? random_f64({batch, extents[mode]}, mode) : indices({1, 0}));
    rows.emplace_back(dense ? inputs.back() : one_hot(inputs.back(), extents[mode]));
  }
  const Tensor expected = tabulate({batch, out}, [&](I at) {
    return sum_over(Shape(extents), [&](Index i) {
      double product = 1;
      for (std::size_t mode = 0; mode < i.size(); ++mode) product *= rows[mode]({at[0], i[mode]});
      i.push_back(at[1]);
      return product * whole(i);
    });
  });
  const Tensor result = layer(inputs);
  CHECK(relative_error(result, expected) < 1e-12);

  // The map is linear in each parameter, so <parameter, gradient> is the result itself.
  sum(result).backward();
  for (const Tensor& parameter : layer.parameters()) {
    CHECK(sum(parameter * parameter.grad()).item() == Approx(sum(expected).item()).epsilon(1e-10));
  }
}

TEST_CASE("CP and Tucker layers equal their full tensors", "[nn]") {
  ON_EACH_DEVICE;
  const int modes = GENERATE(1, 2, 3, 4, 5);
  const Index extents = first(modes, {3, 2, 4, 2, 2}), ranks = first(modes, {2, 3, 1, 2, 2});
  Rng rng(modes);

  SECTION("CP") {
    CpLayer layer(extents, 3, 4, rng);
    layer.convert_to(DType::f64);
    const auto factors = factors_of(layer, modes);
    const PlainArray output(layer.state().at("output"));
    check_against_full_tensor(layer, extents, 3, [&](I i) {
      return sum_over({4}, [&](I r) {
        double product = output({r[0], i.back()});
        for (int mode = 0; mode < modes; ++mode) product *= factors[mode]({i[mode], r[0]});
        return product;
      });
    });
  }
  SECTION("Tucker") {
    TuckerLayer layer(extents, 3, ranks, 2, rng);
    layer.convert_to(DType::f64);
    Shape core_shape(ranks);
    core_shape.push_back(2);
    const auto factors = factors_of(layer, modes);
    const PlainArray core(reshape(layer.state().at("core"), core_shape));
    const PlainArray output(layer.state().at("output"));
    check_against_full_tensor(layer, extents, 3, [&](I i) {
      return sum_over(core_shape, [&](I r) {
        double product = core(r) * output({r.back(), i.back()});
        for (int mode = 0; mode < modes; ++mode) product *= factors[mode]({i[mode], r[mode]});
        return product;
      });
    });
  }
}

TEST_CASE("CP and Tucker layers run where the full tensor would have 10^42 entries", "[nn]") {
  ON_EACH_DEVICE;
  Rng rng;
  const Index extents(14, 1000);
  const std::vector<Tensor> inputs(14, indices({999, 0}));
  CHECK(CpLayer(extents, 3, 4, rng)(inputs).shape() == Shape{2, 3});
  CHECK(TuckerLayer(extents, 3, Index(14, 2), 2, rng)(inputs).shape() == Shape{2, 3});
}

TEST_CASE("layers refuse wrong sizes and inputs", "[nn]") {
  Rng rng;
  const CpLayer layer({3, 4}, 2, 2, rng);
  CHECK_REJECTS(layer({indices({0})}), "2");
  CHECK_REJECTS(layer({indices({0}), zeros({1, 5})}), "[1, 5]");
  CHECK_REJECTS(layer({indices({0}), indices({9})}), "9");
  CHECK_REJECTS(layer({indices({0, 1}), indices({0, 1, 2})}), "2", "3");
  CHECK_REJECTS(CpLayer({}, 2, 2, rng), "CpLayer");
  CHECK_REJECTS(TuckerLayer({3, 4}, 2, {2}, 2, rng), "TuckerLayer");
  CHECK_REJECTS(Linear(-3, 2, rng), "-3");
  CHECK_REJECTS(Dropout(2, rng), "2");
}

}  // namespace
}  // namespace polyad::testing
