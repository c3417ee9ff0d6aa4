// Winograd's transforms as kernels' bodies. A thread takes one channel of one tile, and
// neighbouring threads take neighbouring channels. At each point, the arrays are
//
//   V [tiles, phases * channels]      U [phases * channels, features]      Z [tiles, features]
#pragma once

#include "backend/cuda/kernels/window.hpp"
#include "backend/formulas.hpp"
#include "backend/winograd.hpp"

namespace polyad::POLYAD_INSTANCE {

/// Computes M X M' for a square X, given by read(y, x), and calls write(y, x, value). Once the
/// loops are unrolled, the zeros of M cost nothing, and nor does a result that is not used.
template <auto Matrix, class Read, class Write>
POLYAD_KERNEL void transform(const Read& read, const Write& write) {
  constexpr auto m = Matrix;
  constexpr int rows = m.rows, columns = m.columns;
  float half[rows][columns] = {};
  POLYAD_KERNEL_UNROLL for (int j = 0; j < columns; ++j) {
    POLYAD_KERNEL_UNROLL for (int x = 0; x < columns; ++x) {
      const float value = read(j, x);
      POLYAD_KERNEL_UNROLL for (int y = 0; y < rows; ++y) {
        if (m.at[y][j] != 0) half[y][x] += m.at[y][j] * value;
      }
    }
  }
  POLYAD_KERNEL_UNROLL for (int y = 0; y < rows; ++y) {
    POLYAD_KERNEL_UNROLL for (int x = 0; x < rows; ++x) {
      float sum = 0;
      POLYAD_KERNEL_UNROLL for (int j = 0; j < columns; ++j) {
        if (m.at[x][j] != 0) sum += m.at[x][j] * half[y][j];
      }
      write(y, x, sum);
    }
  }
}

/// The sizes of a block of samples. Offsets within one sample must fit 32 bits.
template <class Scheme>
struct Tiling {
  static constexpr int stride = Scheme::stride, phases = stride * stride;
  static constexpr int side = Scheme::b.rows, points = side * side;
  static constexpr int outputs = Scheme::a.columns, taps = Scheme::g.columns;

  Window w;
  Index down = divide_up(w.y.output, outputs), across = divide_up(w.x.output, outputs);
  Index tiles = w.batch * down * across;
  Index depth = phases * w.channels;
  Divisor channels = w.channels;

  /// The pixels of one channel that a tile covers, `step` apart.
  struct Square {
    int top, left, step, height, width, channels;
    Index start;

    POLYAD_KERNEL bool has(int y, int x) const {
      return static_cast<unsigned>(top + y * step) < static_cast<unsigned>(height) &&
             static_cast<unsigned>(left + x * step) < static_cast<unsigned>(width);
    }
    POLYAD_KERNEL Index offset(int y, int x) const {
      return start + ((top + y * step) * width + left + x * step) * channels;
    }
  };

  /// The tile's channel counts through the phases too.
  POLYAD_KERNEL Square in_image(const Pixel& tile) const {
    const auto [phase, channel] = channels.divide(tile.channel);
    return {narrow(tile.y * outputs * stride - w.y.padding + phase / stride),
            narrow(tile.x * outputs * stride - w.x.padding + phase % stride),
            stride,
            narrow(w.y.image),
            narrow(w.x.image),
            narrow(w.channels),
            tile.sample * w.y.image * w.x.image * w.channels + channel};
  }

  POLYAD_KERNEL Square in_output(const Pixel& tile) const {
    return {narrow(tile.y * outputs),
            narrow(tile.x * outputs),
            1,
            narrow(w.y.output),
            narrow(w.x.output),
            narrow(w.features),
            tile.sample * w.y.output * w.x.output * w.features + tile.channel};
  }

  /// The taps of one phase, channel and feature, for element i of U.
  POLYAD_KERNEL Square in_weight(Index i) const {
    const Index size = w.channels * w.features;
    const int phase = narrow(i) / narrow(size);
    return {phase / stride, phase % stride, stride,          taps * stride,
            taps * stride,  narrow(size),   i - phase * size};
  }

