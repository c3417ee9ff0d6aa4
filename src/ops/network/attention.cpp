// Scaled dot-product attention (Vaswani et al. 2017).
#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/network/fused.hpp"

namespace polyad {
namespace {

void require_fits_scores(const char* name, const Tensor& x, const Shape& scores) {
  if (!x.defined()) return;
  require(common_shape(x.shape(), scores) == scores, "attention: the ", name, " has shape ",
          x.shape(), ", which does not broadcast to the scores ", scores);
}

// What is added to the scores: the bias, and -infinity where the mask hides a key. It may be
// undefined.
Tensor score_offsets(const Tensor& queries, const Shape& scores, const AttentionOptions& options) {
  require_real("attention", {queries}, options.bias);
  require_fits_scores("bias", options.bias, scores);
  require_fits_scores("mask", options.mask, scores);
  if (!options.mask.defined()) return options.bias;
  // A mask of 0 and -infinity would otherwise mean its opposite.
  require(
      sum(not_equal(options.mask, 0) * not_equal(options.mask, 1)).item() == 0,
      "attention: the mask may hold only 1 and 0. Give values to add to the scores as the bias");
  return where(options.mask, options.bias.defined() ? options.bias : zeros({1}, queries.dtype()),
               -HUGE_VAL);
}

// The queries, the keys, the values, and the scores' offsets.
using Operands = std::array<Tensor, 4>;

Tensor composed(const Operands& operands, bool causal, double scale) {
  const auto& [queries, keys, values, given] = operands;
  const Tensor scores = matmul(scale * queries, transpose(keys));
  if (!given.defined() && !causal) return matmul(softmax(scores), values);
  Tensor offsets = given.defined() ? given : zeros({1}, scores.dtype());
  if (offsets.rank() == 0) offsets = reshape(offsets, {1});
  if (causal) {
    const Index rows = scores.shape()[-2], columns = scores.shape()[-1];
    offsets = where(arange(columns) <= reshape(arange(rows), {rows, 1}), offsets, -HUGE_VAL);
  }
  if (!given.defined()) return matmul(softmax(scores + offsets), values);

  // A softmax over no key at all would be NaN, and so would its gradient.
  const Tensor sees_any = not_equal(max(offsets.detach(), -1, true), -HUGE_VAL);
  return sees_any * matmul(softmax(scores + where(sees_any, offsets, 0)), values);
}

Shape leading_axes(const Tensor& x) { return sub_shape(x.shape(), 0, x.rank() - 2); }

Tensor fused(const AttentionKernels& kernels, const Shape& heads, Operands operands, bool causal,
             double scale) {
  auto& [q, k, v, offsets] = operands;
  for (Tensor* x : {&q, &k, &v}) {
    const Shape whole = joined(heads, {x->shape()[-2], x->shape()[-1]});
    if (x->shape() != whole) *x = broadcast_to(*x, whole);
  }
  const Index queries = q.shape()[-2], keys = k.shape()[-2], width = q.shape()[-1],
              out = v.shape()[-1];
  Tensor offset_rows;
  if (offsets.defined()) {
    const Shape rows = sub_shape(offsets.shape(), 0, std::max(offsets.rank() - 1, 0));
    if (offsets.size() != rows.size() * keys) offsets = broadcast_to(offsets, joined(rows, {keys}));
    offset_rows = broadcast_to(reshape(index_table(rows.size(), std::identity()), rows),
                               joined(heads, {queries}));
  }
  const auto job = [=, count = heads.size()](const Operands& in) {
    return Attention{count,
                     queries,
                     keys,
                     width,
                     out,
                     causal,
                     static_cast<float>(scale),
                     floats(in[0]),
                     floats(in[1]),
                     floats(in[2]),
                     floats(in[3]),
                     static_cast<const std::int32_t*>(raw(offset_rows))};
  };
  const Index scores = heads.size() * queries * keys;
  const Tensor y = empty(joined(heads, {queries, out}));
  kernels.forward(job(operands), floats(y));
  count_flops(scores, 2 * (width + out) + 5);
  return record_fused(
      "attention", y, operands, [=](const Operands& in) { return composed(in, causal, scale); },
      [=, &kernels](const Operands& in, const Tensor& grad, InputGradients& inputs) {
        std::array d{empty_like(in[0]), empty_like(in[1]), empty_like(in[2])};
        kernels.backward(job(in), floats(grad), floats(d[0]), floats(d[1]), floats(d[2]));
        count_flops(scores, 4 * (width + out) + 4);
        for (std::size_t i = 0; i < d.size(); ++i) inputs.add(i, std::move(d.at(i)));
      });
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
  const Shape pairs = broadcast_shapes("attention", leading_axes(queries), leading_axes(keys));
  const Shape heads = broadcast_shapes("attention", pairs, leading_axes(values));
  const Tensor offsets =
      score_offsets(queries, joined(pairs, {queries.shape()[-2], keys.shape()[-2]}), options);
  const Operands operands{queries, keys, values, offsets};
  const AttentionKernels* const kernels = attention_kernels(queries.dtype());
  // The kernels never hold all the scores, whose gradient a learned bias would need.
  const bool fuses = kernels != nullptr && !(offsets.requires_grad() && is_recording()) &&
                     queries.size() > 0 && keys.size() > 0 && values.size() > 0;
  return fuses ? fused(*kernels, heads, operands, options.causal, scale)
               : composed(operands, options.causal, scale);
}

}  // namespace polyad
