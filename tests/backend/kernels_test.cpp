#include "backend/kernels.hpp"

#include <cmath>
#include <limits>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "polyad/optim.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

using Inputs = std::vector<Tensor>;

struct NamedUnary {
  const char* name;
  Tensor (*function)(const Tensor&);
};

const NamedUnary unary_functions[] = {
    {"exp", exp},
    {"log", log},
    {"sqrt", sqrt},
    {"abs", abs},
    {"tanh", tanh},
    {"sigmoid", sigmoid},
    {"softplus", softplus},
    {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
    {"clamp", [](const Tensor& x) { return clamp(x, -0.5, 0.75); }},
    {"relu", relu},
    {"pow", [](const Tensor& x) { return pow(x, 3); }},
    {"sin", sin},
    {"cos", cos},
    {"erf", erf},
    {"square", square},
    {"x / 3", [](const Tensor& x) { return x / 3; }},
    {"3 / x", [](const Tensor& x) { return 3 / x; }},
    {"2 - x", [](const Tensor& x) { return 2 - x; }},
    {"maximum",
     [](const Tensor& x) {
       return maximum(x, ones({}, x.dtype())) + maximum(ones({}, x.dtype()), x);
     }},
    {"minimum",
     [](const Tensor& x) {
       return minimum(x, ones({}, x.dtype())) + minimum(ones({}, x.dtype()), x);
     }},
};

// Rows and channels on either side of a vector, a period and a piece.
const Shape channel_shapes[] = {{1, 1},    {2, 3},     {37, 8},   {50, 24},
                                {700, 50}, {13001, 3}, {40, 1001}};

template <class T>
void check_elementary_functions() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> points{0,
                        Limits::infinity(),
                        Limits::quiet_NaN(),
                        Limits::max(),
                        Limits::min(),
                        Limits::denorm_min()};
  for (T x = 1e-12F; x < 2000; x *= 1.07F) points.push_back(x);
  for (std::size_t i = points.size(); i-- > 0;) points.push_back(-points[i]);
  const Tensor x = tensor({std::ssize(points)}, std::span<const T>(points));
  for (const auto& [name, function] : unary_functions) {
    const auto run = [&, function = function](const std::string& kernels) {
      const RuntimeScope scope(kernels, 1);
      return function(x).to_vector();
    };
    const std::vector<double> expected = run("reference");
    for (const std::string& kernels : kernels_under_test()) {
      const std::vector<double> actual = run(kernels);
      std::string wrong;
      for (std::size_t i = 0; i < points.size(); ++i) {
        // CUDA allows its f32 pow an error of 4 units in the last place.
        const double roundings = kernels == "cuda" ? 6 : 4;
        const double allowed =
            roundings * Limits::epsilon() * std::abs(expected[i]) + 2 * Limits::min();
        const bool agrees = std::isfinite(expected[i])
                                ? std::abs(actual[i] - expected[i]) <= allowed
                            : std::isnan(expected[i]) ? std::isnan(actual[i])
                                                      : actual[i] == expected[i];
        if (!agrees) wrong += " " + std::to_string(points[i]);
      }
      INFO(kernels << " " << name << " " << to_string(x.dtype()));
      CHECK_THAT(wrong, !ContainsSubstring(" "));
    }
  }
}

}  // namespace

TEST_CASE("Vector functions are accurate from subnormal numbers to infinity", "[kernels]") {
  check_elementary_functions<float>();
  check_elementary_functions<double>();
}

TEST_CASE("Fast maps match the plain ones", "[kernels]") {
  Rng rng(1);
  for (const std::int64_t count : {1, 7, 16, 17001}) {
    for (const NamedUnary& unary : unary_functions) {
      INFO(unary.name << " of " << count);
      check_against_plain([&](const Inputs& in) { return unary.function(in[0]); },
                          {0.1 + rand({count}, rng)});
    }
  }
}

TEST_CASE("Fused activations match the plain ones, far out too", "[kernels]") {
  Rng rng(9);
  for (const auto function : {gelu, gelu_tanh, silu, tanh, sigmoid, erf}) {
    check_against_plain([&](const Inputs& in) { return function(in[0]); },
                        {4 * randn({1003}, rng)});
    check_against_plain([&](const Inputs& in) { return function(in[0]); },
                        {tensor({5}, {-1e18, -200, 0.5, 200, 1e18})});
  }
}

