// Clipping, schedules and groups of parameters.
#include <cmath>

#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "support/devices.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Values = std::vector<double>;

TEST_CASE("clipping scales all gradients alike, however large they are", "[optim]") {
  ON_EACH_DEVICE;
  const double size = GENERATE(1.0, 1e25);
  const Tensor a = ones({1}).set_requires_grad(), b = ones({2}).set_requires_grad(),
               idle = ones({}).set_requires_grad();
  (size * (3 * a + sum(b * tensor({2}, {0, -4})))).backward();
  CHECK(clip_grad_norm({a, b, idle}, 6 * size) == Approx(5 * size));
  CHECK(clip_grad_norm({a, b, idle}, 1) == Approx(5 * size));
  CHECK(relative_error(concatenate({a.grad(), b.grad()}, 0).to_vector(), {0.6, 0, -0.8}) < 1e-6);
  clip_grad_value({a, b, idle}, 0.75);
  CHECK(relative_error(concatenate({a.grad(), b.grad()}, 0).to_vector(), {0.6, 0, -0.75}) < 1e-6);
  (HUGE_VAL * a).backward();
  CHECK(std::isinf(clip_grad_norm({a, b}, 1)));
  CHECK(b.grad().at({1}) == -0.75);
  CHECK_REJECTS(clip_grad_norm({a, a}, 1), "twice");
  CHECK_REJECTS(clip_grad_value({a}, -1), "-1");
}

TEST_CASE("a schedule warms up, decays and then stays", "[optim]") {
  const auto rates = [](const RateSchedule& schedule) {
    Values all;
    for (int step = 0; step < 8; ++step) all.push_back(schedule(step));
    return all;
  };
  CHECK(relative_error(rates({.rate = 4, .steps = 5, .warmup_steps = 2}),
                       {2, 4, 4, 3, 1, 0, 0, 0}) < 1e-12);
  CHECK(rates({.rate = 5, .steps = 4, .final_rate = 1, .decay = Decay::linear}) ==
        Values{5, 4, 3, 2, 1, 1, 1, 1});
  RateSchedule halving{.rate = 64, .steps = 6, .final_rate = 1, .decay = Decay::exponential};
  CHECK(relative_error(rates(halving), {64, 32, 16, 8, 4, 2, 1, 1}) < 1e-12);
  halving.drops = 2;
  CHECK(relative_error(rates(halving), {64, 64, 8, 8, 1, 1, 1, 1}) < 1e-12);
  CHECK_REJECTS(RateSchedule{}(0), "steps");
  CHECK_REJECTS(rates({.steps = 5, .decay = Decay::exponential}), "positive");
}

TEST_CASE("empty braces are the default group, and no factor of 0", "[optim]") {
  const Tensor w = ones({}).set_requires_grad();
  Sgd sgd({}, {.learning_rate = 1});
  sgd.add_parameters({w}, {});
  w.backward();
  sgd.step();
  CHECK(w.item() == 0);
}

TEST_CASE("each group has its own weight decay and rate", "[optim]") {
  const auto after_a_step = [](Optimizer&& optimizer) {
    std::vector<Tensor> parameters;
    for (const ParameterGroup& group :
         {ParameterGroup{}, {.weight_decay = 0}, {.rate_factor = 2, .weight_decay = 0.125}}) {
      parameters.push_back(ones({}).set_requires_grad());
      optimizer.add_parameters({parameters.back()}, group);
    }
    sum(0 * stack(parameters)).backward();
    optimizer.step();
    return stack(parameters).to_vector();
  };
  CHECK(after_a_step(Adam({}, {.learning_rate = 1, .weight_decay = 0.5})) == Values{0.5, 1, 0.75});
  CHECK(after_a_step(Sgd({}, {.learning_rate = 1, .weight_decay = 0.5})) == Values{0.5, 1, 0.75});
}

}  // namespace
}  // namespace polyad::testing
