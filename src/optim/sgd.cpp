// Stochastic gradient descent, with momentum. For a parameter p with gradient g:
//
//   velocity = momentum velocity + g + weight_decay p          p = p - rate velocity
#include "optim/checks.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"

namespace polyad {

Sgd::Sgd(const std::vector<Tensor>& parameters, const SgdOptions& options)
    : Optimizer(options.learning_rate, options.momentum > 0 ? std::vector<std::string>{"velocity"}
                                                            : std::vector<std::string>{}),
      options_(options) {
  require_decay_rate("Sgd", "the momentum", options.momentum);
  require_not_negative("Sgd", "the weight decay", options.weight_decay);
  add_parameters(parameters);
}

void Sgd::update(Slot& slot, const Tensor& gradient, double rate) {
  Tensor direction = gradient;
  const double weight_decay = slot.weight_decay.value_or(options_.weight_decay);
  if (weight_decay > 0) direction = direction + weight_decay * slot.parameter;
  if (options_.momentum > 0) {
    Tensor& velocity = slot.averages[0];
    velocity = options_.momentum * velocity + direction;
    direction = velocity;
  }
  slot.parameter.assign(slot.parameter - rate * direction);
}

}  // namespace polyad
