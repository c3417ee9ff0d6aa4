// Convolution by Winograd's method: transform a block of tiles, multiply at each point, transform
// back. winograd_schemes.hpp has the algebra. The transforms write the very layouts that the
// product reads, so nothing is packed twice.
#include "backend/cpu/simd/convolution.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/cpu/simd/winograd_tiles.hpp"

namespace polyad::POLYAD_ISA {
namespace {

constexpr Index width = panel_width<float>;

Index in_vectors(Index count) { return round_up(count, lanes<float>); }

// U = G g G' at each point, as the right-hand factor of a product, in panels of columns.
template <class Scheme>
class WeightPoints {
 public:
  using T = Tiles<Scheme>;

  WeightPoints(Index depth, Index columns)
      : depth_(depth),
        columns_(columns),
        point_step_(PointMatrices::padded(depth * round_up(columns, width))),
        values_(T::points * point_step_) {}

  /// Fills one vector, from read(y, x), which gives a tap.
  template <class Read>
  POLYAD_INLINE void set(Index row, Index column, const Read& read) const {
    const Index top = row / block_depth * block_depth;
    const Index panel = top * round_up(columns_, width) +
                        column / width * width * smaller(block_depth, depth_ - top);
    float* const target = values_.get() + panel + (row - top) * width + column % width;
    const Index point_step = point_step_;
    transform<Scheme::g>(read, [&](int y, int x, Vector<float> value) {
      store(target + (y * T::side + x) * point_step, value);
    });
  }

  /// result = left U at each point, for the first `rows` rows.
  void multiply_from_left(const PointMatrices& left, Index rows,
                          const PointMatrices& result) const {
    for (Index point = 0; point < T::points; ++point) {
      for (Index top = 0; top < depth_; top += block_depth) {
        const Index depth = smaller(block_depth, depth_ - top);
        const float* const panels =
            values_.get() + point * point_step_ + top * round_up(columns_, width);
        multiply(Product<float>{rows, columns_, depth, left.at(point) + top, left.row_step, 1,
                                panels, width, result.at(point), result.row_step, top > 0,
                                depth * width, depth * width});
      }
    }
  }

 private:
  static constexpr Index block_depth = 256;
  Index depth_, columns_, point_step_;
  Scratch<float> values_;
};

// Twelve tiles use each weight often enough to hide its trip from the L3 cache. Narrow layers take
// more, while the block still fits the L2 cache beside the weights.
template <class T>
Index tiles_per_block(const Window& w) {
  constexpr Index least = 2 * group_rows;
  constexpr Index cached_elements = 40'000;
  const Index tile_size = T::points * (T::phases * w.channels + w.features);
  return larger(cached_elements / tile_size / least, 1) * least;
}

template <class Scheme>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  using T = Tiles<Scheme>;
  const T tiles(w);
  const Index depth = T::phases * w.channels;
  const WeightPoints<Scheme> u(depth, in_vectors(w.features));
  parallel_for(T::phases * divide_up(w.features, width), [&](Index task, int /*worker*/) {
    const Index phase = task % T::phases;
    const Index left = task / T::phases * width;
    for (Index c = 0; c < w.channels; ++c) {
      const float* const source = static_cast<const float*>(weight) + c * w.features + left;
      for_each_vector<float>(smaller(width, w.features - left), [&](Index i, auto access) {
        u.set(phase * w.channels + c, left + i, [&](int y, int x) {
          return access.load(source + tiles.tap(phase, y, x) * w.channels * w.features + i);
        });
      });
    }
  });

  const Index block = tiles_per_block<T>(w);
  const Index tasks = divide_up(tiles.count(), block);
  const Finisher<float> finisher(epilogue, w.features);
  // A phase's last vector may spill over its channels. The next phase then overwrites that.
  const Index room = depth - w.channels + in_vectors(w.channels);
  const Scratch<float> v_memory(T::points * PointMatrices::plane(block, room), worker_count(tasks));
  const Scratch<float> m_memory(T::points * PointMatrices::plane(block, w.features),
                                worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Index first = task * block;
    const Index rows = smaller(block, tiles.count() - first);
    const auto v = PointMatrices::over(v_memory.of(worker), block, room);
    const auto m = PointMatrices::over(m_memory.of(worker), block, w.features);
    for (Index row = 0; row < rows; ++row) {
      for (Index phase = 0; phase < T::phases; ++phase) {
        tiles.image_to_points(static_cast<const float*>(image), first + row, {phase, 0, w.channels},
                              v.at(0, row) + phase * w.channels, v.point_step);
      }
    }
    u.multiply_from_left(v, rows, m);
    for (Index row = 0; row < rows; ++row) {
      tiles.points_to_output(m.at(0, row), m.point_step, first + row, finisher,
                             static_cast<float*>(output), worker);
    }
  });
}