TEST_CASE("Fast rounding and sines of large angles are those of the C library", "[kernels]") {
  const std::vector<double> points{-0.0,  0.5,     1.5, -2.5,  2.4999, -0.3, 8388607.5,
                                   99999, -100001, 355, 52174, 3e9,    1e30};
  for (const std::string& kernels : fast_kernels()) {
    const RuntimeScope scope(kernels, 1);
    for (const DType dtype : {DType::f32, DType::f64}) {
      const Tensor x = cast(tensor({std::ssize(points)}, std::span<const double>(points)), dtype);
      for (std::int64_t i = 0; i < x.size(); ++i) {
        const double value = x.at({i});
        INFO(kernels << " " << value);
        CHECK(round(x).at({i}) == std::rint(value));
        CHECK(floor(x).at({i}) == std::floor(value));
        CHECK(sin(x).at({i}) == Approx(std::sin(value)).margin(1e-7));
        CHECK(cos(x).at({i}) == Approx(std::cos(value)).margin(1e-7));
      }
    }
  }
}

TEST_CASE("Fast broadcasting along a short last axis matches the plain one", "[kernels]") {
  const std::pair<Shape, Shape> pairs[] = {{{2, 701, 8, 2}, {2, 1, 8, 1}},
                                           {{1500, 3}, {3}},
                                           {{1500, 1}, {1, 3}},
                                           {{3, 1, 401, 3}, {1, 2, 401, 1}}};
  Rng rng(10);
  for (const auto& [left, right] : pairs) {
    INFO(to_string(left) << " and " << to_string(right));
    check_against_plain([](const Inputs& in) { return (in[0] - in[1]) / in[1]; },
                        {3 + rand(left, rng), 1 + rand(right, rng)}, large_case_device());
  }
}

TEST_CASE("Fast moves and reductions match the plain ones along every axis", "[kernels]") {
  const Shape shapes[] = {{3, 5, 2}, {2, 131, 67}, {1, 17011, 1}, {150, 3, 137}, {2, 1100, 3}};
  Rng rng(11);
  for (const Shape& shape : shapes) {
    const Tensor x = randn(shape, rng);
    for (int axis = 0; axis < 3; ++axis) {
      INFO(to_string(shape) << ", axis " << axis);
      const Tensor picks = cast(rand({7}, rng) * static_cast<double>(shape[axis]), DType::i32);
      const auto moved = [&](const Inputs& in) {
        const Tensor both = concatenate(
            {slice(in[0], axis, 0, to_end, 2), gather(in[0], picks, axis), flip(in[0], axis)},
            axis);
        return transpose(both, axis, (axis + 1) % 3);
      };
      check_against_plain(moved, {x}, large_case_device());
      check_against_plain(
          [&](const Inputs& in) { return max(in[0], axis) - min(in[0], axis) + mean(in[0], axis); },
          {x}, large_case_device());
    }
    check_against_plain(
        [](const Inputs& in) {
          return mean(1 + in[0], {0, 2});
        },
        {x}, large_case_device());
  }
}

TEST_CASE("Fast extremes pass a NaN on from any place", "[kernels]") {
  for (const std::string& kernels : fast_kernels()) {
    const RuntimeScope scope(kernels, 2);
    for (const std::int64_t place : {0, 69, 2100, 20999}) {
      Tensor x = zeros({300, 70});
      x.mutable_values<float>()[place] = NAN;
      CHECK(std::isnan(max(x).item()));
      CHECK(std::isnan(min(x, 0).at({place % 70})));
      CHECK(std::isnan(max(x, 1).at({place / 70})));
    }
  }
}

TEST_CASE("Every kernel set draws the same numbers", "[kernels]") {
  const auto draws = [](const std::string& kernels) {
    const RuntimeScope scope(kernels, 3);
    Rng rng(12);
    const Tensor normal = randn({20003}, rng);
    return concatenate({normal, rand({20003}, rng)}, 0);
  };
  for (const std::string& kernels : fast_kernels())
    CHECK(identical(draws(kernels), draws("reference")));
}

TEST_CASE("Fast broadcasting matches the plain one", "[kernels]") {
  Rng rng(2);
  for (int trial = 0; trial < 40; ++trial) {
    Shape left, right;
    for (int axis = 0; axis < 1 + trial % 3; ++axis) {
      const std::int64_t extent = 1 + rng.below(45);
      const std::int64_t repeated = rng.below(4);
      left.push_back(repeated == 0 ? 1 : extent);
      right.push_back(repeated == 1 ? 1 : extent);
    }
    INFO(to_string(left) << " and " << to_string(right));
    check_against_plain(
        [](const Inputs& in) {
          return (in[0] + in[1]) * in[0] - in[1] / in[0] + maximum(in[0], in[1]);
        },
        {1 + rand(left, rng), 1 + rand(right, rng)});
  }
}

