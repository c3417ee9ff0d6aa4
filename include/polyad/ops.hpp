// Operations on tensors. Each has a gradient, unless it returns indices or a mask.
//
// Operands share one dtype, and broadcast as in NumPy. A negative axis counts from the end.
// Pictures are [batch, height, width, channels]. A wrong call throws InputError.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "polyad/axes.hpp"
#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

// Arithmetic. All but / also take i32, with whole numbers, and throw if a result does not fit.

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
/// floor(a / b), and what that leaves, which has the sign of b.
Tensor floor_divide(const Tensor& a, const Tensor& b);
Tensor remainder(const Tensor& a, const Tensor& b);
Tensor floor_divide(const Tensor& a, double b);
Tensor remainder(const Tensor& a, double b);

// Comparisons. Each gives a mask of 1 and 0 in the operands' dtype, or in f32 if that is i32.
// Combine masks with * for "and", maximum for "or", and 1 - mask for "not".

Tensor equal(const Tensor& a, const Tensor& b);
Tensor equal(const Tensor& a, double b);
Tensor not_equal(const Tensor& a, const Tensor& b);
Tensor not_equal(const Tensor& a, double b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
Tensor operator>=(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, double b);
Tensor operator>(const Tensor& a, double b);
Tensor operator<=(const Tensor& a, double b);
Tensor operator>=(const Tensor& a, double b);
Tensor operator<(double a, const Tensor& b);
Tensor operator>(double a, const Tensor& b);
Tensor operator<=(double a, const Tensor& b);
Tensor operator>=(double a, const Tensor& b);
/// `a` where the mask, of any dtype, is not 0, and elsewhere `b`. The other may be NaN or infinite.
Tensor where(const Tensor& mask, const Tensor& a, const Tensor& b);
Tensor where(const Tensor& mask, const Tensor& a, double b);
Tensor where(const Tensor& mask, double a, const Tensor& b);

// Functions of each element

Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor square(const Tensor& x);
Tensor pow(const Tensor& x, double exponent);
Tensor abs(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor round(const Tensor& x);  ///< Halves go to the even neighbour.
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double slope = 0.2);
Tensor gelu(const Tensor& x);       ///< x times the normal distribution function of x.
Tensor gelu_tanh(const Tensor& x);  ///< Its approximation by tanh, which GPT-2 uses.
Tensor silu(const Tensor& x);       ///< x times sigmoid(x).
Tensor clamp(const Tensor& x, double low, double high);
/// Returns x itself if it already has this dtype. Converting to i32 truncates, and ends the graph.
Tensor cast(const Tensor& x, DType dtype);

// Reductions, over everything or along some axes. sum, max, min and cumsum also take i32.

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, KeepAxis keep_axis = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, KeepAxis keep_axis = false);
/// Tied elements share the gradient equally. To compare with a bound, use maximum() and minimum().
Tensor max(const Tensor& x);
Tensor max(const Tensor& x, const Axes& axes, KeepAxis keep_axis = false);
Tensor min(const Tensor& x);
Tensor min(const Tensor& x, const Axes& axes, KeepAxis keep_axis = false);
/// The i32 position of the first largest element.
Tensor argmax(const Tensor& x, AxisIndex axis = -1);
Tensor logsumexp(const Tensor& x, const Axes& axes = -1, KeepAxis keep_axis = false);
Tensor softmax(const Tensor& x, AxisIndex axis = -1);
Tensor log_softmax(const Tensor& x, AxisIndex axis = -1);
/// The running sum.
Tensor cumsum(const Tensor& x, AxisIndex axis);

struct TopK {
  Tensor values;
  Tensor indices;  ///< i32
};
/// The k largest elements along an axis, largest first. Ties keep their order, and a NaN counts as
/// the largest. For the smallest, negate x.
TopK topk(const Tensor& x, std::int64_t k, AxisIndex axis = -1);

// Rearranging. These also take i32 tensors.

/// Shares the values. One extent may be -1, for whatever fits.
Tensor reshape(const Tensor& x, const Shape& shape);
/// Axis i of the result is axis `order[i]` of x.
Tensor permute(const Tensor& x, std::span<const int> order);
Tensor permute(const Tensor& x, std::initializer_list<int> order);
Tensor transpose(const Tensor& x, int first = -2, int second = -1);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// As the `stop` of a slice: on to the last position, or with a negative step to the first.
inline constexpr std::int64_t to_end = INT64_MAX;
/// Positions start, start + step and so on, short of `stop`. As in Python, a negative position
/// counts from the end. But one outside the axis is an error.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop = to_end,
             std::int64_t step = 1);
