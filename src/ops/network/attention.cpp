// Scaled dot-product attention (Vaswani et al. 2017).
#include <cmath>

#include "ops/support.hpp"

namespace polyad {
namespace {

void require_fits_scores(const char* name, const Tensor& x, const Shape& scores) {
  if (!x.defined()) return;
  require(common_shape(x.shape(), scores) == scores, "attention: the ", name, " has shape ",
          x.shape(), ", which does not broadcast to the scores ", scores);
}

// What is added to the scores: the bias, and -infinity wherever a query may not see a key.
Tensor score_offsets(const Tensor& scores, const AttentionOptions& options) {
  require_real("attention", {scores}, options.bias);
  require_fits_scores("bias", options.bias, scores.shape());
  require_fits_scores("mask", options.mask, scores.shape());
  Tensor offsets = options.bias.defined() ? options.bias : zeros({1}, scores.dtype());
  if (options.mask.defined()) {
    // A mask of 0 and -infinity would otherwise mean its opposite.
    require(
        sum(not_equal(options.mask, 0) * not_equal(options.mask, 1)).item() == 0,
        "attention: the mask may hold only 1 and 0. Give values to add to the scores as the bias");
    offsets = where(options.mask, offsets, -HUGE_VAL);
  }
  if (!options.causal) return offsets;
  const Index queries = scores.shape()[-2], keys = scores.shape()[-1];
  return where(arange(keys) <= reshape(arange(queries), {queries, 1}), offsets, -HUGE_VAL);
}

}  // namespace

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options) {
  const OpScope scope("attention");
  require_real("attention", {queries, keys, values});
  require(queries.rank() >= 2 && keys.rank() >= 2 && values.rank() >= 2 &&
              queries.shape()[-1] == keys.shape()[-1] && keys.shape()[-2] == values.shape()[-2],
          "attention: queries ", queries.shape(), ", keys ", keys.shape(), " and values ",
          values.shape(),
          " are not [..., queries, width], [..., keys, width] and [..., keys, out]");
  const double scale = options.scale.value_or(1 / std::sqrt(queries.shape()[-1]));
  const Tensor scores = matmul(scale * queries, transpose(keys));
  if (!options.mask.defined() && !options.bias.defined())
    return matmul(softmax(options.causal ? scores + score_offsets(scores, options) : scores),
                  values);

  // A softmax over no key at all would be NaN, and so would its gradient.
  Tensor offsets = score_offsets(scores, options);
  if (offsets.rank() == 0) offsets = reshape(offsets, {1});
  const Tensor sees_any = not_equal(max(offsets.detach(), -1, true), -HUGE_VAL);
  return sees_any * matmul(softmax(scores + where(sees_any, offsets, 0)), values);
}

}  // namespace polyad
