// The moment objective (Pereira, Kileel and Kolda 2022), as an op of the engine.
//
// E is the data's moment tensor of order d: the mean of the rows' d-th outer powers. The mixture's
// is M = sum_j w_j T_j, where T_j is that of component j. Each has columns^d elements, but
//
//   ||E - M||^2 - ||E||^2  =  sum_ij w_i w_j <T_i, T_j>  -  2 sum_j w_j <E, T_j>
//                             the model term                the data term
//
// needs only inner products, which model_term.cpp and data_term.cpp find without forming any
// tensor. explicit_moments.cpp forms the tensors, as the definition reads.
#include "polyad/moments.hpp"

#include <array>
#include <cmath>

#include "core/watch.hpp"
#include "mixture/moments/moment_terms.hpp"
#include "polyad/autograd.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace mixture {
namespace {

// Returns the objective, and adds its gradient to `gradient`. The two share most of their work.
double objective(const DataMoment& data, const MomentPoint& point, MomentPoint& gradient,
                 const Tensor& row_gradient) {
  const double model_term = add_model_term(point, data.options(), gradient);
  const double data_term =
      data.add_term(point, gradient, row_gradient);  // It includes the factor -2.
  return model_term + data_term;
}

bool is_real(const Tensor& x) { return x.defined() && x.dtype() != DType::i32; }

void check_parameters(const MixtureParameters& mixture, Index size) {
  const auto& [weights, means, covariances] = mixture;
  require(is_real(weights) && is_real(means) && (!covariances.defined() || is_real(covariances)),
          "moment_objective: the parameters must be f32 or f64 tensors");
  const Index count = weights.size();
  require(count > 0 && weights.rank() == 1 && means.shape() == Shape{count, size},
          "moment_objective: weights ", weights.shape(), " and means ", means.shape(),
          " must be [k] and [k, ", size, "]");
  if (!covariances.defined()) return;
  const Shape& shape = covariances.shape();
  require(shape == Shape{count} || shape == Shape{count, size} || shape == Shape{count, size, size},
          "moment_objective: covariances ", shape, " must be ", Shape{count, size, size}, ", ",
          Shape{count, size}, " or ", Shape{count});
}

MomentPoint point_at(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                     const Tensor& offsets) {
  MomentPoint point{weights.to_vector(), to_matrix(means)};
  if (offsets.defined()) point.offsets = offsets.to_vector();
  if (!covariances.defined()) return point;
  point.covariances = to_matrix(covariances);
  point.dense = covariances.rank() == 3;
  for (Index j = 0; j < point.means.rows() && point.dense; ++j) {
    make_symmetric(point.covariances.row(j), point.means.columns());
  }
  return point;
}

MomentPoint zeros_like(const MomentPoint& point) {
  return {Values(point.weights.size()), Matrix(point.means.rows(), point.means.columns()),
          Matrix(point.covariances.rows(), point.covariances.columns()), point.dense,
          Values(point.offsets.size())};
}

Tensor shaped_like(const Tensor& input, std::span<const double> values) {
  return input.defined() ? to_tensor(values, input.shape(), input.dtype()) : Tensor();
}

Rows checked_rows(const Tensor& rows) {
  require(is_real(rows), "moment_objective: the rows must be an f32 or f64 tensor");
  require(rows.rank() == 2 && rows.size() > 0, "moment_objective: the rows ", rows.shape(),
          " must be [count, n], and not empty");
  // Rows on a device are copied to the host only if their sum is not finite, to find out why.
  const bool on_device = current_device() != nullptr;
  if (!on_device || !std::isfinite(sum(rows.detach()).item())) {
    Rows result = Rows::of_tensor(rows);
    require(!result.has_gaps(), "moment_objective: the rows hold NaN");
    if (!on_device) return result;
  }
  return Rows::on_device(rows);
}

}  // namespace

void check_options(const MomentOptions& options) {
  constexpr int highest_order = 100;  // Well below where factorials overflow.
  require(options.order >= 1 && options.order <= highest_order,
          "the order of a moment must be from 1 to ", highest_order, ", not ", options.order);
  require(std::isfinite(options.augmentation), "the augmentation must be finite");
}

