// Operations on tensors. Each has a gradient, unless it returns indices or a mask.
//
// Operands share one dtype, and broadcast as in NumPy. A negative axis counts from the end.
// Pictures are [batch, height, width, channels]. A wrong call throws InputError.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

// Arithmetic

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& a, double b);
Tensor operator-(const Tensor& a, double b);
Tensor operator*(const Tensor& a, double b);
Tensor operator/(const Tensor& a, double b);
Tensor operator+(double a, const Tensor& b);
Tensor operator-(double a, const Tensor& b);
Tensor operator*(double a, const Tensor& b);
Tensor operator/(double a, const Tensor& b);
Tensor operator-(const Tensor& x);
/// On a tie, the gradient goes to `a`.
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor maximum(const Tensor& a, double b);
Tensor minimum(const Tensor& a, double b);

// Comparisons. Each gives a mask of 1 and 0 in the operands' dtype, or in f32 if that is i32.

Tensor equal(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, double b);
Tensor operator>(const Tensor& a, double b);
Tensor operator<(double a, const Tensor& b);
Tensor operator>(double a, const Tensor& b);

// Functions of each element

Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor square(const Tensor& x);
Tensor pow(const Tensor& x, double exponent);
Tensor abs(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double slope = 0.2);
Tensor clamp(const Tensor& x, double low, double high);
/// Returns x itself if it already has this dtype. Converting to i32 truncates, and ends the graph.
Tensor cast(const Tensor& x, DType dtype);

// Reductions, over everything or along one axis. `keep_axis` leaves an extent of 1 in its place.

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, int axis, bool keep_axis = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, int axis, bool keep_axis = false);
/// Tied elements share the gradient equally.
Tensor max(const Tensor& x);
Tensor max(const Tensor& x, int axis, bool keep_axis = false);
Tensor min(const Tensor& x);
Tensor min(const Tensor& x, int axis, bool keep_axis = false);
/// A real number is no axis: these calls mean maximum() and minimum().
Tensor max(const Tensor& x, std::floating_point auto bound) = delete;
Tensor min(const Tensor& x, std::floating_point auto bound) = delete;
/// The i32 position of the first largest element.
Tensor argmax(const Tensor& x, int axis = -1);
Tensor logsumexp(const Tensor& x, int axis = -1, bool keep_axis = false);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

// Rearranging. These also take i32 tensors.

/// Shares the values. One extent may be -1, for whatever fits.
Tensor reshape(const Tensor& x, const Shape& shape);
/// Axis i of the result is axis `order[i]` of x.
Tensor permute(const Tensor& x, std::span<const int> order);
Tensor permute(const Tensor& x, std::initializer_list<int> order);
Tensor transpose(const Tensor& x, int first = -2, int second = -1);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Positions [start, stop) along an axis.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop);
Tensor concatenate(std::span<const Tensor> parts, int axis);
Tensor concatenate(std::initializer_list<Tensor> parts, int axis);
/// Picks positions along an axis, like NumPy's take: the shape of the i32 `indices` replaces it.
Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
/// Adds a last axis of `classes`, with a 1 at each i32 index.
Tensor one_hot(const Tensor& indices, std::int64_t classes, DType dtype = DType::f32);

/// Part `index` of `count` equal parts along an axis.
Tensor chunk(const Tensor& x, std::int64_t index, std::int64_t count, int axis = -1);
/// All the equal parts: `auto [mean, log_var] = split<2>(hidden);`
template <std::size_t Count>
std::array<Tensor, Count> split(const Tensor& x, int axis = -1) {
  std::array<Tensor, Count> parts;
  std::int64_t index = 0;
  for (Tensor& part : parts) part = chunk(x, index++, Count, axis);
  return parts;
}

// Products

/// As in NumPy: leading axes are broadcast batches, and a vector acts as a row or a column.
Tensor matmul(const Tensor& a, const Tensor& b);
/// Multiplies every fibre along `mode` by a [new extent, old extent] matrix. With a vector, the
/// mode is summed away.
Tensor mode_product(const Tensor& x, const Tensor& factor, int mode);
/// The matrix whose columns are the fibres along `mode`, in Kolda and Bader's order: the earliest
/// remaining axis varies fastest. fold() is its inverse.
Tensor unfold(const Tensor& x, int mode);
Tensor fold(const Tensor& matrix, int mode, const Shape& shape);
/// [I, M] and [J, N] give [I J, M N].
Tensor kronecker(const Tensor& a, const Tensor& b);
/// The Kronecker product of each pair of columns: [I, N] and [J, N] give [I J, N].
Tensor khatri_rao(const Tensor& a, const Tensor& b);

// Network ops

/// A rectifier that an op applies to its result while that is still in cache.
struct Activation {
  double negative_slope = 1;  ///< At least 0. The default is the identity.

  static Activation relu() { return {0}; }
  static Activation leaky_relu(double slope = 0.2) { return {slope}; }
};

/// A size along the two axes of a picture. One number stands for both.
struct Size2d {
  Size2d(std::int64_t both = 0) : height(both), width(both) {}
  Size2d(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}
  std::int64_t height;
  std::int64_t width;
};

struct ConvOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d output_padding = 0;  ///< Transposed only: extra rows and columns, fewer than the stride.
  Activation activation = {};
};

/// x [..., in] times weight [in, out], plus bias [out] if that is defined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              Activation activation = {});
/// Cross-correlation with weight [height, width, in, out].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});
/// The adjoint of conv2d with the same weight, which is therefore [height, width, out, in].
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvOptions& options = {});

/// A stride of 0 means the window's size. Padding never wins a maximum, and counts as zeros in an
/// average.
Tensor max_pool2d(const Tensor& x, Size2d window, Size2d stride = 0, Size2d padding = 0);
Tensor avg_pool2d(const Tensor& x, Size2d window, Size2d stride = 0, Size2d padding = 0);

struct BatchNormOptions {
  double momentum = 0.1;
  double epsilon = 1e-5;
  Activation activation = {};
};

/// Standardises each channel (the last axis), then scales and shifts it. In training it uses the
/// batch's statistics and moves the running ones towards them; otherwise it uses the running ones.
Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, Tensor running_mean,
                  Tensor running_variance, bool training, const BatchNormOptions& options = {});

/// Zeroes each element with this probability, and scales the others to keep the mean.
Tensor dropout(const Tensor& x, double probability, Rng& rng);

// Losses

enum class Reduction {
  batch_mean,  ///< Summed over each sample, and averaged over the first axis.
  mean,        ///< Averaged over all terms.
  sum,
};

Tensor squared_error(const Tensor& prediction, const Tensor& target,
                     Reduction reduction = Reduction::batch_mean);
/// The Bernoulli negative log-likelihood of targets in [0, 1].
Tensor bce_with_logits(const Tensor& logits, const Tensor& target,
                       Reduction reduction = Reduction::batch_mean);
/// Logits are [batch, classes]. The target is i32 classes [batch], or probabilities like the
/// logits.
Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     Reduction reduction = Reduction::batch_mean);
/// KL(N(mean, exp(log_var)) || N(prior_mean, I)). An undefined prior mean is zero.
Tensor gaussian_kl(const Tensor& mean, const Tensor& log_var, const Tensor& prior_mean = {},
                   Reduction reduction = Reduction::batch_mean);

}  // namespace polyad
#pragma GCC visibility pop
