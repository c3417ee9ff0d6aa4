// The weights at Winograd's points, U = G g G', laid out in the order that the products read them.
#pragma once

#include "backend/cpu/simd/convolution/winograd_tiles.hpp"

namespace polyad::POLYAD_ISA {

template <class Scheme>
class WeightPoints {
 public:
  using T = Tiles<Scheme>;
  enum Orientation {
    plain,       ///< U: a row for each phase and channel, and a column for each feature.
    transposed,  ///< U', where each phase's channels are padded to whole vectors.
  };

  WeightPoints(const Window& w, const float* weight, Orientation orientation)
      : depth_(orientation == plain ? T::phases * w.channels : w.features),
        columns_(orientation == plain ? in_vectors(w.features)
                                      : T::phases * in_vectors(w.channels)),
        point_step_(padded_step(depth_ * round_up(columns_, width))),
        values_(T::points * point_step_) {
    orientation == plain ? fill_plain(w, weight) : fill_transposed(w, weight);
  }

  /// result = left U at each point, for the first `rows` rows.
  void multiply_from_left(const PointMatrices& left, Index rows, const PointMatrices& result,
                          Upcoming upcoming) const {
    for (Index point = 0; point < T::points; ++point) {
      for (Index top = 0; top < depth_; top += block_depth<float>) {
        const Index depth = smaller(block_depth<float>, depth_ - top);
        multiply(Product<float>{.rows = rows,
                                .columns = columns_,
                                .depth = depth,
                                .a = left.at(point) + top,
                                .a_row_step = left.row_step,
                                .a_depth_step = 1,
                                .b = at(top, 0) + point * point_step_,
                                .b_step = width,
                                .c = result.at(point),
                                .c_step = result.row_step,
                                .accumulate = top > 0,
                                .b_panel_step = depth * width,
                                .b_lookahead = depth * width,
                                .upcoming = &upcoming});
      }
    }
  }

 private:
  static constexpr Index width = panel_width<float>;

  // The address of U[row, column] at the first point. U is stored in blocks of rows, and each block
  // holds its panels of columns one after another.
  POLYAD_INLINE float* at(Index row, Index column) const {
    const Index top = row / block_depth<float> * block_depth<float>;
    const Index panel = top * round_up(columns_, width) +
                        column / width * width * smaller(block_depth<float>, depth_ - top);
    return values_.get() + panel + (row - top) * width + column % width;
  }

  void fill_plain(const Window& w, const float* weight) const {
    parallel_for(T::phases * divide_up(w.features, width), [&](Index task, int /*worker*/) {
      const Index phase = task % T::phases;
      const Index left = task / T::phases * width;
      for (Index channel = 0; channel < w.channels; ++channel) {
        T::weight_to_points(w, weight, {phase, left, smaller(width, w.features - left)}, channel,
                            at(phase * w.channels + channel, left), point_step_);
      }
    });
  }

  // The taps are transposed before the transform, while there are fewer of them.
  void fill_transposed(const Window& w, const float* weight) const {
    const Index groups = divide_up(w.channels, width);
    const Index tap_size = w.features * width;
    const Scratch<float> turned(tap_size * T::taps * T::taps, worker_count(T::phases * groups));
    parallel_for(T::phases * groups, [&](Index task, int worker) {
      const Index phase = task / groups;
      const Index first = task % groups * width;
      const Index count = smaller(width, w.channels - first);
      float* const taps = turned.of(worker);
      if (count < width) zero_run(taps, tap_size * T::taps * T::taps);
      for (int tap = 0; tap < T::taps * T::taps; ++tap) {
        transpose(weight + T::weight_row(w, phase, tap / T::taps, tap % T::taps, first), w.features,
                  count, w.features, taps + tap * tap_size, width);
      }
      for (Index feature = 0; feature < w.features; ++feature) {
        for (Index i = 0; i < count; i += lanes<float>) {
          transform_to_points<Scheme::g>(
              [&](int y, int x) {
                return load(taps + (y * T::taps + x) * tap_size + feature * width + i);
              },
              at(feature, phase * in_vectors(w.channels) + first + i), point_step_);
        }
      }
    });
  }

  Index depth_, columns_, point_step_;
  Scratch<float> values_;
};

}  // namespace polyad::POLYAD_ISA
