// Optimizers: they change parameters in place to lower a loss.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// How some of an optimizer's parameters differ from the others.
struct ParameterGroup {
  double rate_factor = 1;                   ///< They learn at this multiple of the learning rate.
  std::optional<double> weight_decay = {};  ///< In place of the optimizer's own.
};

/// A first-order method. A training step is `loss.backward(); optimizer.step();`.
class Optimizer {
 public:
  virtual ~Optimizer() = default;
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  /// For example `adam.add_parameters(biases, {.weight_decay = 0})`.
  void add_parameters(const std::vector<Tensor>& parameters, const ParameterGroup& group = {});
  /// The same with only a rate factor. It is a template so that `{}` cannot stand for a factor of
  /// 0.
  template <std::convertible_to<double> Number>
  void add_parameters(const std::vector<Tensor>& parameters, Number rate_factor) {
    add_parameters(parameters, {.rate_factor = static_cast<double>(rate_factor)});
  }
  double learning_rate() const { return learning_rate_; }
  void set_learning_rate(double rate);

  /// Updates each parameter that has a gradient, and then clears that gradient.
  void step();

  /// A copy of all that a checkpoint needs to continue exactly, apart from the learning rate.
  NamedTensors state() const;
  /// Throws, with nothing changed, if the state is for other parameters.
  void load_state(const NamedTensors& state);

 protected:
  struct Slot {
    Tensor parameter;
    std::vector<Tensor> averages;  ///< One per name given to the constructor, zero at first.
    double rate_factor = 1;
    std::int64_t steps = 0;                   ///< Counts the update in progress.
    std::optional<double> weight_decay = {};  ///< Its group's, if that has its own.
  };
  Optimizer(double learning_rate, std::vector<std::string> average_names);
  virtual void update(Slot& slot, const Tensor& gradient, double rate) = 0;
  /// Updates all these, each of which has a gradient. By default it calls update() on each.
  virtual void update_all(std::span<Slot* const> slots);

 private:
  std::vector<Slot> slots_;
  std::vector<std::string> average_names_;
  double learning_rate_ = 0;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  ///< Decoupled from the gradient, as in AdamW.
};

class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<Tensor>& parameters, const AdamOptions& options = {});

 private:
  void update(Slot& slot, const Tensor& gradient, double rate) override;
  void update_all(std::span<Slot* const> slots) override;
  AdamOptions options_;
};

struct SgdOptions {
  double learning_rate = 1e-2;
  double momentum = 0;
  double weight_decay = 0;  ///< Added to the gradient, times the parameter.
};

class Sgd : public Optimizer {
 public:
  explicit Sgd(const std::vector<Tensor>& parameters, const SgdOptions& options = {});

 private:
  void update(Slot& slot, const Tensor& gradient, double rate) override;
  SgdOptions options_;
};

/// Scales all the gradients alike, so that their joint Euclidean norm is at most `limit`. Returns
/// the norm that they had. If that is not finite they stay as they are, and the step is best
/// skipped.
double clip_grad_norm(const std::vector<Tensor>& parameters, double limit);
/// Holds each element of each gradient within [-limit, limit].
void clip_grad_value(const std::vector<Tensor>& parameters, double limit);

enum class Decay { cosine, linear, exponential };

/// The rate rises evenly over the warm-up, falls to `final_rate` by step `steps`, and stays there.
/// It has no state: before each step, call `optimizer.set_learning_rate(schedule(step))`.
struct RateSchedule {
  double rate = 1e-3;
  std::int64_t steps = 0;  ///< With the warm-up.
  std::int64_t warmup_steps = 0;
  double final_rate = 0;
  Decay decay = Decay::cosine;
  std::int64_t drops = 0;  ///< Makes an exponential decay fall in this many evenly spaced drops.

  double operator()(std::int64_t step) const;  ///< The first step is 0.
};

struct LbfgsOptions {
  int iterations = 200;
  int memory = 10;
  double gradient_tolerance = 1e-9;  ///< Converged when no gradient element is larger.
  double loss_tolerance = 1e-14;     ///< Converged when a step gains less than this fraction.
};

struct LbfgsReport {
  double loss = 0;
  int iterations = 0;
  int evaluations = 0;
  bool converged = false;
};

/// Minimises `loss`, which computes a scalar from the parameters, by L-BFGS with a line search.
/// The parameters end at the best point found.
LbfgsReport minimize_lbfgs(const std::vector<Tensor>& parameters,
                           const std::function<Tensor()>& loss, const LbfgsOptions& options = {});

}  // namespace polyad
#pragma GCC visibility pop
