// Winograd's transforms of one tile, to the points and back. A vector holds neighbouring channels.
#pragma once

#include "backend/cpu/simd/convolution/winograd_transforms.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "backend/cpu/simd/product.hpp"

namespace polyad::POLYAD_ISA {

constexpr Index in_vectors(Index count) { return round_up(count, lanes<float>); }

/// One matrix for each point. Rows have room for whole vectors.
struct PointMatrices {
  float* data;
  Index point_step;
  Index row_step;

  /// Steps of an odd number of cache lines spread the points and rows over all sets of the cache.
  static constexpr Index padded(Index count) { return (divide_up(count, 16) | 1) * 16; }

  float* at(Index point, Index row = 0) const { return data + point * point_step + row * row_step; }
};

/// PointMatrices for each worker.
class PointScratch {
 public:
  PointScratch(Index points, Index rows, Index columns, int workers)
      : row_step_(PointMatrices::padded(columns)),
        point_step_(PointMatrices::padded(rows * row_step_)),
        memory_(points * point_step_, workers) {}
  PointMatrices of(int worker) const { return {memory_.of(worker), point_step_, row_step_}; }

 private:
  Index row_step_, point_step_;
  Scratch<float> memory_;
};

/// A range of the image's channels within one phase.
struct Slice {
  Index phase;
  Index first;
  Index count;
};

/// Tiles are numbered through the whole batch. Each has one row in the matrix of each point. Below,
/// `row` is that row in the first point's matrix, and `point_step` leads to the next point's.
template <class Scheme>
class Tiles {
 public:
  static constexpr int side = Scheme::b.rows;        ///< Points along each axis.
  static constexpr int outputs = Scheme::a.columns;  ///< Output pixels along each axis of a tile.
  static constexpr int taps = Scheme::g.columns;     ///< Along each axis of a phase's kernel.
  static constexpr Index points = Index{side} * side;
  static constexpr Index phases = Index{Scheme::stride} * Scheme::stride;

  explicit Tiles(const Window& window)
      : w_(window),
        down_(divide_up(w_.y.output, outputs)),
        across_(divide_up(w_.x.output, outputs)),
        zeros_(larger(w_.channels, w_.features)),
        discarded_(larger(w_.channels, w_.features), worker_count(count())) {
    zero_run(zeros_.get(), larger(w_.channels, w_.features));
    for (int worker = 0; worker < worker_count(count()); ++worker)
      zero_run(discarded_.of(worker), w_.channels);
  }

  Index per_sample() const { return down_ * across_; }
  Index count() const { return w_.batch * per_sample(); }
  /// These tell roughly where in memory a run of tiles lies, which is enough for prefetching.
  Index image_elements_per_tile() const {
    return w_.y.image * w_.x.image * w_.channels / per_sample();
  }
  Index output_elements_per_tile() const {
    return w_.y.output * w_.x.output * w_.features / per_sample();
  }

  /// The offset of one channel's weights at tap (y, x) of a phase's small kernel.
  POLYAD_INLINE static Index weight_row(const Window& w, Index phase, int y, int x, Index channel) {
    constexpr Index stride = Scheme::stride;
    const Index tap = (y * stride + phase / stride) * taps * stride + x * stride + phase % stride;
    return (tap * w.channels + channel) * w.features;
  }

  /// V = B d B'
  [[gnu::flatten]] void image_to_points(const float* image, Index tile, const Slice& slice,
                                        float* row, Index point_step) const {
    const float* pixels[side][side];
    find_image_pixels<const float*>(image + slice.first, tile, slice.phase, zeros_.get(), pixels);
    for_each_vector<float>(slice.count, [&](Index i, auto access) {
      transform_to_points<Scheme::b>([&](int y, int x) { return access.load(pixels[y][x] + i); },
                                     row + i, point_step);
    });
  }

  /// A slice of the channels is too scattered in memory for the CPU's own prefetching.
  void prefetch_image(const float* image, Index tile, const Slice& slice) const {
    const float* pixels[side][side];
    find_image_pixels<const float*>(image + slice.first, tile, slice.phase, zeros_.get(), pixels);
    for (Index i = 0; i < slice.count; i += 16) {
      POLYAD_UNROLL for (int y = 0; y < side; ++y) {
        POLYAD_UNROLL for (int x = 0; x < side; ++x) __builtin_prefetch(pixels[y][x] + i);
      }
    }
  }