Tensor moment_loss(const DataMoment& data, const MixtureParameters& mixture, const Tensor& offsets,
                   const Tensor& rows) {
  const OpScope scope("moment_objective");
  check_parameters(mixture, data.columns());
  const Tensor& weights = mixture.weights;
  const Tensor& means = mixture.means;
  Tensor covariances = mixture.covariances;
  if (covariances.defined() && covariances.rank() == 1) {
    covariances = broadcast_to(reshape(covariances, {-1, 1}), means.shape());
  }
  // The gradient is computed with the value, so the backward pass only has to scale it.
  const MomentPoint point = point_at(weights, means, covariances, offsets);
  MomentPoint gradient = zeros_like(point);
  const Tensor row_gradient =
      rows.defined() && rows.requires_grad() ? empty(rows.shape(), rows.dtype()) : Tensor();
  const double value = objective(data, point, gradient, row_gradient);
  const std::array gradients = {shaped_like(weights, gradient.weights),
                                shaped_like(means, gradient.means.values()),
                                shaped_like(covariances, gradient.covariances.values()),
                                shaped_like(offsets, gradient.offsets), row_gradient};
  return record("moment_objective", full({}, value, means.dtype()),
                {weights, means, covariances, offsets, rows},
                [gradients](const Tensor& grad, InputGradients& inputs) {
                  for (std::size_t i = 0; i < gradients.size(); ++i) {
                    if (!gradients[i].defined() || !inputs.wanted(i)) continue;
                    inputs.add(i, gradients[i] * grad.item());
                  }
                });
}

// The debiased moment is the mean moment of Gaussians centred on the rows, with covariance -S.
Tensor debiasing_offsets(const Tensor& means, const Tensor& covariance) {
  const Index size = means.shape()[-1];
  require(is_real(covariance), "the known covariance must be an f32 or f64 tensor");
  const Shape& shape = covariance.shape();
  require(shape == Shape{} || shape == Shape{size} || shape == Shape{size, size},
          "the known covariance ", shape, " must be ", Shape{size, size}, ", ", Shape{size},
          " or a scalar");
  return -sum((shape.rank() == 2 ? matmul(means, covariance) : means * covariance) * means, -1);
}

}  // namespace mixture

struct MomentObjective::State {
  State(const Tensor& values, const MomentOptions& options)
      : rows(mixture::checked_rows(values)), moment(rows, options) {
    moment.prepare_for_reuse();
  }
  mixture::Rows rows;
  mixture::DataMoment moment;
};

MomentObjective::MomentObjective(const Tensor& rows, const MomentOptions& options)
    : state_(std::make_shared<const State>(rows, options)) {}

Tensor MomentObjective::operator()(const MixtureParameters& mixture) const {
  return mixture::moment_loss(state_->moment, mixture);
}

Tensor moment_objective(const Tensor& rows, const MixtureParameters& mixture,
                        const MomentOptions& options) {
  const mixture::Rows blocks = mixture::checked_rows(rows);
  return mixture::moment_loss({blocks, options}, mixture, {}, rows);
}

Tensor debiased_moment_objective(const Tensor& rows, const Tensor& weights, const Tensor& means,
                                 const Tensor& covariance, const MomentOptions& options) {
  const mixture::Rows blocks = mixture::checked_rows(rows);
  mixture::check_parameters({weights, means}, blocks.columns());
  return mixture::moment_loss({blocks, options}, {weights, means},
                              mixture::debiasing_offsets(means, covariance), rows);
}

double moment_norm_squared(const Tensor& rows, const MomentOptions& options) {
  using namespace mixture;
  const Rows blocks = checked_rows(rows);
  const DataMoment moment(blocks, options);
  const Index count = blocks.count();
  // E is itself a mixture, with a point at every row, so ||E||^2 is -1/2 of its data term.
  double total = 0;
  for (Index first = 0; first < count; first += block_rows) {
    MomentPoint point{
        {}, to_matrix(slice(rows.detach(), 0, first, std::min(count, first + block_rows)))};
    point.weights.assign(point.means.rows(), 1 / static_cast<double>(count));
    MomentPoint gradient = zeros_like(point);
    total -= moment.add_term(point, gradient) / 2;
  }
  return total;
}

MixtureParameters recover_scale(const MixtureParameters& augmented, const MomentOptions& options) {
  mixture::check_options(options);
  require(options.augmentation != 0, "recover_scale: the augmentation must not be 0");
  require(augmented.means.rank() == 2 && augmented.means.shape()[1] >= 2, "recover_scale: means ",
          augmented.means.shape(), " must be [k, n + 1]");
  const Index size = augmented.means.shape()[1] - 1;
  MixtureParameters result{augmented.weights, slice(augmented.means, 1, 0, size),
                           augmented.covariances};
  mixture::check_parameters(result, size);
  const Tensor scales = slice(augmented.means, 1, size, size + 1) / options.augmentation;
  result.weights = result.weights * pow(reshape(scales, {-1}), options.order);
  result.means = result.means / scales;
  if (result.covariances.defined()) {
    Shape per_component{-1};
    while (per_component.rank() < result.covariances.rank()) per_component.push_back(1);
    result.covariances = result.covariances / reshape(square(scales), per_component);
  }
  return result;
}

}  // namespace polyad