// Tiles overlap in the image, so a task takes whole samples.
template <class Scheme>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  using T = Tiles<Scheme>;
  const T tiles(w);
  const Index phase_columns = in_vectors(w.channels);
  const Index columns = T::phases * phase_columns;
  const WeightPoints<Scheme> u(w.features, columns);
  const Index groups = divide_up(w.channels, width);
  const Scratch<float> turned(T::taps * T::taps * w.features * width,
                              worker_count(T::phases * groups));
  parallel_for(T::phases * groups, [&](Index task, int worker) {
    const Index phase = task / groups;
    const Index first = task % groups * width;
    const Index count = smaller(width, w.channels - first);
    const auto turned_tap = [&](int y, int x) {
      return turned.of(worker) + (y * T::taps + x) * w.features * width;
    };
    for (int y = 0; y < T::taps; ++y) {
      for (int x = 0; x < T::taps; ++x) {
        if (count < width) zero_run(turned_tap(y, x), w.features * width);
        const float* const source = static_cast<const float*>(weight) +
                                    (tiles.tap(phase, y, x) * w.channels + first) * w.features;
        transpose(source, w.features, count, w.features, turned_tap(y, x), width);
      }
    }
    for (Index feature = 0; feature < w.features; ++feature) {
      for (Index i = 0; i < count; i += lanes<float>) {
        u.set(feature, phase * phase_columns + first + i,
              [&](int y, int x) { return load(turned_tap(y, x) + feature * width + i); });
      }
    }
  });

  const Index wanted = tiles_per_block<T>(w);
  const Index samples = divide_up(wanted, tiles.per_sample());
  const Index block =
      divide_up(samples * tiles.per_sample(), larger(samples * tiles.per_sample() / wanted, 1));
  const Index tasks = divide_up(w.batch, samples);
  const Index sample_size = w.y.image * w.x.image * w.channels;
  const Finisher<float> finisher(epilogue, w.channels);
  const Scratch<float> z_memory(T::points * PointMatrices::plane(block, w.features),
                                worker_count(tasks));
  const Scratch<float> m_memory(T::points * PointMatrices::plane(block, columns),
                                worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const auto z = PointMatrices::over(z_memory.of(worker), block, w.features);
    const auto m = PointMatrices::over(m_memory.of(worker), block, columns);
    const Index end = smaller((task + 1) * samples, w.batch) * tiles.per_sample();
    for (Index first = task * samples * tiles.per_sample(); first < end; first += block) {
      const Index rows = smaller(block, end - first);
      for (Index row = 0; row < rows; ++row) {
        tiles.output_to_points(static_cast<const float*>(output), first + row, z.at(0, row),
                               z.point_step);
      }
      u.multiply_from_left(z, rows, m);
      for (Index row = 0; row < rows; ++row) {
        const Index tile = first + row;
        float* const sample = static_cast<float*>(image) + tile / tiles.per_sample() * sample_size;
        if (tile % tiles.per_sample() == 0) zero_run(sample, sample_size);
        for (Index phase = 0; phase < T::phases; ++phase) {
          tiles.add_points_to_image(m.at(0, row) + phase * phase_columns, m.point_step, tile, phase,
                                    static_cast<float*>(image), worker);
        }
        if ((tile + 1) % tiles.per_sample() == 0) finisher.apply(sample, sample_size, sample);
      }
    }
  });
}

// The sum runs over all tiles. A task owns a slice of the weights and adds the tiles in order, so
// there are no partial sums to merge. All tasks read Z, so it is made in rounds that stay in cache.
template <class Scheme>
class WeightGradient {
 public:
  using T = Tiles<Scheme>;

  static void run(const Window& w, const void* image, const void* output, void* weight) {
    const WeightGradient pass(w);
    for (Index first = 0; first < pass.tiles_.count(); first += pass.round_) {
      const Index end = smaller(first + pass.round_, pass.tiles_.count());
      pass.transform_output(static_cast<const float*>(output), first, end);
      parallel_for(pass.tasks_, [&](Index task, int worker) {
        pass.add_round(static_cast<const float*>(image), first, end, task, worker);
        if (end == pass.tiles_.count()) pass.finish(task, worker, static_cast<float*>(weight));
      });
    }
  }