TEST_CASE("Fast products match the plain one", "[kernels]") {
  Rng rng(3);
  const auto check = [&](const Shape& left, const Shape& right) {
    INFO(to_string(left) << " times " << to_string(right));
    check_against_plain([](const Inputs& in) { return matmul(in[0], in[1]); },
                        {rand(left, rng) - 0.3, rand(right, rng) - 0.3});
  };
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t depth = rng.below(40);
    check({rng.below(40), depth}, {depth, rng.below(70)});
  }
  check({3, 9, 11}, {3, 11, 21});
  check({131, 150}, {150, 129});
  check({261, 257}, {257, 259});  // Large enough for OpenBLAS.
  check({20, 531}, {531, 90});
  check({301, 70}, {70, 37});
  check({1, 300}, {300, 301});
}

TEST_CASE("A product can add to a block of a larger matrix", "[kernels]") {
  Rng rng(4);
  for (const Index size : {5, 150}) {
    const Tensor a = randn({size + 1, size + 3}, rng, DType::f64);
    const Tensor start = randn({size, size + 2}, rng, DType::f64);
    const auto run = [&](const std::string& kernels) {
      const RuntimeScope scope(kernels, 2);
      Tensor c = start.clone();
      const MatrixView transposed{raw(a), size + 3, true};
      backend().gemm({DType::f64, size, size, size + 1, transposed, transposed, raw_for_update(c),
                      size + 2, true});
      return c;
    };
    for (const std::string& kernels : kernels_under_test())
      CHECK(relative_error(run(kernels), run("reference")) < 1e-13);
  }
}

TEST_CASE("Fast sums, biases and losses match the plain ones", "[kernels]") {
  Rng rng(5);
  for (const Shape& shape : channel_shapes) {
    INFO(to_string(shape));
    const Tensor x = rand(shape, rng) - 0.3;
    check_against_plain(
        [](const Inputs& in) { return sum(in[0], 0) + sum(in[0], 1, true) + sum(in[0]); }, {x});
    check_against_plain([](const Inputs& in) { return max(in[0], 1) + min(in[0], 1) + max(in[0]); },
                        {x});
    check_against_plain([](const Inputs& in) { return bce_with_logits(in[0], in[1]); },
                        {10 * x, rand(shape, rng)});
    check_against_plain(
        [](const Inputs& in) { return linear(in[0], in[1], in[2], Activation::leaky_relu()); },
        {randn({shape[0], 2}, rng), randn({2, shape[1]}, rng), randn({shape[1]}, rng)});
  }
}

TEST_CASE("Fast batch norm matches the plain one", "[kernels]") {
  Rng rng(6);
  for (const Shape& shape : channel_shapes) {
    for (const bool training : {true, false}) {
      // With two rows, standardising gives ±1 whatever the input, so its gradient is all rounding.
      const Shape used{shape[0] == 2 ? 5 : shape[0], shape[1]};
      INFO(to_string(used) << (training ? " in training" : ""));
      const Shape row{shape[1]};
      const Function layer = [&](const Inputs& in) {
        const Tensor mean = full(row, 2.5, in[0].dtype());
        const Tensor variance = full(row, 2, in[0].dtype());
        const Tensor y = batch_norm(in[0], in[1], in[2], mean, variance, training,
                                    {.activation = Activation::leaky_relu()});
        return y + mean + variance;
      };
      check_against_plain(layer, {3 + randn(used, rng), randn(row, rng), randn(row, rng)});
    }
  }
}

TEST_CASE("Batch norm's variance survives a mean far from zero", "[kernels]") {
  ON_EACH_DEVICE;
  Rng rng(7);
  const Tensor noise = randn({5000, 3}, rng);
  const Tensor variance = zeros({3});
  batch_norm(noise + 1e4, ones({3}), zeros({3}), zeros({3}), variance, true, {.momentum = 1});
  CHECK(relative_error(variance, mean(square(noise - mean(noise, 0)), 0)) < 1e-3);
}

TEST_CASE("Fast Adam and random fills match the plain ones", "[kernels]") {
  const auto run = [](const std::string& kernels, DType dtype) {
    const RuntimeScope scope(kernels, 3);
    Rng rng(8);
    const Tensor parameter = randn({17001}, rng, dtype).set_requires_grad();
    Adam adam({parameter}, {.learning_rate = 0.1, .weight_decay = 0.2});
    for (int step = 0; step < 3; ++step) {
      sum(parameter * (rand(parameter.shape(), rng, dtype) - 0.5)).backward();
      adam.step();
    }
    return parameter;
  };
  for (const std::string& kernels : kernels_under_test()) {
    CHECK(relative_error(run(kernels, DType::f32), run("reference", DType::f32)) < 1e-6);
    CHECK(relative_error(run(kernels, DType::f64), run("reference", DType::f64)) < 1e-14);
  }
}

TEST_CASE("Unknown kernels are refused with the choices", "[kernels]") {
  const std::string before{active_kernels()};
  CHECK_THROWS_WITH(use_kernels("sse9"),
                    ContainsSubstring("sse9") && ContainsSubstring(available_kernels().back()));
  CHECK(active_kernels() == before);
}