/// Reverses the order along these axes.
Tensor flip(const Tensor& x, const Axes& axes);
Tensor concatenate(std::span<const Tensor> parts, int axis);
Tensor concatenate(std::initializer_list<Tensor> parts, int axis);
/// Joins tensors of one shape along a new axis. unbind() takes them apart again.
Tensor stack(std::span<const Tensor> parts, AxisIndex axis = 0);
Tensor stack(std::initializer_list<Tensor> parts, AxisIndex axis = 0);
std::vector<Tensor> unbind(const Tensor& x, AxisIndex axis = 0);
/// Picks positions along an axis, like NumPy's take: the shape of the i32 `indices` replaces it.
Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
/// Picks positions for each fibre along an axis, like PyTorch's gather. The i32 `indices` have the
/// shape of the result, which is that of x on every other axis.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, AxisIndex axis);
/// Adds a last axis of `classes`, with a 1 at each i32 index.
Tensor one_hot(const Tensor& indices, std::int64_t classes, DType dtype = DType::f32);

/// What lies beyond an edge. Before a b c, these put: value value, c b, a a, and b c.
enum class PadMode { constant, reflect, replicate, circular };
struct PadOptions {
  PadMode mode = PadMode::constant;
  double value = 0;
};
/// Adds positions at both ends of each of these axes, as in `pad(pictures, {1, 2}, 3, 3)`.
Tensor pad(const Tensor& x, const Axes& axes, std::int64_t before, std::int64_t after,
           const PadOptions& options = {});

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
/// A sum of products in NumPy's notation, such as `einsum("bij,bjk->bik", {a, b})`.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);
Tensor einsum(std::string_view equation, std::initializer_list<Tensor> operands);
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
  Size2d dilation = 1;  ///< The distance between the kernel's taps.
  /// Divides the input's channels and the output's into groups, each of which sees only its own.
  std::int64_t groups = 1;
  /// The padding below and on the right, if it differs from that above and on the left.
  std::optional<Size2d> end_padding = {};
};

struct Conv1dOptions {
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  Activation activation = {};
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  /// If it differs. With 0 here, a padding of (kernel - 1) * dilation makes a causal convolution.
  std::optional<std::int64_t> end_padding = {};
};

/// x [..., in] times weight [in, out], plus bias [out] if that is defined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              Activation activation = {});
/// Cross-correlation with weight [height, width, in / groups, out].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});
/// The adjoint of conv2d with the same weight, which is therefore [height, width, out / groups,
/// in].
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvOptions& options = {});
/// x [batch, length, in] with weight [kernel, in / groups, out].
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const Conv1dOptions& options = {});

/// A stride of 0 means the window's size. Padding never wins a maximum, and counts as zeros in an
/// average.
Tensor max_pool2d(const Tensor& x, Size2d window, Size2d stride = 0, Size2d padding = 0);
Tensor avg_pool2d(const Tensor& x, Size2d window, Size2d stride = 0, Size2d padding = 0);
/// Over all the pixels, which leaves [batch, channels].
Tensor global_max_pool2d(const Tensor& x);
Tensor global_avg_pool2d(const Tensor& x);

enum class Interpolation { nearest, bilinear };

struct UpsampleOptions {
  Interpolation interpolation = Interpolation::nearest;
  /// Bilinear only: match the centres of the corner pixels, rather than their outer corners.
  bool align_corners = false;
};

/// Makes pictures larger by a whole factor, or gives them any size. Shrinking does not smooth
/// first.
Tensor upsample(const Tensor& x, Size2d factor, const UpsampleOptions& options = {});
Tensor interpolate(const Tensor& x, Size2d size, const UpsampleOptions& options = {});

struct GridOptions {
  Interpolation interpolation = Interpolation::bilinear;
  PadMode padding = PadMode::constant;  ///< Zeros, `replicate` or `reflect`.
  bool align_corners = false;
};

/// Reads pictures at the points of a grid [batch, height, width, 2]. A point is (x, y), from
/// (-1, -1) at the top left to (1, 1) at the bottom right.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridOptions& options = {});

struct BatchNormOptions {
  double momentum = 0.1;
  double epsilon = 1e-5;
  Activation activation = {};
};

