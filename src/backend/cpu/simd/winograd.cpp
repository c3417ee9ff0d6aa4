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
    float* const target = values_.get() + (column / width * depth_ + row) * width + column % width;
    const Index point_step = point_step_;
    transform<Scheme::g>(read, [&](int y, int x, Vector<float> value) {
      store(target + (y * T::side + x) * point_step, value);
    });
  }

  /// result = left U at each point, for the first `rows` rows.
  void multiply_from_left(const PointMatrices& left, Index rows,
                          const PointMatrices& result) const {
    constexpr Index most_depth = 256;
    for (Index point = 0; point < T::points; ++point) {
      for (Index start = 0; start < depth_; start += most_depth) {
        multiply(Product<float>{rows, columns_, smaller(most_depth, depth_ - start),
                                left.at(point) + start, left.row_step, 1,
                                values_.get() + point * point_step_ + start * width, width,
                                result.at(point), result.row_step, start > 0, depth_ * width});
      }
    }
  }

 private:
  Index depth_, columns_, point_step_;
  Scratch<float> values_;
};

// More tiles in a block reuse the weights more often; fewer keep the block in the L2 cache.
Index tiles_per_block(const Window& w, Index points, Index phases, Index tiles) {
  const Index tile_bytes = points * (phases * w.channels + w.features) * 4;
  const Index weight_bytes = points * phases * w.channels * w.features * 4;
  const Index wanted = weight_bytes > (2 << 20) ? 64 : larger(300000 / tile_bytes / 12 * 12, 12);
  // Each tile's result is the same in any block, so blocks may follow the number of threads.
  const Index workers = worker_count(tiles / group_rows);
  return divide_up(tiles, round_up(divide_up(tiles, wanted), workers));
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

  const Index block = tiles_per_block(w, T::points, T::phases, tiles.count());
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

  const Index wanted = tiles_per_block(w, T::points, T::phases, tiles.count());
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
        tiles.output_to_points(static_cast<const float*>(output), first + row, 0, w.features,
                               z.at(0, row), z.point_step);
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
// there are no partial sums to merge, and V' Z never leaves the cache.
template <class Scheme>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  using T = Tiles<Scheme>;
  const T tiles(w);
  constexpr Index block = 64;
  const Index blocks = divide_up(tiles.count(), block);
  const Index panels = divide_up(w.features, width);
  constexpr Index panel_size = block * width;
  const Index z_step = PointMatrices::padded(panels * panel_size);
  const Scratch<float> z(T::points * z_step, blocks);
  parallel_for(blocks * panels, [&](Index task, int /*worker*/) {
    const Index first = task / panels * block;
    const Index left = task % panels * width;
    for (Index row = 0; row < smaller(block, tiles.count() - first); ++row) {
      float* const target = z.of(task / panels) + task % panels * panel_size + row * width;
      tiles.output_to_points(static_cast<const float*>(output), first + row, left,
                             smaller(width, w.features - left), target, z_step);
    }
  });

  const Index slice_size =
      round_up(divide_up(w.channels, divide_up(w.channels, T::phases > 1 ? 32 : 16)), lanes<float>);
  const Index slices = divide_up(w.channels, slice_size);
  const Index tasks = T::phases * slices;
  const Scratch<float> v_memory(T::points * PointMatrices::plane(block, slice_size),
                                worker_count(tasks));
  const Scratch<float> sum_memory(T::points * PointMatrices::plane(slice_size, w.features),
                                  worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Index start = task % slices * slice_size;
    const Slice slice{task / slices, start, smaller(slice_size, w.channels - start)};
    const auto v = PointMatrices::over(v_memory.of(worker), block, slice_size);
    const auto sum = PointMatrices::over(sum_memory.of(worker), slice_size, w.features);
    for (Index first = 0; first < tiles.count(); first += block) {
      const Index depth = smaller(block, tiles.count() - first);
      for (Index row = 0; row < depth; ++row) {
        tiles.image_to_points(static_cast<const float*>(image), first + row, slice, v.at(0, row),
                              v.point_step);
      }
      for (Index point = 0; point < T::points; ++point) {
        multiply(Product<float>{slice.count, in_vectors(w.features), depth, v.at(point), 1,
                                v.row_step, z.of(first / block) + point * z_step, width,
                                sum.at(point), sum.row_step, first > 0, panel_size});
      }
    }
    for (Index c = 0; c < slice.count; ++c) {
      float* const target = static_cast<float*>(weight) + (slice.first + c) * w.features;
      for_each_vector<float>(w.features, [&](Index i, auto access) {
        transform<transpose_of<Scheme::g>>(
            [&](int y, int x) { return load(sum.at(y * T::side + x, c) + i); },
            [&](int y, int x, Vector<float> value) {
              access.store(target + tiles.tap(slice.phase, y, x) * w.channels * w.features + i,
                           value);
            });
      });
    }
  });
}

template <class Scheme>
const ConvolutionMethod* method_if_suited(const Window& w) {
  using T = Tiles<Scheme>;
  static constexpr ConvolutionMethod method{forward<Scheme>, adjoint<Scheme>,
                                            weight_gradient<Scheme>};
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
