// Minimises the moment objective by L-BFGS, or by Adam on minibatches. The rows are scaled to a
// mean squared length of 1, so that the objective is about 1 in size too.
#include "mixture/moments/moment_start.hpp"

#include <algorithm>
#include <cmath>

#include "autograd/state.hpp"
#include "core/watch.hpp"
#include "mixture/moments/moment_terms.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// The known covariance as an [n, n] matrix in standard units.
Matrix known_covariance(const MomentPlan& plan) {
  const Values& scale = plan.source.scaling->scale;
  const Index size = std::ssize(scale);
  const Tensor& known = plan.options.known_covariance;
  const Values given = known.to_vector();
  Matrix result = known.rank() == 2
                      ? Matrix(size, size, given)
                      : diagonal_matrix(known.rank() == 1 ? given : Values(size, given[0]));
  for (Index i = 0; i < size; ++i) {
    for (Index c = 0; c < size; ++c) result(i, c) /= scale[i] * scale[c];
  }
  make_symmetric(result.values(), size);
  return result;
}

// Unconstrained variables, any value of which is a valid mixture. The weights come from a softmax,
// and the covariances from their square roots.
class Variables {
 public:
  Variables(const Problem& problem, const MomentPlan& plan, Rng& rng)
      : plan_(plan),
        size_(problem.rows.columns()),
        unit_(1 / std::sqrt(static_cast<double>(size_))),
        logits_(zeros({plan.count}, DType::f64)),
        means_(randn({plan.count, size_}, rng, DType::f64) * (start_spread * unit_)) {
    if (plan.options.model == MomentModel::debiased) {
      known_ = to_tensor(known_covariance(plan).values(), {size_, size_}) * (unit_ * unit_);
    }
    if (plan.options.model != MomentModel::exact) return;
    const bool spherical = plan.type == Covariance::spherical;
    roots_ = full({plan.count, spherical ? 1 : size_}, unit_, DType::f64);
    if (!spherical) return;
    // One variance in the data's units is a different one in each column's standard units.
    const Tensor inverses = 1 / to_tensor(problem.limits.relative_variances, {size_});
    column_factors_ = inverses / mean(inverses);
  }

  double unit() const { return unit_; }
  bool has_covariances() const { return roots_.defined(); }

  // Turns the diagonal roots into matrices, one for each component or one for all.
  void make_dense() {
    Tensor roots = roots_.detach();
    if (plan_.type == Covariance::tied) {
      roots = sqrt(matmul(reshape(parameters().weights.detach(), {1, -1}), square(roots)));
    }
    roots_ = reshape(roots, {-1, size_, 1}) * eye(size_, DType::f64);
  }

  std::vector<Tensor> leaves() {
    std::vector<Tensor> result{logits_.set_requires_grad(), means_.set_requires_grad()};
    if (has_covariances()) result.push_back(roots_.set_requires_grad());
    return result;
  }

  Tensor loss(const DataMoment& data) const {
    return moment_loss(data, parameters(),
                       known_.defined() ? debiasing_offsets(means_, known_) : Tensor());
  }

  Gaussians result() const {
    const NoGrad no_grad;
    auto [weights, means, covariances] = parameters();
    if (known_.defined()) {
      covariances = broadcast_to(known_, {plan_.count, size_, size_});
    } else if (!has_covariances()) {
      const Tensor unexplained = unit_ * unit_ - matmul(weights, square(means));
      covariances = broadcast_to(unexplained, {plan_.count, size_});
    }
    const Covariance type = covariances.rank() == 3 ? Covariance::full : Covariance::diagonal;
    return to_gaussians(weights, means, covariances, type, {Values(size_), Values(size_, unit_)});
  }

 private:
  static constexpr double start_spread = 0.3;

  MixtureParameters parameters() const {
    // Dividing by the means' length gives the logits about the same curvature as the means.
    MixtureParameters result{softmax(logits_ / start_spread), means_};
    if (!has_covariances()) return result;
    result.covariances = roots_.rank() == 3 ? broadcast_to(matmul(roots_, transpose(roots_)),
                                                           {plan_.count, size_, size_})
                                            : square(roots_);
    if (column_factors_.defined()) result.covariances = result.covariances * column_factors_;
    return result;
  }

  const MomentPlan& plan_;
  Index size_;
  double unit_;
  Tensor logits_;  // [components]
  Tensor means_;   // [components, columns]
  Tensor roots_;   // [components, 1 or columns], or [1 or components, columns, columns] if dense.
  Tensor column_factors_;  // [columns], for a spherical model.
  Tensor known_;           // [columns, columns], for the debiased model.
};

MomentOptions objective_of(const MomentPlan& plan) {
  return {plan.options.order, plan.options.augmentation};
}

void descend_by_lbfgs(const Rows& rows, const MomentPlan& plan, int iterations,
                      Variables& variables) {
  DataMoment data(rows, objective_of(plan), variables.unit());
  data.prepare_for_reuse();
  minimize_lbfgs(variables.leaves(),
                 [&] {
                   if (plan.on_step) plan.on_step();
                   return variables.loss(data);
                 },
                 {.iterations = iterations});
}

// The rate falls in a straight line to zero, which averages out the minibatches' noise.
void descend_by_adam(const MomentPlan& plan, int steps, Variables& variables, Rng& rng) {
  const double rate = 0.1 * variables.unit();
  Adam adam(variables.leaves(), {.learning_rate = rate, .beta2 = 0.99, .epsilon = 1e-12});
  std::vector<Index> picks(plan.options.batch);
  for (int step = 0; step < steps; ++step) {
    if (plan.on_step) plan.on_step();
    for (Index& pick : picks) pick = rng.below(plan.source.total_rows());
    const Rows batch = Rows::picked(plan.source, picks, StoredTypes::both);
    if (batch.weight() == 0) continue;
    variables.loss({batch, objective_of(plan), variables.unit()}).backward();
    adam.set_learning_rate(rate * (steps - step) / steps);
    adam.step();
  }
}

bool is_finite(const Component& component) {
  return std::isfinite(component.weight + dot(component.mean, component.mean) +
                       dot(component.covariance.values(), component.covariance.values()));
}

}  // namespace

Gaussians fit_moments(const Problem& problem, const MomentPlan& plan, Rng& rng) {
  const Stage stage("fit moments");
  const WithGrad with_grad;
  const OnHost on_host;  // The parameters are small. Only the passes over the rows use a device.
  Variables variables(problem, plan, rng);
  const auto descend = [&](int iterations) {
    if (plan.options.batch > 0) return descend_by_adam(plan, iterations, variables, rng);
    descend_by_lbfgs(problem.rows, plan, iterations, variables);
  };
  descend(plan.options.iterations);
  // Dense covariances multiply the cost by the number of columns, so the descent begins with
  // diagonal ones.
  if (variables.has_covariances() && is_dense(plan.type) && problem.rows.columns() > 1) {
    variables.make_dense();
    descend((plan.options.iterations + 1) / 2);
  }
  Gaussians model = with_type(variables.result(), plan.type);
  require(std::ranges::all_of(model.components, is_finite), "the moments of order ",
          plan.options.order, " overflow on these rows; choose a lower order");
  Limits raised = problem.limits;
  for (double& floor : raised.floors) floor = std::max(floor, plan.least_variance);
  for (Component& component : model.components) component.weight = std::max(component.weight, 1e-9);
  constrain(model, raised);
  return model;
}

}  // namespace polyad::mixture
