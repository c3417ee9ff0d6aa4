// Checking gradients against finite differences.
#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include "autograd/side_pass.hpp"
#include "autograd/state.hpp"
#include "polyad/inspect.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::TensorAccess;
using Values = std::vector<double>;

constexpr const char* tool = "check_gradients";

// For a scope, replaces what each tensor's handles point to by a copy that requires a gradient. So
// the function under test sees the copies, and the caller's values and gradients are left alone.
class StandIns {
 public:
  explicit StandIns(const std::vector<Tensor>& originals) : originals_(originals) {
    for (const Tensor& original : originals)
      others_.push_back(original.clone().set_requires_grad());
    swap_all();
  }
  ~StandIns() { swap_all(); }
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;

 private:
  void swap_all() {
    for (std::size_t i = 0; i < originals_.size(); ++i)
      std::swap(TensorAccess::state(originals_[i]), TensorAccess::state(others_[i]));
  }

  const std::vector<Tensor>& originals_;
  std::vector<Tensor> others_;
};

void require_checkable(const std::vector<Tensor>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].defined(), tool, ": input ", i, " is undefined");
    require(inputs[i].dtype() == DType::f64, tool, ": input ", i, " is ", inputs[i].dtype(),
            ", but finite differences need f64. See cast() and Module::convert_to()");
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      require(&TensorAccess::state(inputs[earlier]) != &TensorAccess::state(inputs[i]), tool,
              ": inputs ", earlier, " and ", i, " are the same tensor");
    }
  }
  require(std::ranges::any_of(inputs, &Tensor::size), tool, ": there is no element to check");
}

std::vector<Values> analytic_gradients(const std::vector<Tensor>& inputs, const Tensor& output,
                                       const Tensor& weights) {
  std::vector<Values> gradients;
  for (const Tensor& input : inputs) gradients.emplace_back(input.size());
  if (!output.requires_grad()) return gradients;
  const NoGrad no_grad;
  run_side_pass(tool, output, weights, inputs,
                [&](const detail::Node& node, const Tensor& gradient) {
                  for (std::size_t i = 0; i < inputs.size() && gradient.defined(); ++i) {
                    if (TensorAccess::state(inputs[i]).node.get() == &node)
                      gradients[i] = gradient.to_vector();
                  }
                });
  return gradients;
}

// The graph is recorded here too, since the function may call grad().
Values central_differences(Tensor input, const std::function<double()>& loss, double step) {
  Values slopes = input.to_vector();
  for (std::size_t element = 0; element < slopes.size(); ++element) {
    const double original = slopes[element];
    const auto loss_at = [&](double value) {
      input.mutable_values<double>()[element] = value;
      return loss();
    };
    slopes[element] = (loss_at(original + step) - loss_at(original - step)) / (2 * step);
    input.mutable_values<double>()[element] = original;
  }
  return slopes;
}

bool is_zero(const Values& slopes) {
  return std::ranges::all_of(slopes, [](double slope) { return slope == 0; });
}

// Errors count relative to the largest gradient, or to `scale` if that is larger.
GradientCheck worst_element(const Values& analytic, const Values& numeric, double scale) {
  for (const double slope : numeric) scale = std::max(scale, std::abs(slope));
  GradientCheck worst{.error = -1};
  for (std::int64_t i = 0; i < std::ssize(numeric); ++i) {
    const double difference = std::abs(analytic[i] - numeric[i]);
    const double error = std::isfinite(difference) ? difference / scale : HUGE_VAL;
    if (error > worst.error)
      worst = {.error = error, .element = i, .analytic = analytic[i], .numeric = numeric[i]};
  }
  return worst;
}

}  // namespace

GradientCheck check_gradients(const std::vector<Tensor>& inputs,
                              const std::function<Tensor()>& function,
                              const GradientCheckOptions& options) {
  require(options.step > 0 && options.tolerance >= 0, tool, ": the step must be positive and the ",
          "tolerance at least 0, not ", options.step, " and ", options.tolerance);
  require(function != nullptr, tool, ": there is no function");
  require_checkable(inputs);
  const WithGrad with_grad;
  const StandIns stand_ins(inputs);
  const Tensor output = function();
  require(output.defined() && output.dtype() == DType::f64, tool,
          ": the function must return an f64 tensor");

  // A random weighting of the outputs catches errors that would cancel in a plain sum.
  Rng rng;
  const Tensor weights =
      output.size() == 1 ? ones(output.shape(), DType::f64) : randn_like(output, rng);
  const auto loss = [&] { return sum(function() * weights).item(); };
  // Finite differences have errors of their own, which grow with the step and with the output. A
  // gradient's error is therefore measured against at least this scale.
  const double least_scale =
      std::max(100 * options.step, 0.01 * std::sqrt(sum(square(output.detach())).item()));

  const std::vector<Values> analytic = analytic_gradients(inputs, output, weights);
  GradientCheck worst{.error = -1};
  bool has_effect = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Values numeric = central_differences(inputs[i], loss, options.step);
    has_effect = has_effect || !is_zero(numeric) || !is_zero(analytic[i]);
    GradientCheck own = worst_element(analytic[i], numeric, least_scale);
    own.input = i;
    if (own.error > worst.error) worst = own;
  }
  require(has_effect, tool, ": the inputs have no effect on the result, so nothing was checked. ",
          "The function must compute it anew in each call");
  worst.passed = worst.error <= options.tolerance;
  return worst;
}

std::string to_string(const GradientCheck& check) {
  if (check.passed) return join_text("the gradients agree, to a relative error of ", check.error);
  return join_text("the gradients differ at element ", check.element, " of input ", check.input,
                   ": backward gives ", check.analytic, ", finite differences ", check.numeric,
                   " (a relative error of ", check.error, ")");
}

std::ostream& operator<<(std::ostream& stream, const GradientCheck& check) {
  return stream << to_string(check);
}

}  // namespace polyad
