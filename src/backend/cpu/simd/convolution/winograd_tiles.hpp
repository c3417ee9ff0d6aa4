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

  float* at(Index point, Index row = 0) const { return data + point * point_step + row * row_step; }
};

/// PointMatrices for each worker.
class PointScratch {
 public:
  PointScratch(Index points, Index rows, Index columns, int workers)
      : row_step_(padded_step(columns)),
        point_step_(padded_step(rows * row_step_)),
        memory_(points * point_step_, workers) {}
  PointMatrices of(int worker) const { return {memory_.of(worker), point_step_, row_step_}; }

 private:
  Index row_step_, point_step_;
  Scratch<float> memory_;
};

/// A range of the channels or the features, within one phase of the image.
struct Slice {
  Index phase;
  Index first;
  Index count;
};

/// Calls body(i, at) for each vector i of `count` channels, whose place is pixels[y][x] + at. The
/// transforms are long, so the last, partial vector goes through padded copies and not through a
/// second version of them.
template <class Value, int Size, class Body>
POLYAD_INLINE void for_each_whole_vector(Index count, Value* (&pixels)[Size][Size],
                                         const Body& body) {
  alignas(vector_bytes) float padded[Size * Size][lanes<float>];
  Value* originals[Size * Size];
  for (Index i = 0; i < count; i += lanes<float>) {
    const Part part{count - i};
    const bool is_partial = part.count < lanes<float>;
    for (int k = 0; is_partial && k < Size * Size; ++k) {
      originals[k] = pixels[k / Size][k % Size] + i;
      store(padded[k], part.load(originals[k]));
      pixels[k / Size][k % Size] = padded[k];
    }
    body(i, is_partial ? 0 : i);
    if constexpr (!std::is_const_v<Value>) {
      for (int k = 0; is_partial && k < Size * Size; ++k) part.store(originals[k], load(padded[k]));
    }
  }
}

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
    for_each_whole_vector(slice.count, pixels, [&](Index i, Index at) {
      transform_to_points<Scheme::b>([&](int y, int x) { return load(pixels[y][x] + at); }, row + i,
                                     point_step);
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
    for_each_whole_vector(w_.features, pixels, [&](Index i, Index at) {
      transform_to_points<Scheme::a>(
          [&](int y, int x) { return load(pixels[y][x] + at); },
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
    for_each_whole_vector(w_.features, pixels, [&](Index i, Index at) {
      const Vector<float> bias = load(biases + i);
      transform_from_points<Scheme::a>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        store(pixels[y][x] + at, rectify(value + bias, slope));
      });
    });
  }

  /// d += B' M B. Neighbouring tiles overlap.
  [[gnu::flatten]] void add_points_to_image(const float* row, Index point_step, Index tile,
                                            Index phase, float* image, int worker) const {
    float* pixels[side][side];
    find_image_pixels(image, tile, phase, discarded_.of(worker), pixels);
    for_each_whole_vector(w_.channels, pixels, [&](Index i, Index at) {
      transform_from_points<Scheme::b>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        store(pixels[y][x] + at, load(pixels[y][x] + at) + value);
      });
    });
  }

  /// U = G g G' for one channel and a slice of the features.
  [[gnu::flatten, gnu::noinline]] static void weight_to_points(const Window& w, const float* weight,
                                                               const Slice& slice, Index channel,
                                                               float* row, Index point_step) {
    const float* kernel[taps][taps];
    find_taps(w, weight + slice.first, slice.phase, channel, kernel);
    // The CPU does not foresee the jump to a later channel's slice.
    for (Index i = 0; i < slice.count && channel + 4 < w.channels; i += 16) {
      POLYAD_UNROLL for (int tap = 0; tap < taps * taps; ++tap)
          __builtin_prefetch(kernel[tap / taps][tap % taps] + 4 * w.features + i, 0, 2);
    }
    for_each_whole_vector(slice.count, kernel, [&](Index i, Index at) {
      transform_to_points<Scheme::g>([&](int y, int x) { return load(kernel[y][x] + at); }, row + i,
                                     point_step);
    });
  }

  /// g = G' M G, or g += that, for one channel and phase.
  [[gnu::flatten]] void points_to_weight(const float* row, Index point_step, Index phase,
                                         Index channel, bool accumulate, float* weight) const {
    float* kernel[taps][taps];
    find_taps(w_, weight, phase, channel, kernel);
    for_each_whole_vector(w_.features, kernel, [&](Index i, Index at) {
      transform_from_points<Scheme::g>(row + i, point_step, [&](int y, int x, Vector<float> value) {
        store(kernel[y][x] + at, accumulate ? load(kernel[y][x] + at) + value : value);
      });
    });
  }

 private:
  struct Grid {
    Index top, left, step, height, width, channels;
  };

  template <class Pointer>
  POLYAD_INLINE static void find_taps(const Window& w, Pointer weight, Index phase, Index channel,
                                      Pointer (&kernel)[taps][taps]) {
    POLYAD_UNROLL for (int tap = 0; tap < taps * taps; ++tap) kernel[tap / taps][tap % taps] =
        weight + weight_row(w, phase, tap / taps, tap % taps, channel);
  }

  // Finds the address of each pixel of a tile. A pixel outside the picture gets `outside`, which is
  // zeros_ for reading and discarded_ for writing. So the transforms need no branches.
  template <class Pointer, int Size>
  POLYAD_INLINE void find_pixels(Pointer batch, Index tile, const Grid& grid, Pointer outside,
                                 Pointer (&pixels)[Size][Size]) const {
    const Pointer sample = batch + tile / per_sample() * grid.height * grid.width * grid.channels;
    const Index first = larger(divide_up(-grid.left, grid.step), 0),
                last = divide_up(grid.width - grid.left, grid.step);
    for (int i = 0; i < Size; ++i) {
      const Index y = grid.top + i * grid.step;
      const Index end = y >= 0 && y < grid.height ? last : 0,
                  start = (y * grid.width + grid.left) * grid.channels;
      POLYAD_UNROLL for (int j = 0; j < Size; ++j) pixels[i][j] =
          j >= first && j < end ? sample + (start + j * grid.step * grid.channels) : outside;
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
