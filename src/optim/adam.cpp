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

Adam::Adam(const std::vector<Tensor>& parameters, const AdamOptions& options)
    : Optimizer(options.learning_rate, {"mean", "square"}), options_(options) {
  require_decay_rate("Adam", "beta1", options.beta1);
  require_decay_rate("Adam", "beta2", options.beta2);
  require_not_negative("Adam", "epsilon", options.epsilon);
  require_not_negative("Adam", "the weight decay", options.weight_decay);
  add_parameters(parameters);
}

void Adam::update(Slot& slot, const Tensor& gradient, double rate) {
  // The averages start at zero, so after t steps they have reached only 1 - beta^t of their size.
  const auto bias_correction = [&](double beta) {
    return 1 - std::pow(beta, static_cast<double>(slot.steps));
  };
  backend().adam({.dtype = gradient.dtype(),
                  .count = gradient.size(),
                  .parameter = raw_for_update(slot.parameter),
                  .gradient = raw(gradient),
                  .mean = raw_for_update(slot.averages[0]),
                  .square = raw_for_update(slot.averages[1]),
                  .beta1 = options_.beta1,
                  .beta2 = options_.beta2,
                  .step = rate / bias_correction(options_.beta1),
                  .root_correction = 1 / std::sqrt(bias_correction(options_.beta2)),
                  .epsilon = options_.epsilon,
                  .decay = 1 - rate * slot.weight_decay.value_or(options_.weight_decay)});
  count_flops(14, gradient.size());
}

}  // namespace polyad
