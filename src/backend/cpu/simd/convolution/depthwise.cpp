// Depthwise convolution. Nothing is summed over the channels, so there is no matrix product. A
// vector holds neighbouring channels of one pixel, and each tap is one multiply-add.
#include "backend/cpu/simd/convolution/convolution.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Along one axis, the taps that lead to one position of the result, and the positions they read.
struct Taps {
  Index count;
  Index tap;
  Index source;
};

POLYAD_INLINE Taps taps_into_output(const Slide& s, Index position) {
  const Index start = position * s.stride - s.padding, first = larger(-start, 0);
  return {smaller(s.kernel, s.image - start) - first, first, start + first};
}

// Here each further tap is a stride on, and reads the output before.
POLYAD_INLINE Taps taps_into_image(const Slide& s, Index position) {
  const Index last = smaller((position + s.padding) / s.stride, s.output - 1);
  const Index first = position + s.padding - last * s.stride;
  return {smaller(divide_up(s.kernel - first, s.stride), last + 1), first, last};
}

// out[c] (+)= the sum of a[c] b[c] over a rectangle of pairs. Each loop steps through a and b.
template <int Vectors, class T, class Access>
POLYAD_INLINE void sum_products(Walk::Loop rows, Walk::Loop columns, const T* a, const T* b,
                                bool accumulate, T* out, Access access) {
  Vector<T> sums[Vectors] = {};
  for (Index y = 0; y < rows.extent; ++y) {
    for (Index x = 0; x < columns.extent; ++x) {
      const T* const left = a + (y * rows.first_step + x * columns.first_step);
      const T* const right = b + (y * rows.second_step + x * columns.second_step);
      POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) sums[v] +=
          access.load(left + v * lanes<T>) * access.load(right + v * lanes<T>);
    }
  }
  POLYAD_UNROLL for (int v = 0; v < Vectors; ++v) access.store(
      out + v * lanes<T>, accumulate ? sums[v] + access.load(out + v * lanes<T>) : sums[v]);
}

// Several vectors at a time share the loops' cost, and their sums do not wait on each other.
template <class T>
[[gnu::noinline]] void sum_channels(Index channels, Walk::Loop rows, Walk::Loop columns, const T* a,
                                    const T* b, bool accumulate, T* out) {
  Index c = 0;
  for (; c + 8 * lanes<T> <= channels; c += 8 * lanes<T>)
    sum_products<8>(rows, columns, a + c, b + c, accumulate, out + c, Whole{});
  for (; c + 2 * lanes<T> <= channels; c += 2 * lanes<T>)
    sum_products<2>(rows, columns, a + c, b + c, accumulate, out + c, Whole{});
  for (; c < channels; c += lanes<T>)
    sum_products<1>(rows, columns, a + c, b + c, accumulate, out + c,
                    Part{smaller(channels - c, lanes<T>)});
}

// The forward pass and its adjoint differ only in their taps.
template <class T>
void apply(const Window& w, bool is_adjoint, const T* from, const T* weight,
           const Epilogue& epilogue, T* to) {
  const Index channels = w.channels;
  const Index height = is_adjoint ? w.y.image : w.y.output,
              width = is_adjoint ? w.x.image : w.x.output;
  const Index from_height = is_adjoint ? w.y.output : w.y.image,
              from_width = is_adjoint ? w.x.output : w.x.image;
  const auto taps = [&](const Slide& s, Index at) {
    return is_adjoint ? taps_into_image(s, at) : taps_into_output(s, at);
  };
  const Index forwards = is_adjoint ? -channels : channels;
  const VectorEpilogue<T> vector_epilogue(epilogue, channels);
  for_each_piece(w.batch * height * width, channels * w.x.kernel, [&](Index first, Index pixels) {
    Index x = first % width;
    for (Index line = first / width, pixel = first; pixel < first + pixels; ++line, x = 0) {
      const Taps down = taps(w.y, line % height);
      const Index source_line = line / height * from_height + down.source;
      for (; x < width && pixel < first + pixels; ++x, ++pixel) {
        const Taps across = taps(w.x, x);
        const bool is_empty = down.count <= 0 || across.count <= 0;
        sum_channels(channels,
                     {down.count, forwards * from_width,
                      (is_adjoint ? w.y.stride : 1) * w.x.kernel * channels},
                     {across.count, forwards, (is_adjoint ? w.x.stride : 1) * channels},
                     from + (is_empty ? 0 : (source_line * from_width + across.source) * channels),
                     weight + (is_empty ? 0 : (down.tap * w.x.kernel + across.tap) * channels),
                     false, to + pixel * channels);
      }
    }
    vector_epilogue.apply(to + first * channels, pixels * channels, to + first * channels);
  });
}

template <class T, bool IsAdjoint>
void pass(const Window& w, const void* from, const void* weight, const Epilogue& epilogue,
          void* to) {
  apply(w, IsAdjoint, static_cast<const T*>(from), static_cast<const T*>(weight), epilogue,
        static_cast<T*>(to));
}

// A term is a stretch of one line of the output, which stays in cache for all the taps.
template <class T>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  constexpr Index stretch = 128;
  const Index channels = w.channels, size = w.y.kernel * w.x.kernel * channels;
  const Index stretches = divide_up(w.x.output, stretch);
  PartialSums<T>(size, w.batch * w.y.output * stretches, /*terms_are_parallel=*/false)
      .compute(static_cast<T*>(weight), [&](Index term, T* sum, bool accumulate, int /*worker*/) {
        if (!accumulate) zero_run(sum, size);
        const Index line = term / stretches, left = term % stretches * stretch;
        const Taps down = taps_into_output(w.y, line % w.y.output);
        for (Index j = 0; j < w.x.kernel; ++j) {
          // The outputs [first, last) have this tap inside the image.
          const Index first = larger(divide_up(w.x.padding - j, w.x.stride), left);
          const Index last = smaller(divide_up(w.x.image + w.x.padding - j, w.x.stride),
                                     smaller(left + stretch, w.x.output));
          for (Index i = 0; i < down.count && first < last; ++i) {
            const Index pixel = (line / w.y.output * w.y.image + down.source + i) * w.x.image +
                                first * w.x.stride - w.x.padding + j;
            sum_channels(channels, {1, 0, 0}, {last - first, w.x.stride * channels, channels},
                         static_cast<const T*>(image) + pixel * channels,
                         static_cast<const T*>(output) + (line * w.x.output + first) * channels,
                         true, sum + ((down.tap + i) * w.x.kernel + j) * channels);
          }
        }
      });
}

template <class T>
constexpr ConvolutionMethod method{pass<T, false>, pass<T, true>, weight_gradient<T>};

}  // namespace

const ConvolutionMethod& depthwise_method(const Window& window) {
  return window.dtype == DType::f32 ? method<float> : method<double>;
}

}  // namespace polyad::POLYAD_ISA