/// Standardises each channel (the last axis), then scales and shifts it. In training it uses the
/// batch's statistics and moves the running ones towards them; otherwise it uses the running ones.
Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, Tensor running_mean,
                  Tensor running_variance, bool training, const BatchNormOptions& options = {});

// In the next three, the scale and the shift may be undefined.

/// Standardises over the last axis, or over as many last axes as the scale has.
Tensor layer_norm(const Tensor& x, const Tensor& scale = {}, const Tensor& shift = {},
                  double epsilon = 1e-5);
/// Divides by the root mean square over those axes. The default is PyTorch's for f32.
Tensor rms_norm(const Tensor& x, const Tensor& scale = {}, double epsilon = 0x1p-23);
/// Standardises each group of channels in each sample of x [batch, ..., channels].
Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& scale = {},
                  const Tensor& shift = {}, double epsilon = 1e-5);

/// The mask and the bias broadcast to [..., queries, keys]. A query that may see no key gives 0.
struct AttentionOptions {
  bool causal = false;  ///< Query i sees keys 0 to i.
  Tensor mask = {};     ///< 1 where a query may see a key, and 0 elsewhere. Of any dtype.
  Tensor bias = {};     ///< Added to the scores.
  std::optional<double> scale = {};  ///< Of the scores. The default is 1 / sqrt(width).
};

/// softmax(scale * queries keys') values, for queries [..., queries, width], keys
/// [..., keys, width] and values [..., keys, out]. Heads are one of the leading axes.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options = {});

/// The gates lie side by side in PyTorch's order: input, forget, cell and output in an LSTM, and
/// reset, update and new in a GRU.
struct RecurrentWeights {
  Tensor input;             ///< [in, gates * hidden]
  Tensor hidden;            ///< [hidden, gates * hidden]
  Tensor input_bias = {};   ///< [gates * hidden], or undefined.
  Tensor hidden_bias = {};  ///< The same.
};

/// Each is [batch, hidden], and zero if undefined. A GRU has no cell.
struct RecurrentState {
  Tensor hidden = {};
  Tensor cell = {};
};

struct RecurrentResult {
  Tensor outputs;        ///< [batch, time, hidden]
  RecurrentState state;  ///< After the last step.
};

/// Runs over x [batch, time, in].
RecurrentResult lstm(const Tensor& x, const RecurrentWeights& weights,
                     const RecurrentState& start = {});
RecurrentResult gru(const Tensor& x, const RecurrentWeights& weights,
                    const RecurrentState& start = {});

/// Zeroes each element with this probability, and scales the others to keep the mean.
Tensor dropout(const Tensor& x, double probability, Rng& rng);

// Losses

enum class Reduction {
  batch_mean,  ///< Summed over each sample, and averaged over the first axis.
  mean,        ///< Averaged over all terms.
  sum,
  none,  ///< The terms themselves.
};

Tensor squared_error(const Tensor& prediction, const Tensor& target,
                     Reduction reduction = Reduction::batch_mean);
/// The Bernoulli negative log-likelihood of targets in [0, 1].
Tensor bce_with_logits(const Tensor& logits, const Tensor& target,
                       Reduction reduction = Reduction::batch_mean);

struct CrossEntropyOptions {
  /// With classes for a target, the mean divides by their total weight, and is 0 if that is.
  Reduction reduction = Reduction::mean;
  Tensor weights = {};                       ///< [classes]
  std::optional<std::int32_t> ignored = {};  ///< A target that does not count, such as -100.
  double label_smoothing = 0;  ///< The share of the target that is spread over all classes.
};

/// Logits are [..., classes], with one term for each of the leading positions. The target is i32
/// classes [...], or probabilities like the logits.
Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options = {});
/// This is a template so that `{}` stands for the default options, and not for `batch_mean`.
template <std::same_as<Reduction> Kind>
Tensor cross_entropy(const Tensor& logits, const Tensor& target, Kind reduction) {
  return cross_entropy(logits, target, {.reduction = reduction});
}
/// KL(N(mean, exp(log_var)) || N(prior_mean, I)). An undefined prior mean is zero.
Tensor gaussian_kl(const Tensor& mean, const Tensor& log_var, const Tensor& prior_mean = {},
                   Reduction reduction = Reduction::batch_mean);

}  // namespace polyad
#pragma GCC visibility pop
