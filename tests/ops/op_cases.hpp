// One table of calls, with every op in it. gradient_test.cpp runs them.
#pragma once

#include "polyad/decompose.hpp"
#include "polyad/linalg.hpp"
#include "polyad/ops.hpp"
#include "support/plain_array.hpp"

namespace polyad::testing {

using Tensors = std::vector<Tensor>;
using In = const Tensors&;

enum class Domain { real, positive, probability };

struct OpCase {
  std::string name;  // Starts with the op's name.
  std::vector<Shape> shapes;
  Tensor (*call)(In x);
  Domain domain = Domain::real;
};

const ConvOptions halving{.stride = 2, .padding = 1, .activation = Activation::leaky_relu()};
const ConvOptions uneven{.stride = {2, 1}, .padding = {0, 2}};

inline Tensor normalised(In x, bool training, Activation activation = {}) {
  const Shape channels{x[0].shape()[-1]};
  return batch_norm(x[0], x[1], x[2], full(channels, 0.3, x[0].dtype()),
                    full(channels, 1.7, x[0].dtype()), training, {.activation = activation});
}

inline Tensor dropped(In x) {
  Rng rng(5);
  return dropout(x[0], 0.4, rng);
}

inline Tensor flat(const Tensors& parts) {
  Tensors rows;
  for (const Tensor& part : parts) rows.push_back(reshape(part, {part.size()}));
  return concatenate(rows, 0);
}

inline Tensor targets(std::int32_t odd_one) {
  return reshape(indices({3, odd_one, 0, 1, 1, odd_one}), {2, 3});
}

inline Tensor class_weights(In x) { return tensor({4}, {0.5, 2, 1, 3}, x[0].dtype()); }

// clang-format off
const std::vector<OpCase> op_cases = {
  {"+", {{3, 5}, {3, 5}}, [](In x) { return x[0] + x[1]; }},
  {"+ broadcast", {{2, 1, 3}, {4, 1}}, [](In x) { return x[0] + x[1]; }},
  {"- broadcast", {{3}, {2, 4, 3}}, [](In x) { return x[0] - x[1]; }},
  {"* broadcast", {{2, 1, 3, 1}, {1, 4, 1, 2}}, [](In x) { return x[0] * x[1]; }},
  {"* scalar", {{}, {19}}, [](In x) { return x[0] * x[1]; }},
  {"* itself", {{7}}, [](In x) { return x[0] * x[0]; }},
  {"* empty", {{0, 3}, {3}}, [](In x) { return x[0] * x[1]; }},
  {"/ broadcast", {{4, 3}, {4, 1}}, [](In x) { return x[0] / x[1]; }, Domain::positive},
  {"+ - numbers", {{5}}, [](In x) { return (2 + x[0]) * (3 - x[0]) * (x[0] - 1) * (x[0] + 4); }},
  {"* / numbers", {{5}}, [](In x) { return 2 * x[0] * 3 + 5 / x[0] + -x[0] / 7; }, Domain::positive},
  {"maximum", {{4, 5}, {5}}, [](In x) { return maximum(x[0], x[1]); }},
  {"minimum", {{4, 1}, {4, 5}}, [](In x) { return minimum(x[0], x[1]); }},
  {"exp", {{19}}, [](In x) { return exp(x[0]); }},
  {"log", {{19}}, [](In x) { return log(x[0]); }, Domain::positive},
  {"sqrt", {{19}}, [](In x) { return sqrt(x[0]); }, Domain::positive},
  {"square", {{19}}, [](In x) { return square(x[0]); }},
  {"pow whole", {{19}}, [](In x) { return pow(x[0], 3) + pow(x[0], 1) + pow(x[0], 0); }},
  {"pow fraction", {{19}}, [](In x) { return pow(x[0], -1.5); }, Domain::positive},
  {"abs", {{19}}, [](In x) { return abs(x[0]); }},
  {"sin", {{19}}, [](In x) { return sin(x[0]); }},
  {"cos", {{19}}, [](In x) { return cos(x[0]); }},
  {"tanh", {{19}}, [](In x) { return tanh(x[0]); }},
  {"sigmoid", {{19}}, [](In x) { return sigmoid(x[0]); }},
  {"softplus", {{19}}, [](In x) { return softplus(x[0]); }},
  {"relu", {{19}}, [](In x) { return relu(x[0]); }},
  {"leaky_relu", {{19}}, [](In x) { return leaky_relu(x[0], 0.3); }},
  {"clamp", {{19}}, [](In x) { return clamp(x[0], -0.5, 0.7); }},
  {"cast", {{19}}, [](In x) { return cast(exp(cast(x[0], DType::f64)), x[0].dtype()); }},
  {"sum", {{3, 4}}, [](In x) { return sum(x[0]); }},
  {"sum axis", {{2, 3, 4}}, [](In x) { return sum(x[0], 1); }},
  {"sum kept", {{2, 3, 4}}, [](In x) { return sum(x[0], -1, true); }},
  {"sum empty", {{2, 0, 3}}, [](In x) { return sum(x[0], 1); }},
  {"mean", {{3, 4}}, [](In x) { return mean(x[0]); }},
  {"mean axis", {{2, 3, 4}}, [](In x) { return mean(x[0], 0); }},
  {"max", {{3, 4}}, [](In x) { return max(x[0]); }},
  {"max axis", {{2, 3, 4}}, [](In x) { return max(x[0], 1); }},
  {"min", {{3, 4}}, [](In x) { return min(x[0]); }},
  {"min kept", {{2, 3, 4}}, [](In x) { return min(x[0], -1, true); }},
  {"logsumexp", {{3, 5}}, [](In x) { return logsumexp(x[0]); }},
  {"logsumexp kept", {{2, 3, 4}}, [](In x) { return logsumexp(x[0], 1, true); }},
  {"softmax", {{3, 5}}, [](In x) { return softmax(x[0]); }},
  {"softmax axis", {{2, 3, 4}}, [](In x) { return softmax(x[0], 1); }},
  {"log_softmax", {{3, 5}}, [](In x) { return log_softmax(x[0]); }},
  {"log_softmax axis", {{2, 3, 4}}, [](In x) { return log_softmax(x[0], 0); }},
  {"reshape", {{2, 3, 4}}, [](In x) { return reshape(x[0], {4, -1}); }},
  {"permute", {{2, 3, 4, 2}}, [](In x) { return permute(x[0], {2, 0, -1, 1}); }},
  {"transpose", {{2, 3, 4}}, [](In x) { return transpose(x[0]); }},
  {"broadcast_to", {{3, 1}}, [](In x) { return broadcast_to(x[0], {2, 3, 4}); }},
  {"slice", {{3, 5, 2}}, [](In x) { return slice(x[0], 1, 1, 4); }},
  {"slice rows", {{5, 2}}, [](In x) { return slice(x[0], 0, 2, 5); }},
  {"slice empty", {{5, 2}}, [](In x) { return slice(x[0], 0, 2, 2); }},
  {"concatenate", {{2, 1, 3}, {2, 0, 3}, {2, 4, 3}}, [](In x) { return concatenate(x, 1); }},
  {"concatenate twice", {{2, 3}}, [](In x) { return concatenate({x[0], x[0]}, -1); }},
  {"gather repeats", {{4, 3}}, [](In x) { return gather(x[0], indices({3, 0, 3, 3})); }},
  {"gather matrix", {{2, 4, 3}},
   [](In x) { return gather(x[0], reshape(indices({1, 1, 0, 2}), {2, 2}), 1); }},
  {"chunk", {{2, 6}}, [](In x) { return chunk(x[0], 1, 3) * split<3>(x[0])[2]; }},
  {"matmul", {{3, 4}, {4, 5}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul batches", {{2, 1, 3, 4}, {3, 4, 2}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul shared right", {{2, 3, 4}, {4, 2}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul shared left", {{3, 4}, {2, 4, 2}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul row", {{4}, {2, 4, 3}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul column", {{2, 3, 4}, {4}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul dot", {{4}, {4}}, [](In x) { return matmul(x[0], x[1]); }},
  {"matmul empty", {{0, 4}, {4, 2}}, [](In x) { return matmul(x[0], x[1]); }},
  {"mode_product", {{2, 3, 4}, {5, 3}}, [](In x) { return mode_product(x[0], x[1], 1); }},
  {"mode_product vector", {{2, 3, 4}, {2}}, [](In x) { return mode_product(x[0], x[1], 0); }},
  {"unfold", {{2, 3, 4}}, [](In x) { return unfold(x[0], 1); }},
  {"fold", {{4, 6}}, [](In x) { return fold(x[0], 2, {2, 3, 4}); }},
  {"kronecker", {{2, 3}, {4, 2}}, [](In x) { return kronecker(x[0], x[1]); }},
  {"khatri_rao", {{2, 3}, {4, 3}}, [](In x) { return khatri_rao(x[0], x[1]); }},
  {"linear", {{2, 3, 4}, {4, 5}}, [](In x) { return linear(x[0], x[1]); }},
  {"linear rectified", {{3, 4}, {4, 5}, {5}},
   [](In x) { return linear(x[0], x[1], x[2], Activation::relu()); }},
  {"linear empty", {{0, 4}, {4, 5}, {5}}, [](In x) { return linear(x[0], x[1], x[2]); }},
  {"conv2d", {{2, 4, 5, 2}, {3, 3, 2, 3}}, [](In x) { return conv2d(x[0], x[1]); }},
  {"conv2d halving", {{2, 6, 4, 2}, {4, 4, 2, 3}, {3}},
   [](In x) { return conv2d(x[0], x[1], x[2], halving); }},
  {"conv2d uneven", {{1, 6, 3, 3}, {3, 2, 3, 2}, {2}},
   [](In x) { return conv2d(x[0], x[1], x[2], uneven); }},
  {"conv2d empty", {{0, 4, 4, 2}, {4, 4, 2, 3}, {3}},
   [](In x) { return conv2d(x[0], x[1], x[2], halving); }},
  {"conv_transpose2d halving", {{2, 3, 2, 3}, {4, 4, 2, 3}, {2}},
   [](In x) { return conv_transpose2d(x[0], x[1], x[2], halving); }},
  {"conv_transpose2d extended", {{1, 2, 3, 2}, {3, 2, 3, 2}}, [](In x) {
     return conv_transpose2d(x[0], x[1], {}, {.stride = {2, 3}, .output_padding = {1, 2}}); }},
  {"max_pool2d", {{2, 5, 4, 2}}, [](In x) { return max_pool2d(x[0], 2); }},
  {"max_pool2d overlapping", {{1, 5, 4, 2}}, [](In x) { return max_pool2d(x[0], 3, {2, 1}, 1); }},
  {"avg_pool2d overlapping", {{2, 5, 4, 2}}, [](In x) { return avg_pool2d(x[0], 3, {2, 1}, 1); }},
  {"batch_norm", {{6, 3}, {3}, {3}}, [](In x) { return normalised(x, true); }},
  {"batch_norm rectified", {{2, 3, 2, 3}, {3}, {3}},
   [](In x) { return normalised(x, true, Activation::leaky_relu()); }},
  {"batch_norm running", {{6, 3}, {3}, {3}},
   [](In x) { return normalised(x, false, Activation::relu()); }},
  {"dropout", {{19}}, dropped},
  {"squared_error", {{3, 4}, {3, 4}}, [](In x) { return squared_error(x[0], x[1]); }},
  {"bce_with_logits", {{3, 7}, {3, 7}},
   [](In x) { return bce_with_logits(8 * x[0] - 4, x[1], Reduction::mean); }, Domain::probability},
  {"cross_entropy classes", {{3, 4}}, [](In x) { return cross_entropy(x[0], indices({3, 0, 3})); }},
  {"cross_entropy probabilities", {{3, 4}, {3, 4}},
   [](In x) { return cross_entropy(x[0], softmax(x[1]), Reduction::sum); }},
  {"gaussian_kl", {{3, 4}, {3, 4}}, [](In x) { return gaussian_kl(x[0], x[1]); }},
  {"gaussian_kl prior", {{3, 4}, {3, 4}, {3, 4}}, [](In x) { return gaussian_kl(x[0], x[1], x[2]); }},
  {"floor_divide", {{7}}, [](In x) { return x[0] * floor_divide(5 * x[0], -0.7); }},
  {"remainder", {{2, 7}, {7}}, [](In x) { return remainder(5 * x[0], x[1]) + remainder(x[0], -0.7); }},
  {"floor", {{19}}, [](In x) { return x[0] * floor(3 * x[0]); }},
  {"round", {{19}}, [](In x) { return x[0] * round(3 * x[0]); }},
  {"erf", {{19}}, [](In x) { return erf(x[0]); }},
  {"gelu", {{19}}, [](In x) { return gelu(2 * x[0]); }},
  {"gelu_tanh", {{19}}, [](In x) { return gelu_tanh(2 * x[0]); }},
  {"silu", {{19}}, [](In x) { return silu(2 * x[0]); }},
  {"where", {{3, 4}, {4}}, [](In x) { return where(x[0] >= x[1], square(x[0]), x[1]); }},
  {"where numbers", {{9}}, [](In x) { return where(x[0] <= 0, x[0], 2) * where(x[0] > 1, 3, x[0]); }},
  {"sum axes", {{2, 3, 4, 2}}, [](In x) { return sum(x[0], {0, -2}); }},
  {"mean axes", {{2, 3, 4, 2}}, [](In x) { return mean(x[0], {2, 1}, true); }},
  {"max axes", {{2, 3, 4}}, [](In x) { return max(x[0], {0, 2}, true); }},
  {"min axes", {{2, 3, 4}}, [](In x) { return min(x[0], {0, 1}); }},
  {"logsumexp axes", {{2, 3, 4}}, [](In x) { return logsumexp(x[0], {0, 2}); }},
  {"cumsum", {{2, 7, 3}}, [](In x) { return cumsum(x[0], 1); }},
  {"topk", {{2, 6, 3}}, [](In x) { return topk(x[0], 4, 1).values; }},
  {"slice from the end", {{3, 7}}, [](In x) { return slice(x[0], 1, -5, -1); }},
  {"slice stepped", {{8, 3}}, [](In x) { return slice(x[0], 0, 1, to_end, 3); }},
  {"slice backwards", {{2, 8, 2}}, [](In x) { return slice(x[0], 1, -2, 1, -2); }},
  {"slice overlapping", {{3, 6}}, [](In x) {
     return slice(x[0], 1, 0, 3) * slice(x[0], 1, 2, 5) * slice(x[0], 1, -1, to_end, -2); }},
  {"flip", {{2, 3, 4}}, [](In x) { return flip(x[0], {0, -1}); }},
  {"stack", {{2, 3}, {2, 3}}, [](In x) { return stack({x[0], x[1], x[0]}, -2); }},
  {"unbind", {{2, 3, 4}}, [](In x) { const Tensors parts = unbind(x[0], 1); return parts[0] * parts[2]; }},
  {"gather twice", {{4, 3}}, [](In x) { return gather(x[0], indices({3, 0})) * gather(x[0], indices({0, 0})); }},
  {"take_along_axis", {{2, 4}}, [](In x) {
     return take_along_axis(x[0], reshape(indices({3, 3, 0, 1, 2, 1}), {2, 3}), 1); }},
  {"pad", {{2, 3, 2}}, [](In x) { return pad(x[0], {0, 1}, 2, 1, {.value = 1.5}); }},
  {"pad reflect", {{2, 4}}, [](In x) { return pad(x[0], 1, 3, 2, {.mode = PadMode::reflect}); }},
  {"pad replicate", {{2, 4}}, [](In x) { return pad(x[0], 1, 3, 2, {.mode = PadMode::replicate}); }},
  {"pad circular", {{2, 4}}, [](In x) { return pad(x[0], 1, 3, 2, {.mode = PadMode::circular}); }},
  {"einsum batches", {{2, 3, 4}, {2, 5, 4}}, [](In x) { return einsum("bij,bkj->kbi", x); }},
  {"einsum three", {{2, 3}, {4, 3, 2}, {2, 2}}, [](In x) { return einsum("ni, kij, nj -> nk", x); }},
  {"einsum diagonal", {{3, 2, 3, 3}, {2}}, [](In x) { return einsum("ijii,j->i", x); }},
  {"einsum implicit", {{2, 1, 3, 4}, {3, 4, 2}}, [](In x) { return einsum("...kj,...ja", x); }},
  {"einsum outer", {{2, 3}, {4}}, [](In x) { return einsum("ij,k->ki", x); }},
  {"conv2d groups", {{2, 4, 4, 4}, {3, 2, 2, 6}, {6}}, [](In x) {
     return conv2d(x[0], x[1], x[2], {.padding = 1, .activation = Activation::relu(), .groups = 2}); }},
  {"conv2d depthwise", {{2, 5, 6, 2}, {3, 2, 1, 4}, {4}}, [](In x) {
     return conv2d(x[0], x[1], x[2], {.stride = 2, .padding = 1, .activation = Activation::relu(),
                                      .dilation = {1, 2}, .groups = 2}); }},
  {"conv2d dilated", {{1, 7, 8, 2}, {3, 2, 2, 3}}, [](In x) {
     return conv2d(x[0], x[1], {}, {.stride = {1, 2}, .padding = 1, .dilation = {2, 3}}); }},
  {"conv2d end padding", {{1, 4, 5, 2}, {3, 3, 2, 2}}, [](In x) {
     return conv2d(x[0], x[1], {}, {.stride = 2, .padding = {0, 2}, .end_padding = 1}); }},
  {"conv_transpose2d options", {{1, 3, 2, 4}, {2, 3, 3, 4}, {6}}, [](In x) {
     return conv_transpose2d(x[0], x[1], x[2], {.stride = 2, .padding = 1, .output_padding = 1,
                             .dilation = {3, 2}, .groups = 2, .end_padding = Size2d{0, 2}}); }},
  {"conv1d causal", {{2, 7, 4}, {3, 2, 2}, {2}}, [](In x) {
     return conv1d(x[0], x[1], x[2], {.padding = 4, .dilation = 2, .groups = 2, .end_padding = 0}); }},
  {"global_max_pool2d", {{2, 3, 2, 3}}, [](In x) { return global_max_pool2d(x[0]); }},
  {"global_avg_pool2d", {{2, 3, 2, 3}}, [](In x) { return global_avg_pool2d(x[0]); }},
  {"upsample", {{1, 2, 3, 2}}, [](In x) { return upsample(x[0], {3, 2}); }},
  {"upsample bilinear", {{1, 2, 3, 2}}, [](In x) { return upsample(x[0], 2, {Interpolation::bilinear}); }},
  {"interpolate", {{1, 5, 3, 2}}, [](In x) { return interpolate(x[0], {3, 7}); }},
  {"interpolate aligned", {{1, 5, 3, 2}}, [](In x) { return interpolate(x[0], {4, 6}, {Interpolation::bilinear, true}); }},
  {"grid_sample", {{2, 3, 4, 2}, {2, 2, 3, 2}}, [](In x) { return grid_sample(x[0], x[1]); }},
  {"grid_sample border", {{1, 3, 4, 2}, {1, 3, 3, 2}}, [](In x) {
     return grid_sample(x[0], x[1], {.padding = PadMode::replicate, .align_corners = true}); }},
  {"grid_sample reflect", {{1, 3, 4, 2}, {1, 3, 3, 2}}, [](In x) {
     return grid_sample(x[0], 3 * x[1], {.padding = PadMode::reflect}); }},
  {"grid_sample nearest", {{1, 3, 4, 2}}, [](In x) {
     return grid_sample(x[0], reshape(x[0], {1, 4, 3, 2}), {Interpolation::nearest}); }},
  {"layer_norm", {{2, 3, 5}, {5}, {5}}, [](In x) { return layer_norm(x[0], x[1], x[2]); }},
  {"layer_norm two axes", {{2, 3, 4}, {3, 4}}, [](In x) { return layer_norm(x[0], x[1], {}, 0.1); }},
  {"rms_norm", {{2, 3, 5}, {5}}, [](In x) { return rms_norm(x[0], x[1], 0.01); }},
  {"group_norm", {{2, 2, 3, 6}, {6}, {6}}, [](In x) { return group_norm(x[0], 2, x[1], x[2]); }},
  {"attention", {{2, 3, 4}, {2, 5, 4}, {2, 5, 2}}, [](In x) { return attention(x[0], x[1], x[2]); }},
  {"attention causal", {{2, 2, 3, 2}, {2, 1, 3, 2}, {2, 1, 3, 2}}, [](In x) {
     return attention(x[0], x[1], x[2], {.causal = true, .scale = 0.3}); }},
  {"attention masked", {{2, 3, 2}, {2, 2, 2}, {2, 2, 3}, {3, 2}}, [](In x) {
     return attention(x[0], x[1], x[2], {.mask = reshape(indices({1, 1, 0, 0, 0, 1}), {3, 2}), .bias = x[3]}); }},
  {"lstm", {{2, 3, 3}, {3, 8}, {2, 8}, {8}, {8}, {2, 2}, {2, 2}}, [](In x) {
     const auto [outputs, state] = lstm(x[0], {x[1], x[2], x[3], x[4]}, {x[5], x[6]});
     return flat({outputs, state.hidden, state.cell}); }},
  {"gru", {{2, 3, 3}, {3, 6}, {2, 6}, {6}, {6}, {2, 2}}, [](In x) {
     return gru(x[0], {x[1], x[2], x[3], x[4]}, {x[5]}).outputs; }},
  {"squared_error terms", {{3, 4}, {3, 4}}, [](In x) { return squared_error(x[0], x[1], Reduction::none); }},
  {"bce_with_logits terms", {{3, 4}, {3, 4}},
   [](In x) { return bce_with_logits(x[0], sigmoid(x[1]), Reduction::none); }},
  {"cross_entropy sequences", {{2, 3, 4}}, [](In x) { return cross_entropy(x[0], targets(1)); }},
  {"cross_entropy weighted", {{2, 3, 4}}, [](In x) {
     return cross_entropy(x[0], targets(-100), {.weights = class_weights(x), .ignored = -100, .label_smoothing = 0.1}); }},
  {"cross_entropy terms", {{2, 3, 4}}, [](In x) {
     return cross_entropy(x[0], targets(2), {.reduction = Reduction::none, .ignored = 2}); }},
  {"cross_entropy weighted probabilities", {{3, 4}, {3, 4}}, [](In x) {
     return cross_entropy(x[0], softmax(x[1]), {.weights = class_weights(x), .label_smoothing = 0.2}); }},
  {"svd tall", {{5, 3}}, [](In x) { const auto [u, s, v] = svd(x[0]); return flat({u, s, v}); }},
  {"svd wide", {{2, 4}}, [](In x) { const auto [u, s, v] = svd(x[0]); return flat({u, s, v}); }},
  {"symmetric_eigen", {{3, 3}}, [](In x) {
     const auto [values, vectors] = symmetric_eigen(x[0] + transpose(x[0]));
     return flat({values, vectors}); }},
  {"cholesky", {{3, 6}}, [](In x) { return cholesky(matmul(x[0], transpose(x[0]))); }},
  {"pseudo_inverse", {{3, 5}}, [](In x) { return pseudo_inverse(x[0]); }},
  {"least_squares", {{6, 3}, {6, 2}}, [](In x) { return least_squares(x[0], x[1]); }},
  {"reconstruct cp", {{2}, {3, 2}, {4, 2}, {2, 2}},
   [](In x) { return reconstruct(CpDecomposition{x[0], {x[1], x[2], x[3]}}); }},
  {"reconstruct tucker", {{2, 3, 1}, {3, 2}, {4, 3}, {2, 1}},
   [](In x) { return reconstruct(TuckerDecomposition{x[0], {x[1], x[2], x[3]}}); }},
};
// clang-format on

}  // namespace polyad::testing
