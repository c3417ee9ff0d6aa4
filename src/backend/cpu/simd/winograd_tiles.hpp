// Moving tiles of pictures and weights to Winograd's points and back, with channels in the lanes.
#pragma once

#include "backend/cpu/simd/passes.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/cpu/simd/winograd_schemes.hpp"

namespace polyad::POLYAD_ISA {

/// One matrix for each point: element (point, row, column) is data[point * point_step + row *
/// row_step + column]. Rows have room for whole vectors.
struct PointMatrices {
  float* data;
  Index point_step;
  Index row_step;

  /// Steps of an odd number of cache lines spread the points and rows over all sets of the cache.
  static constexpr Index padded(Index count) { return (divide_up(count, 16) | 1) * 16; }
  static constexpr Index plane(Index rows, Index columns) { return padded(rows * padded(columns)); }
  static PointMatrices over(float* memory, Index rows, Index columns) {
    return {memory, plane(rows, columns), padded(columns)};
  }

  float* at(Index point, Index row = 0) const { return data + point * point_step + row * row_step; }
};

/// A range of the image's channels within one phase.
struct Slice {
  Index phase;
  Index first;
  Index count;
};

template <class Scheme>
class Tiles {
 public:
  static constexpr int side = Scheme::b.rows;        ///< Points along each axis.
  static constexpr int outputs = Scheme::a.columns;  ///< Output pixels along each axis of a tile.
  static constexpr int taps = Scheme::g.columns;
  static constexpr Index points = Index{side} * side;
  static constexpr Index phases = Index{Scheme::stride} * Scheme::stride;

  explicit Tiles(const Window& window)
      : w_(window),
        down_(divide_up(w_.y.output, outputs)),
        across_(divide_up(w_.x.output, outputs)),
        spare_size_(round_up(larger(w_.channels, w_.features), 16)),
        spare_(spare_size_, 1 + thread_limit()) {
    zero_run(spare_.get(), spare_size_ * (1 + thread_limit()));
  }

  Index per_sample() const { return down_ * across_; }
  Index count() const { return w_.batch * per_sample(); }

  /// V = B d B', for one tile's row of the matrices.
  [[gnu::flatten]] void image_to_points(const float* image, Index tile, const Slice& slice,
                                        float* row, Index point_step) const {
    const float* pixels[side][side];
    find_image_pixels(image + slice.first, tile, slice.phase, zeros(), pixels);
    for_each_vector<float>(slice.count, [&](Index i, auto access) {
      to_points<Scheme::b>(pixels, i, access, row + i, point_step);
    });
  }

  /// Z = A y A'. The row may be cut into panels, `panel_step` apart.
  [[gnu::flatten]] void output_to_points(const float* output, Index tile, float* row,
                                         Index point_step,
                                         Index panel_step = panel_width<float>) const {
    const float* pixels[outputs][outputs];
    find_output_pixels(output, tile, zeros(), pixels);
    for_each_vector<float>(w_.features, [&](Index i, auto access) {
      to_points<Scheme::a>(pixels, i, access,
                           row + i / panel_width<float> * panel_step + i % panel_width<float>,
                           point_step);
    });
  }

  /// y = A' M A, and then the epilogue.
  [[gnu::flatten]] void points_to_output(const float* row, Index point_step, Index tile,
                                         const Finisher<float>& finisher, float* output,
                                         int worker) const {
    float* pixels[outputs][outputs];
    find_output_pixels(output, tile, waste(worker), pixels);
    const float slope = finisher.slope();
    const float* const biases = finisher.bias();
    for_each_vector<float>(w_.features, [&](Index i, auto access) {
      const Vector<float> bias = load(biases + i);
      transform<transpose_of<Scheme::a>>(
          [&](int y, int x) { return load(row + (y * side + x) * point_step + i); },
          [&](int y, int x, Vector<float> value) {
            access.store(pixels[y][x] + i, rectify(value + bias, slope));
          });
    });
  }

