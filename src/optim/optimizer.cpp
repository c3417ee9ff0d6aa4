// What first-order optimizers share: the parameters, the rate, and the state to checkpoint.
#include <algorithm>
#include <cmath>

#include "autograd/checker.hpp"
#include "autograd/state.hpp"
#include "nn/assign_by_name.hpp"
#include "optim/checks.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"

namespace polyad {

Optimizer::Optimizer(double learning_rate, std::vector<std::string> average_names)
    : average_names_(std::move(average_names)) {
  set_learning_rate(learning_rate);
}

void Optimizer::set_learning_rate(double rate) {
  require_not_negative("Optimizer", "the learning rate", rate);
  learning_rate_ = rate;
}

void Optimizer::add_parameters(const std::vector<Tensor>& parameters, const ParameterGroup& group) {
  require_not_negative("Optimizer", "the rate factor", group.rate_factor);
  require_not_negative("Optimizer", "the weight decay", group.weight_decay.value_or(0));
  std::vector<Tensor> all = parameters;
  for (const Slot& slot : slots_) all.push_back(slot.parameter);
  require_distinct_parameters("Optimizer", all);
  for (const Tensor& parameter : parameters) {
    Slot slot{parameter, std::vector<Tensor>(average_names_.size()), group.rate_factor, 0,
              group.weight_decay};
    for (Tensor& average : slot.averages) average = zeros(parameter.shape(), parameter.dtype());
    slots_.push_back(std::move(slot));
  }
}

void Optimizer::step() {
  const WorkScope scope(Work::update, "optimizer step");
  const NoGrad no_grad;
  PoolVector<Slot*> reached;
  for (Slot& slot : slots_) {
    const Tensor gradient = slot.parameter.grad();
    if (!gradient.defined()) continue;
    require(slot.averages.empty() || slot.averages[0].dtype() == gradient.dtype(),
            "Optimizer: a parameter became ", gradient.dtype(),
            " after it was added. Convert the module first");
    reached.push_back(&slot);
  }
  for (Slot* const slot : reached) ++slot->steps;
  update_all(reached);
  PoolVector<Tensor> gradients;
  for (Slot* const slot : reached) {
    gradients.push_back(slot->parameter.grad());
    slot->parameter.clear_grad();
  }
  const Checker* const checker = active_checker;
  for (std::size_t i = 0; checker != nullptr && i < reached.size(); ++i)
    checker->check_update(reached[i] - slots_.data(), reached[i]->parameter, gradients[i]);
}

void Optimizer::update_all(std::span<Slot* const> slots) {
  for (Slot* const slot : slots)
    update(*slot, slot->parameter.grad(), learning_rate_ * slot->rate_factor);
}

NamedTensors Optimizer::state() const {
  NamedTensors named;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    named[join_text(i, ".steps")] = full({}, static_cast<double>(slots_[i].steps), DType::f64);
    for (std::size_t j = 0; j < average_names_.size(); ++j) {
      named[join_text(i, ".", average_names_[j])] = slots_[i].averages[j].clone();
    }
  }
  return named;
}

void Optimizer::load_state(const NamedTensors& state) {
  const NamedTensors loaded = this->state();
  assign_by_name("Optimizer::load_state", state, loaded);
  std::vector<Slot> slots = slots_;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const double steps = loaded.at(join_text(i, ".steps")).item();
    require(steps >= 0 && steps < 0x1p53, "Optimizer::load_state: ", steps,
            " is not a number of steps");
    slots[i].steps = static_cast<std::int64_t>(steps);
    for (std::size_t j = 0; j < average_names_.size(); ++j) {
      slots[i].averages[j] = loaded.at(join_text(i, ".", average_names_[j]));
    }
  }
  slots_ = std::move(slots);
}

}  // namespace polyad