  POLYAD_KERNEL static int narrow(Index value) { return static_cast<int>(value); }
};

/// Stores M X M' at the points, where X is a square of `in` with zeros outside.
template <auto Matrix, class Square>
POLYAD_KERNEL void square_to_points(In<float> in, const Square& square, Out<float> points,
                                    Index point_step) {
  constexpr int side = decltype(Matrix)::rows;
  transform<Matrix>(
      [&](int y, int x) -> float { return square.has(y, x) ? in[square.offset(y, x)] : 0; },
      [&](int y, int x, float value) { points[(y * side + x) * point_step] = value; });
}

/// V = B d B'
template <class Scheme>
struct ImageToPoints {
  Tiling<Scheme> t;
  In<float> image;
  Out<float> v;
  PixelGrid tile_at{t.down, t.across, t.depth};
  POLYAD_KERNEL void operator()(Index i) const {
    square_to_points<Scheme::b>(image, t.in_image(tile_at(i)), v + i, t.tiles * t.depth);
  }
};

/// Z = A y A'
template <class Scheme>
struct OutputToPoints {
  Tiling<Scheme> t;
  In<float> output;
  Out<float> z;
  PixelGrid tile_at{t.down, t.across, t.w.features};
  POLYAD_KERNEL void operator()(Index i) const {
    square_to_points<Scheme::a>(output, t.in_output(tile_at(i)), z + i, t.tiles * t.w.features);
  }
};

/// U = G g G'
template <class Scheme>
struct WeightToPoints {
  Tiling<Scheme> t;
  In<float> weight;
  Out<float> u;
  POLYAD_KERNEL void operator()(Index i) const {
    square_to_points<Scheme::g>(weight, t.in_weight(i), u + i, t.depth * t.w.features);
  }
};

/// An Epilogue, as a body applies it.
struct Ending {
  explicit Ending(const Epilogue& epilogue)
      : bias(epilogue.bias), negative_slope(static_cast<float>(epilogue.negative_slope)) {}
  POLYAD_KERNEL float bias_of(Index channel) const { return bias.is_null() ? 0 : bias[channel]; }
  In<float> bias;
  float negative_slope;
};

/// y = A' M A, and then the epilogue.
template <class Scheme>
struct PointsToOutput {
  Tiling<Scheme> t;
  In<float> m;
  Ending ending;
  Out<float> output;
  PixelGrid tile_at{t.down, t.across, t.w.features};
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel tile = tile_at(i);
    const auto square = t.in_output(tile);
    const float bias = ending.bias_of(tile.channel);
    transform<Scheme::a.transposed()>(
        [&](int y, int x) { return m[(y * t.side + x) * t.tiles * t.w.features + i]; },
        [&](int y, int x, float value) {
          if (square.has(y, x))
            output[square.offset(y, x)] =
                Formulas<float>::rectify(value + bias, ending.negative_slope);
        });
  }
};

/// d = the sum of B' M B over the tiles, and then the epilogue. Tiles overlap, so a thread owns the
/// part of its tile that no later one covers, and collects what the earlier ones add to that. One
/// more row and column of threads take the last tiles' edges.
template <class Scheme>
struct PointsToImage {
  static constexpr int owned = Tiling<Scheme>::outputs;
  Tiling<Scheme> t;
  In<float> m;
  Ending ending;
  Out<float> image;
  PixelGrid tile_at{t.down + 1, t.across + 1, t.depth};

  template <int Up, int Left>
  POLYAD_KERNEL void collect(const Pixel& at, float (&sums)[owned][owned]) const {
    const Index row = at.y - Up, column = at.x - Left;
    if (row < 0 || row >= t.down || column < 0 || column >= t.across) return;
    const In<float> tile =
        m + (((at.sample * t.down + row) * t.across + column) * t.depth + at.channel);
    transform<Scheme::b.transposed()>(
        [&](int y, int x) { return tile[(y * t.side + x) * t.tiles * t.depth]; },
        [&](int y, int x, float value) {
          if (y / owned == Up && x / owned == Left) sums[y % owned][x % owned] += value;
        });
  }

  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = tile_at(i);
    const auto square = t.in_image(at);
    if (square.top >= square.height || square.left >= square.width) return;
    float sums[owned][owned] = {};
    collect<0, 0>(at, sums);
    collect<0, 1>(at, sums);
    collect<1, 0>(at, sums);
    collect<1, 1>(at, sums);
    const float bias = ending.bias_of(t.channels.divide(at.channel).remainder);
    POLYAD_KERNEL_UNROLL for (int y = 0; y < owned; ++y) {
      POLYAD_KERNEL_UNROLL for (int x = 0; x < owned; ++x) {
        if (square.has(y, x))
          image[square.offset(y, x)] =
              Formulas<float>::rectify(sums[y][x] + bias, ending.negative_slope);
      }
    }
  }
};

/// g = G' M G, or g += that. Each point has a matrix for each of `runs`, and M is their sum.
template <class Scheme>
struct PointsToWeight {
  Tiling<Scheme> t;
  In<float> m;
  Index runs;
  Out<float> weight;
  bool accumulate;
  POLYAD_KERNEL void operator()(Index i) const {
    constexpr int points = Tiling<Scheme>::points;
    float sums[points] = {};
    for (Index run = 0; run < runs; ++run) {
      POLYAD_KERNEL_UNROLL for (int point = 0; point < points; ++point) sums[point] +=
          m[(point * runs + run) * t.depth * t.w.features + i];
    }
    const auto square = t.in_weight(i);
    transform<Scheme::g.transposed()>([&](int y, int x) { return sums[y * t.side + x]; },
                                      [&](int y, int x, float value) {
                                        if (accumulate) value += weight[square.offset(y, x)];
                                        weight[square.offset(y, x)] = value;
                                      });
  }
};

}  // namespace polyad::POLYAD_INSTANCE