  /// Z = A y A'. The row may be cut into panels, `panel_step` apart.
  [[gnu::flatten]] void output_to_points(const float* output, Index tile, float* row,
                                         Index point_step,
                                         Index panel_step = panel_width<float>) const {
    const float* pixels[outputs][outputs];
    find_output_pixels<const float*>(output, tile, zeros_.get(), pixels);
    for_each_vector<float>(w_.features, [&](Index i, auto access) {
      transform_to_points<Scheme::a>(
          [&](int y, int x) { return access.load(pixels[y][x] + i); },
          row + i / panel_width<float> * panel_step + i % panel_width<float>, point_step);
    });
  }

  /// y = A' M A, and then the epilogue.
  [[gnu::flatten]] void points_to_output(const float* row, Index point_step, Index tile,
                                         const VectorEpilogue<float>& vector_epilogue,
                                         float* output, int worker) const {
    float* pixels[outputs][outputs];
    find_output_pixels(output, tile, discarded_.of(worker), pixels);
    const float slope = vector_epilogue.slope();
    const float* const biases = vector_epilogue.bias();
    for_each_vector<float>(w_.features, [&](Index i, auto access) {
      const Vector<float> bias = load(biases + i);
      transform_from_points<Scheme::a>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        access.store(pixels[y][x] + i, rectify(value + bias, slope));
      });
    });
  }

  /// d += B' M B. Neighbouring tiles overlap.
  [[gnu::flatten]] void add_points_to_image(const float* row, Index point_step, Index tile,
                                            Index phase, float* image, int worker) const {
    float* pixels[side][side];
    find_image_pixels(image, tile, phase, discarded_.of(worker), pixels);
    for_each_vector<float>(w_.channels, [&](Index i, auto access) {
      transform_from_points<Scheme::b>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        access.store(pixels[y][x] + i, access.load(pixels[y][x] + i) + value);
      });
    });
  }

  /// g = G' M G, or g += that, for one channel and phase.
  [[gnu::flatten]] void points_to_weight(const float* row, Index point_step, Index phase,
                                         Index channel, bool accumulate, float* weight) const {
    const Window w = w_;
    for_each_vector<float>(w.features, [&](Index i, auto access) {
      transform_from_points<Scheme::g>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        float* const target = weight + weight_row(w, phase, y, x, channel) + i;
        access.store(target, accumulate ? access.load(target) + value : value);
      });
    });
  }

 private:
  struct Grid {
    Index top, left, step, height, width, channels;
  };

  // Finds the address of each pixel of a tile. A pixel outside the picture gets `outside`, which is
  // zeros_ for reading and discarded_ for writing. So the transforms need no branches.
  template <class Pointer, int Size>
  POLYAD_INLINE void find_pixels(Pointer batch, Index tile, const Grid& grid, Pointer outside,
                                 Pointer (&pixels)[Size][Size]) const {
    const Pointer sample = batch + tile / per_sample() * grid.height * grid.width * grid.channels;
    POLYAD_UNROLL for (int i = 0; i < Size; ++i) {
      const Index y = grid.top + i * grid.step;
      POLYAD_UNROLL for (int j = 0; j < Size; ++j) {
        const Index x = grid.left + j * grid.step;
        const bool is_inside = y >= 0 && y < grid.height && x >= 0 && x < grid.width;
        pixels[i][j] = is_inside ? sample + (y * grid.width + x) * grid.channels : outside;
      }
    }
  }

  template <class Pointer>
  POLYAD_INLINE void find_image_pixels(Pointer image, Index tile, Index phase, Pointer outside,
                                       Pointer (&pixels)[side][side]) const {
    constexpr Index stride = Scheme::stride;
    const Index top = tile / across_ % down_ * outputs * stride - w_.y.padding + phase / stride;
    const Index left = tile % across_ * outputs * stride - w_.x.padding + phase % stride;
    find_pixels(image, tile, {top, left, stride, w_.y.image, w_.x.image, w_.channels}, outside,
                pixels);
  }

  template <class Pointer>
  POLYAD_INLINE void find_output_pixels(Pointer output, Index tile, Pointer outside,
                                        Pointer (&pixels)[outputs][outputs]) const {
    const Index top = tile / across_ % down_ * outputs;
    const Index left = tile % across_ * outputs;
    find_pixels(output, tile, {top, left, 1, w_.y.output, w_.x.output, w_.features}, outside,
                pixels);
  }

  Window w_;
  Index down_, across_;
  Scratch<float> zeros_, discarded_;
};

}  // namespace polyad::POLYAD_ISA