 private:
  static constexpr Index cached_elements = 400'000;
  static constexpr Index block = 64;
  static constexpr Index panel_size = block * width;

  explicit WeightGradient(const Window& w)
      : w_(w),
        tiles_(w),
        panels_(divide_up(w.features, width)),
        slice_size_(round_up(divide_up(w.channels, divide_up(w.channels, T::phases > 1 ? 32 : 16)),
                             lanes<float>)),
        tasks_(T::phases * divide_up(w.channels, slice_size_)),
        round_(round_up(
            smaller(tiles_.count(), larger(cached_elements / (T::points * w.features), 2 * block)),
            block)),
        z_step_(PointMatrices::padded(panels_ * panel_size)),
        z_(T::points * z_step_, round_ / block),
        v_(T::points * PointMatrices::plane(block, slice_size_), worker_count(tasks_)),
        sums_(T::points * PointMatrices::plane(slice_size_, w.features),
              has_one_round() ? worker_count(tasks_) : tasks_) {}

  bool has_one_round() const { return round_ >= tiles_.count(); }

  Slice slice_of(Index task) const {
    const Index first = task / T::phases * slice_size_;
    return {task % T::phases, first, smaller(slice_size_, w_.channels - first)};
  }

  PointMatrices sums_of(Index task, int worker) const {
    return PointMatrices::over(sums_.of(has_one_round() ? worker : task), slice_size_, w_.features);
  }

  void transform_output(const float* output, Index first, Index end) const {
    constexpr Index rows = 16;
    parallel_for(divide_up(end - first, rows), [&](Index task, int /*worker*/) {
      for (Index i = task * rows; i < smaller((task + 1) * rows, end - first); ++i) {
        tiles_.output_to_points(output, first + i, z_.of(i / block) + i % block * width, z_step_,
                                panel_size);
      }
    });
  }

  void add_round(const float* image, Index first, Index end, Index task, int worker) const {
    const Slice slice = slice_of(task);
    const auto v = PointMatrices::over(v_.of(worker), block, slice_size_);
    const PointMatrices sums = sums_of(task, worker);
    for (Index top = first; top < end; top += block) {
      const Index depth = smaller(block, end - top);
      for (Index row = 0; row < depth; ++row)
        tiles_.image_to_points(image, top + row, slice, v.at(0, row), v.point_step);
      for (Index point = 0; point < T::points; ++point) {
        const float* const z = z_.of((top - first) / block) + point * z_step_;
        multiply(Product<float>{slice.count, in_vectors(w_.features), depth, v.at(point), 1,
                                v.row_step, z, width, sums.at(point), sums.row_step, top > 0,
                                panel_size, panel_size});
      }
    }
  }

  void finish(Index task, int worker, float* weight) const {
    const Slice slice = slice_of(task);
    const PointMatrices sums = sums_of(task, worker);
    for (Index c = 0; c < slice.count; ++c)
      tiles_.points_to_weight(sums.at(0, c), sums.point_step, slice.phase, slice.first + c, weight);
  }

  Window w_;
  T tiles_;
  Index panels_, slice_size_, tasks_, round_, z_step_;
  Scratch<float> z_, v_, sums_;
};

template <class Scheme>
const ConvolutionMethod* method_if_suited(const Window& w) {
  using T = Tiles<Scheme>;
  static constexpr ConvolutionMethod method{forward<Scheme>, adjoint<Scheme>,
                                            WeightGradient<Scheme>::run};
  constexpr Index kernel = Index{T::taps} * Scheme::stride;
  if (w.y.kernel != kernel || w.x.kernel != kernel || w.y.stride != Scheme::stride ||
      w.x.stride != Scheme::stride)
    return nullptr;
  // Transforms must be paid for: the pictures' by many channels, and the weights' by many tiles.
  const Index tiles =
      w.batch * divide_up(w.y.output, T::outputs) * divide_up(w.x.output, T::outputs);
  const bool saves_work = tiles * T::points < w.batch * w.y.output * w.x.output * T::taps * T::taps;
  return saves_work && tiles >= 24 && smaller(w.channels, w.features) >= 8 ? &method : nullptr;
}

}  // namespace

const ConvolutionMethod* winograd_method(const Window& window) {
  if (window.dtype != DType::f32) return nullptr;
  return window.y.stride == 2 ? method_if_suited<Stride2Scheme>(window)
                              : method_if_suited<Stride1Scheme>(window);
}

}  // namespace polyad::POLYAD_ISA
