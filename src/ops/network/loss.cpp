// Losses: each is a sum of terms, times a factor that the Reduction chooses.
#include <cmath>

#include "backend/device.hpp"
#include "ops/support.hpp"

namespace polyad {
namespace {

double factor_for(Reduction reduction, const Shape& terms) {
  const Index count = reduction == Reduction::mean                             ? terms.size()
                      : reduction == Reduction::batch_mean && terms.rank() > 0 ? terms[0]
                                                                               : 1;
  return 1 / static_cast<double>(count);
}

Tensor reduce_terms(const Tensor& terms, Reduction reduction) {
  if (reduction == Reduction::none) return terms;
  return sum(terms) * factor_for(reduction, terms.shape());
}

// Broadcasting [n] against [n, 1] would silently compare every pair.
void require_same_shape(const char* op, const Tensor& a, const Tensor& b) {
  require_real(op, {a, b});
  require(a.shape() == b.shape(), op, ": shapes ", a.shape(), " and ", b.shape(), " differ");
}

// The classes of an i32 target, and which of them count, if some may be ignored. The others are 0.
struct Classes {
  Tensor numbers;
  Tensor counts;
};

Classes checked_classes(const Tensor& logits, const Tensor& target,
                        std::optional<std::int32_t> ignored) {
  constexpr const char* op = "cross_entropy";
  const Index classes = logits.shape()[-1];
  require(joined(target.shape(), {classes}) == logits.shape(), op, ": classes of shape ",
          target.shape(), " do not fit logits ", logits.shape(),
          ", whose last axis is the classes");
  const Tensor counts = ignored ? not_equal(target, *ignored) : Tensor();
  const Tensor valid = ignored ? where(counts, target, 0) : target;
  require_indices(op, valid, classes);
  return {valid,
          ignored ? reshape(cast(counts, logits.dtype()), joined(target.shape(), {1})) : counts};
}

// Like the logits, with zeros for a target that is ignored.
Tensor one_hot_targets(const Tensor& logits, const Classes& target) {
  const Tensor rows = one_hot(target.numbers, logits.shape()[-1], logits.dtype());
  return target.counts.defined() ? rows * target.counts : rows;
}

// Without smoothing or weights, a row's loss is one of its elements, which saves several passes.
Tensor picked_cross_entropy(const Tensor& logits, const Classes& target, Reduction reduction) {
  const auto counted = [&](const Tensor& x) {
    return target.counts.defined() ? gate(x, target.counts) : x;
  };
  const Tensor picks =
      take_along_axis(log_softmax(counted(logits)),
                      reshape(target.numbers, with_extent(logits.shape(), -1, 1)), -1);
  const Tensor terms = reshape(-counted(picks), target.numbers.shape());
  if (reduction != Reduction::mean || !target.counts.defined())
    return reduce_terms(terms, reduction);
  return sum(terms) / maximum(sum(target.counts), 1);
}

// A class masked out by a logit of -infinity costs nothing where its probability is 0. If that
// probability needs a gradient, the other logarithms must stay.
Tensor where_possible(const Tensor& logs, const Tensor& shares) {
  return gate(logs,
              shares.requires_grad() ? not_equal(shares, 0) + not_equal(logs, -HUGE_VAL) : shares);
}

}  // namespace

Tensor squared_error(const Tensor& prediction, const Tensor& target, Reduction reduction) {
  const OpScope scope("squared_error");
  require_same_shape("squared_error", prediction, target);
  return reduce_terms(square(prediction - target), reduction);
}

Tensor bce_with_logits(const Tensor& logits, const Tensor& target, Reduction reduction) {
  const OpScope scope("bce_with_logits");
  require_same_shape("bce_with_logits", logits, target);
  if (reduction == Reduction::none) return softplus(logits) - logits * target;
  const double factor = factor_for(reduction, logits.shape());
  const Tensor loss = empty({}, logits.dtype());
  backend().bernoulli_loss(logits.dtype(), logits.size(), factor, raw(logits), raw(target),
                           raw(loss));
  count_flops(4, logits.size());
  return record_differentiable(
      "bce_with_logits", loss, {logits, target},
      [factor, logits = Saved(logits), target = Saved(target)](const Tensor& grad,
                                                               InputGradients& inputs) {
        if (inputs.wanted(1))
          inputs.add(1, cast(-factor * cast(grad, DType::f64), grad.dtype()) * *logits);
        if (!inputs.wanted(0)) return;
        if (is_recording()) return inputs.add(0, factor * grad * (sigmoid(*logits) - *target));
        Tensor gradient = empty_like(*logits);
        backend().bernoulli_gradient(grad.dtype(), gradient.size(), factor, raw(grad), raw(*logits),
                                     raw(*target), raw(gradient));
        count_flops(3, gradient.size());
        inputs.add(0, std::move(gradient));
      });
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options) {
  constexpr const char* op = "cross_entropy";
  const OpScope scope(op);
  const auto& [reduction, weights, ignored, smoothing] = options;
  require_real(op, {logits}, weights);
  require_defined(op, target);
  require(logits.rank() > 0 && logits.shape()[-1] > 0, op, ": the logits have shape ",
          logits.shape(), ", not [..., classes]");
  const Index classes = logits.shape()[-1];
  require_per_channel(op, "tensor of class weights", weights, classes);
  require(smoothing >= 0 && smoothing <= 1, op, ": the label smoothing must be from 0 to 1, not ",
          smoothing);
  require(!ignored || is_integer(target), op, ": only an i32 target can have an ignored class");

  const Classes labels = is_integer(target) ? checked_classes(logits, target, ignored) : Classes{};
  // Picking reads the classes on the host, for which a device would have to wait.
  if (is_integer(target) && smoothing == 0 && !weights.defined() && current_device() == nullptr &&
      logits.size() <= INT32_MAX)
    return picked_cross_entropy(logits, labels, reduction);

  Tensor shares = is_integer(target) ? one_hot_targets(logits, labels) : target;
  require_same_shape(op, logits, shares);
  const auto weighted = [&](const Tensor& x) {
    return options.weights.defined() ? x * options.weights : x;
  };
  const bool divides_by_weight =
      reduction == Reduction::mean && is_integer(target) && (ignored || weights.defined());
  const Tensor total_weight = divides_by_weight ? sum(weighted(shares)) : Tensor();
  if (smoothing > 0) shares = (1 - smoothing) * shares + smoothing * mean(shares, -1, true);

  // The logits of an ignored target may be anything, such as the NaN of a padded position.
  const Tensor logs = log_softmax(ignored ? gate(logits, sum(shares, -1, true)) : logits);
  shares = weighted(shares);
  const Tensor terms = -sum(shares * where_possible(logs, shares), -1);
  if (!divides_by_weight) return reduce_terms(terms, reduction);
  return sum(terms) / (total_weight + equal(total_weight, 0));
}

Tensor gaussian_kl(const Tensor& mean, const Tensor& log_var, const Tensor& prior_mean,
                   Reduction reduction) {
  constexpr const char* op = "gaussian_kl";
  const OpScope scope(op);
  require_same_shape(op, mean, log_var);
  require_real(op, {mean}, prior_mean);
  if (prior_mean.defined()) {
    require(broadcast_shapes(op, mean.shape(), prior_mean.shape()) == mean.shape(), op,
            ": the prior mean ", prior_mean.shape(), " does not fit the mean ", mean.shape());
  }
  const Tensor offset = prior_mean.defined() ? mean - prior_mean : mean;
  return 0.5 * reduce_terms(square(offset) + exp(log_var) - log_var - 1, reduction);
}

}  // namespace polyad
