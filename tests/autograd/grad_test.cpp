// grad(), second derivatives, and the gradients of tensors that are no leaves.
#include "polyad/autograd.hpp"
#include "polyad/inspect.hpp"
#include "polyad/moments.hpp"
#include "polyad/nn.hpp"
#include "polyad/runtime.hpp"
#include "support/devices.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Values = std::vector<double>;

Tensor leaf(const Values& values) {
  return tensor({std::ssize(values)}, values).set_requires_grad();
}

TEST_CASE("asking for a result's gradient leaves the earlier layers theirs", "[autograd]") {
  ON_EACH_DEVICE;
  const Tensor x = leaf({-1, 2});
  Tensor hidden = relu(3 * x);
  SECTION("by retain_grad") { hidden.retain_grad(); }
  SECTION("by set_requires_grad") { hidden.set_requires_grad(); }
  sum(square(hidden) + hidden).backward();
  CHECK(hidden.grad().to_vector() == Values{1, 13});
  CHECK(x.grad().to_vector() == Values{0, 39});
  hidden.clear_grad();
  CHECK_FALSE(hidden.grad().defined());
  CHECK_REJECTS(ones({2}).retain_grad(), "retain_grad");
}

TEST_CASE("a missing gradient says why it is missing", "[autograd]") {
  Tensor w = leaf({1});
  const auto step = [&] {
    sum(square(w)).backward();
    w = w - 0.1 * w.grad();
  };
  CHECK_REJECTS(0.1 * w.grad(), "has not reached");
  CHECK_REJECTS(ones({}).grad().item(), "requires no gradient");
  step();
  CHECK_REJECTS(step(), "op's result", "w.assign(w - rate * w.grad())");

  w = leaf({1});
  for (int i = 0; i < 3; ++i) {
    sum(square(w)).backward();
    w.assign(w - 0.25 * w.grad());
    w.clear_grad();
  }
  CHECK(w.item() == 0.125);
}

TEST_CASE("grad() serves any tensors of a graph, and leaves the graph alone", "[autograd]") {
  ON_EACH_DEVICE;
  const Tensor x = leaf({1, 2}), other = leaf({5}), unused = leaf({7});
  const Tensor hidden = square(x), y = sum(hidden * other);
  const std::vector<Tensor> found = grad(y, {hidden, x, unused, y, x});
  CHECK(found[0].to_vector() == Values{5, 5});
  CHECK(found[1].to_vector() == Values{10, 20});
  CHECK(found[2].item() == 0);
  CHECK(found[3].item() == 1);
  CHECK(identical(found[4], found[1]));
  CHECK(grad(hidden, {x}, tensor({2}, Values{1, 10}))[0].to_vector() == Values{2, 40});
  CHECK_FALSE(x.grad().defined());
  CHECK_FALSE(other.grad().defined());
  {
    const NoGrad no_grad;
    CHECK_FALSE(grad(y, {x})[0].requires_grad());
  }
  y.backward();
  CHECK(identical(x.grad(), found[1]));
  CHECK_REJECTS(grad(y, {x}), "freed");
  CHECK_REJECTS(grad(square(x), {x}), "grad", "[2]");
  CHECK_REJECTS(grad(sum(x), {ones({2})}), "input 0");
  CHECK_REJECTS(grad(sum(x), {unused}), "not computed from");
  CHECK_REJECTS(grad(sum(x.detach()), {x}), "no graph");
}

TEST_CASE("derivatives go to any order, and their graphs are freed", "[autograd]") {
  ON_EACH_DEVICE;
  const Tensor x = leaf({0.5});
  const std::size_t before = memory_use().live_bytes;
  for (int repeat = 0; repeat < 20; ++repeat) {
    Tensor cubic = x * x * x, exponential = exp(2 * x);
    for (const double expected : {0.75, 3.0, 6.0, 0.0, 0.0}) {
      cubic = grad(cubic, {x})[0];
      exponential = grad(exponential, {x})[0];
      CHECK(cubic.item() == expected);
    }
    CHECK(exponential.item() == Approx(32 * std::exp(1.0)));
  }
  CHECK(memory_use().live_bytes < before + 1024);
}

TEST_CASE("a gradient penalty trains the weights", "[autograd]") {
  Rng rng(1);
  Sequential critic;
  critic.add(Conv2d(1, 2, 3, rng, {.activation = Activation::leaky_relu()}))
      .add(BatchNorm(2))
      .add(Lambda(silu))
      .add(MaxPool2d(2))
      .add(Reshape({-1}))
      .add(Linear(2, 1, rng));
  critic.convert_to(DType::f64);
  const Tensor x = random_f64({3, 4, 4, 1}, 2).set_requires_grad();
  const GradientCheck check = check_gradients(critic.parameters(), [&] {
    const Tensor score = sum(critic(x));
    return score + sum(square(sqrt(sum(square(grad(score, {x})[0]), {1, 2, 3})) - 1));
  });
  INFO(check);
  CHECK(check.passed);
}

TEST_CASE("a loss and a penalty that share nothing saved can go back one after the other",
          "[autograd]") {
  const Tensor x = leaf({1}), w = leaf({3});
  const Tensor y = sum(x * w), penalty = sum(square(grad(y, {x})[0]));
  const bool penalty_first = GENERATE(true, false);
  (penalty_first ? penalty : y).backward();
  (penalty_first ? y : penalty).backward();
  CHECK(w.grad().item() == 7);
}

TEST_CASE("an op without a second derivative says so, where one is needed", "[autograd]") {
  const auto backward = [](const Tensor& x) {
    return [x = Saved(x)](const Tensor& grad, InputGradients& inputs) {
      inputs.add(0, 3 * square(*x) * grad);
    };
  };
  const Tensor x = leaf({2}), z = leaf({4});
  const std::vector<Tensor> slopes =
      grad(record("cube", pow(x.detach(), 3), {x}, backward(x)) + square(z), {x, z});
  CHECK(slopes[0].item() == 12);
  CHECK(grad(slopes[1], {z})[0].item() == 2);
  CHECK_REJECTS(grad(slopes[0], {x}), "cube has no second derivative");
  CHECK_REJECTS(slopes[0].backward(), "cube has no second derivative");

  const Tensor smooth = record_differentiable("cube", pow(x.detach(), 3), {x}, backward(x));
  CHECK(grad(grad(smooth, {x})[0], {x})[0].item() == 12);

  const Tensor means = random_f64({2, 3}, 1).set_requires_grad();
  const Tensor objective =
      moment_objective(random_f64({9, 3}, 2), {ones({2}, DType::f64), means, {}});
  CHECK_REJECTS(sum(grad(objective, {means})[0]).backward(), "moment_objective has no second");
}

TEST_CASE("slices add to a gradient in place, but never to one that is held", "[autograd]") {
  ON_EACH_DEVICE;
  const Tensor x = leaf({1, 2, 3});
  sum(x).backward();
  const Tensor held = x.grad();
  (slice(x, 0, 0, 1) + slice(x, 0, -1) + gather(x, indices({2}))).backward();
  CHECK(held.to_vector() == Values{1, 1, 1});
  CHECK(x.grad().to_vector() == Values{2, 1, 3});
}

}  // namespace
}  // namespace polyad::testing
