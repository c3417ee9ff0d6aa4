// What kernels are told about their work: plain sizes and raw pointers, never a Tensor.
#pragma once

#include <cstdint>

#include "polyad/shape.hpp"

namespace polyad {

using Index = std::int64_t;

// clang takes these names to shadow the ops, and g++ 12 crashes on `using enum` in their place.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// A function of one element x, with up to two constants.
struct Unary {
  enum Kind {
    affine,       // first * x + second
    divide_by,    // x / first
    divide_into,  // first / x
    power,        // x ^ first
    rectify,      // x if positive, else first * x
    clamp,        // x held within [first, second]
    square,       // x * x
    within,       // 1 if x is within [first, second], else 0
    exp,
    log,
    sqrt,
    abs,
    sign,
    floor,
    round,
    sin,
    cos,
    tanh,
    erf,
    sigmoid,
    softplus,
    silu,
    gelu,
    gelu_tanh,
  };
  Kind kind;
  double first = 0;
  double second = 0;
};
#pragma GCC diagnostic pop

/// `equal` gives 1 or 0. `gate` gives a where b is not 0, and elsewhere 0 even if a is not finite.
/// `remainder` has the sign of b.
enum class Binary { add, subtract, multiply, divide, maximum, minimum, equal, gate, remainder };

/// Nested loops, outermost first, that step through two arrays at once. Steps are in elements, and
/// a step of 0 repeats an element, which is how broadcasting works. A run is one execution of the
/// innermost loop.
struct Walk {
  struct Loop {
    Index extent;
    Index first_step;
    Index second_step;
  };
  int depth = 0;
  Loop loops[Shape::max_rank] = {};

  /// Appends a loop. Where it continues the previous one in both arrays, the two become one.
  void add_loop(Index extent, Index first_step, Index second_step);
  /// The innermost loop, and how many times it runs.
  Loop run() const;
  Index run_count() const;
  struct Offsets {
    Index first;
    Index second;
  };
  Offsets start_of_run(Index run) const;
};

/// Any contiguous array seen as [outer, length, inner], to work along its middle axis.
struct Axis {
  Index outer;
  Index length;
  Index inner;
};

enum class Reducer { sum, max, min };
enum class Distribution { uniform, normal };

/// Row-major storage with `stride` elements between rows. If transposed, the matrix that is meant
/// is the transpose of what is stored.
struct MatrixView {
  const void* data;
  Index stride;
  bool transposed = false;
};

/// c [rows, columns] = a [rows, depth] b [depth, columns], or c += that.
struct Gemm {
  DType dtype;
  Index rows;
  Index columns;
  Index depth;
  MatrixView a;
  MatrixView b;
  void* c;
  Index c_stride;
  bool accumulate = false;
};

/// Repeats a product, moving each operand on by its step in elements.
struct Batch {
  Index count = 1;
  Index a_step = 0;
  Index b_step = 0;
  Index c_step = 0;
};

/// How a window slides along one axis: output position o covers the `kernel` image positions that
/// start at o * stride - padding.
struct Slide {
  Index image;
  Index output;
  Index kernel;
  Index stride;
  Index padding;
};

/// Relates an image [batch, y.image, x.image, channels] to an output [batch, y.output, x.output,
/// features], through weights [y.kernel, x.kernel, channels, features]. Pooling has no weights,
/// and as many features as channels.
struct Window {
  DType dtype;
  Index batch;
  Slide y;
  Slide x;
  Index channels;
  Index features;
  /// If set, each feature sees only the channel of its own number. There are as many of both, and
  /// the weights are [y.kernel, x.kernel, 1, features].
  bool is_depthwise = false;
};

[[gnu::always_inline]] constexpr Index weight_channels(const Window& w) {
  return w.is_depthwise ? 1 : w.channels;
}

enum class Pooling { max, average };

/// A [rows, channels] array.
struct Channels {
  DType dtype;
  Index rows;
  Index channels;
};

/// What follows a product: a bias for each channel (if not null), then a rectifier.
struct Epilogue {
  const void* bias = nullptr;
  double negative_slope = 1;  ///< 0 is ReLU, and 1 is no activation.
};

/// rectify((x - mean) * inverse_deviation * scale + shift), with one constant of each per channel.
struct Normalization {
  Channels layout;
  const void* mean;
  const void* inverse_deviation;
  const void* scale;
  const void* shift;
  double negative_slope;
};

struct NormalizationGradients {
  void* x;      ///< [rows, channels]. May be the memory of the incoming gradient.
  void* scale;  ///< [channels]
  void* shift;  ///< [channels]
};

/// What the updates of one Adam step share.
struct AdamRates {
  double beta1;
  double beta2;
  double epsilon;
};

/// One Adam update of `count` elements, with the bias corrections folded into `step` and
/// `root_correction`:
///   parameter = parameter * decay - step * mean / (sqrt(square) * root_correction + epsilon)
struct AdamUpdate {
  DType dtype;
  Index count;
  void* parameter;
  const void* gradient;
  void* mean;    ///< The running average of the gradient.
  void* square;  ///< The running average of the squared gradient.
  double step;
  double root_correction;
  double decay;
};

/// Calls body(float{}) or body(double{}), so that one generic lambda serves both types.
template <class Body>
void with_real_type(DType dtype, const Body& body) {
  if (dtype == DType::f32) {
    body(float{});
  } else {
    body(double{});
  }
}

/// The same, for kernels that also take indices.
template <class Body>
void with_any_type(DType dtype, const Body& body) {
  if (dtype == DType::i32) {
    body(std::int32_t{});
  } else {
    with_real_type(dtype, body);
  }
}

}  // namespace polyad