  /// d += B' M B. Neighbouring tiles overlap.
  [[gnu::flatten]] void add_points_to_image(const float* row, Index point_step, Index tile,
                                            Index phase, float* image, int worker) const {
    float* pixels[side][side];
    find_image_pixels(image, tile, phase, waste(worker), pixels);
    for_each_vector<float>(w_.channels, [&](Index i, auto access) {
      transform<transpose_of<Scheme::b>>(
          [&](int y, int x) { return load(row + (y * side + x) * point_step + i); },
          [&](int y, int x, Vector<float> value) {
            access.store(pixels[y][x] + i, access.load(pixels[y][x] + i) + value);
          });
    });
  }

  /// g = G' M G, for one channel and phase.
  [[gnu::flatten]] void points_to_weight(const float* row, Index point_step, Index phase,
                                         Index channel, float* weight) const {
    for_each_vector<float>(w_.features, [&](Index i, auto access) {
      transform<transpose_of<Scheme::g>>(
          [&](int y, int x) { return load(row + (y * side + x) * point_step + i); },
          [&](int y, int x, Vector<float> value) {
            access.store(weight + (tap(phase, y, x) * w_.channels + channel) * w_.features + i,
                         value);
          });
    });
  }

  /// Where tap (y, x) of a phase's small kernel stands among the taps of the whole one.
  Index tap(Index phase, int y, int x) const {
    return (y * Scheme::stride + phase / Scheme::stride) * w_.x.kernel + x * Scheme::stride +
           phase % Scheme::stride;
  }

 private:
  static Index thread_limit() { return worker_count(INT64_MAX); }

  // Pixels outside a picture are read from zeros and written to waste, so no loop has to branch.
  const float* zeros() const { return spare_.get(); }
  float* waste(int worker) const { return spare_.of(1 + worker); }

  struct Grid {
    Index top, left, step, height, width, channels;
  };

  template <class Pointer, int Size>
  POLYAD_INLINE static void find_pixels(Pointer sample, const Grid& grid, Pointer outside,
                                        Pointer (&pixels)[Size][Size]) {
    POLYAD_UNROLL for (int i = 0; i < Size; ++i) {
      const Index y = grid.top + i * grid.step;
      POLYAD_UNROLL for (int j = 0; j < Size; ++j) {
        const Index x = grid.left + j * grid.step;
        const bool is_inside =
            static_cast<std::uint64_t>(y) < static_cast<std::uint64_t>(grid.height) &&
            static_cast<std::uint64_t>(x) < static_cast<std::uint64_t>(grid.width);
        pixels[i][j] = is_inside ? sample + (y * grid.width + x) * grid.channels : outside;
      }
    }
  }

  template <class Pointer>
  POLYAD_INLINE void find_image_pixels(Pointer image, Index tile, Index phase, Pointer outside,
                                       Pointer (&pixels)[side][side]) const {
    constexpr Index span = Index{outputs} * Scheme::stride;
    const Grid grid{tile / across_ % down_ * span - w_.y.padding + phase / Scheme::stride,
                    tile % across_ * span - w_.x.padding + phase % Scheme::stride,
                    Scheme::stride,
                    w_.y.image,
                    w_.x.image,
                    w_.channels};
    find_pixels(image + tile / per_sample() * grid.height * grid.width * grid.channels, grid,
                outside, pixels);
  }

  template <class Pointer>
  POLYAD_INLINE void find_output_pixels(Pointer output, Index tile, Pointer outside,
                                        Pointer (&pixels)[outputs][outputs]) const {
    const Grid grid{tile / across_ % down_ * outputs,
                    tile % across_ * outputs,
                    1,
                    w_.y.output,
                    w_.x.output,
                    w_.features};
    find_pixels(output + tile / per_sample() * grid.height * grid.width * grid.channels, grid,
                outside, pixels);
  }

  template <const auto& M, int Size, class Access>
  POLYAD_INLINE static void to_points(const float* (&pixels)[Size][Size], Index channel,
                                      Access access, float* target, Index point_step) {
    transform<M>([&](int y, int x) { return access.load(pixels[y][x] + channel); },
                 [&](int /*y*/, int /*x*/, Vector<float> value) {
                   store(target, value);
                   target += point_step;
                 });
  }

  Window w_;
  Index down_, across_, spare_size_;
  Scratch<float> spare_;
};

}  // namespace polyad::POLYAD_ISA
