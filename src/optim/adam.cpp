// Adam (Kingma and Ba 2015), with decoupled weight decay (Loshchilov and Hutter 2019).
// Step t, for each element of a parameter p with gradient g:
//
//   m = beta1 m + (1 - beta1) g
//   v = beta2 v + (1 - beta2) g^2
//   p = p (1 - rate weight_decay) - rate (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon)
//
// This file computes the constants, and one kernel does the rest in a single pass. Its plain
// version is Backend::adam, in backend/reference/training.cpp.
#include <cmath>

#include "backend/backend.hpp"
#include "core/watch.hpp"
#include "optim/checks.hpp"
#include "polyad/optim.hpp"

namespace polyad {
namespace {

AdamRates rates_of(const AdamOptions& options) {
  return {options.beta1, options.beta2, options.epsilon};
}

AdamUpdate update_of(const auto& slot, const Tensor& gradient, double rate,
                     const AdamOptions& options) {
  // The averages start at zero, so after t steps they have reached only 1 - beta^t of their size.
  const auto bias_correction = [&](double beta) {
    return 1 - std::pow(beta, static_cast<double>(slot.steps));
  };
  count_flops(14, gradient.size());
  return {.dtype = gradient.dtype(),
          .count = gradient.size(),
          .parameter = raw_for_update(slot.parameter),
          .gradient = raw(gradient),
          .mean = raw_for_update(slot.averages[0]),
          .square = raw_for_update(slot.averages[1]),
          .step = rate / bias_correction(options.beta1),
          .root_correction = 1 / std::sqrt(bias_correction(options.beta2)),
          .decay = 1 - rate * slot.weight_decay.value_or(options.weight_decay)};
}

}  // namespace

Adam::Adam(const std::vector<Tensor>& parameters, const AdamOptions& options)
    : Optimizer(options.learning_rate, {"mean", "square"}), options_(options) {
  require_decay_rate("Adam", "beta1", options.beta1);
  require_decay_rate("Adam", "beta2", options.beta2);
  require_not_negative("Adam", "epsilon", options.epsilon);
  require_not_negative("Adam", "the weight decay", options.weight_decay);
  add_parameters(parameters);
}

void Adam::update(Slot& slot, const Tensor& gradient, double rate) {
  const AdamUpdate one = update_of(slot, gradient, rate, options_);
  backend().adam(rates_of(options_), {&one, 1});
}

// A GPU takes all the parameters in one launch.
void Adam::update_all(std::span<Slot* const> slots) {
  PoolVector<AdamUpdate> updates;
  for (Slot* const slot : slots) {
    updates.push_back(
        update_of(*slot, slot->parameter.grad(), learning_rate() * slot->rate_factor, options_));
  }
  backend().adam(rates_of(options_), updates);
}

}  // namespace polyad
