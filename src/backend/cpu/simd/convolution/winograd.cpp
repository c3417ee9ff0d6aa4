// Convolution by Winograd's method. The output is cut into tiles of 4x4 pixels. A tile's part d of
// the image, the kernel g and the tile's output y are each transformed to values at a few points,
// where a convolution is a plain product. With ' for the transpose:
//
//   V = B d B'      [tiles, channels] at each point
//   U = G g G'      [channels, features]
//   Z = A y A'      [tiles, features]
//
// Each pass transforms two arrays, takes a matrix product M at each point, and transforms back:
//
//   forward            M = V U       y  = A' M A
//   adjoint            M = Z U'      d += B' M B
//   weight_gradient    M = V' Z      g  = G' M G
//
// winograd_schemes.hpp derives A, B and G. With stride 2, each of the image's four phases counts as
// channels of its own. The transforms write the very layouts that the product reads.
#include "backend/cpu/simd/convolution/convolution.hpp"
#include "backend/cpu/simd/convolution/winograd_weights.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Tiles are worked on in blocks. With twelve, each weight is used often enough to hide the time
// that it takes to load from the L3 cache. Narrow layers take as many as fit the L2 cache.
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
  const auto* const from = static_cast<const float*>(image);
  auto* const to = static_cast<float*>(output);
  const T tiles(w);
  const WeightPoints<Scheme> u(w, static_cast<const float*>(weight), WeightPoints<Scheme>::plain);
  const VectorEpilogue<float> vector_epilogue(epilogue, w.features);
  const Index block = tiles_per_block<T>(w);
  const Index tasks = divide_up(tiles.count(), block);
  // A phase's last vector may reach past its channels. The next phase overwrites the excess, so
  // only the last phase needs room for it.
  const PointScratch v_scratch(
      T::points, block, (T::phases - 1) * w.channels + in_vectors(w.channels), worker_count(tasks));
  const PointScratch m_scratch(T::points, block, w.features, worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Index first = task * block;
    const Index rows = smaller(block, tiles.count() - first);
    const PointMatrices v = v_scratch.of(worker);
    const PointMatrices m = m_scratch.of(worker);
    // V = B d B'
    for (Index row = 0; row < rows; ++row) {
      for (Index phase = 0; phase < T::phases; ++phase) {
        tiles.image_to_points(from, first + row, {phase, 0, w.channels},
                              v.at(0, row) + phase * w.channels, v.point_step);
      }
    }
    // M = V U
    Upcoming upcoming;
    upcoming.add(from, (first + block) * tiles.image_elements_per_tile(),
                 block * tiles.image_elements_per_tile());
    upcoming.add(to, first * tiles.output_elements_per_tile(),
                 block * tiles.output_elements_per_tile());
    u.multiply_from_left(v, rows, m, upcoming);
    // y = A' M A
    for (Index row = 0; row < rows; ++row)
      tiles.points_to_output(m.at(0, row), m.point_step, first + row, vector_epilogue, to, worker);
  });
}

// With few tiles, U would cost more to store and to load than to use. So V is kept whole, and U is
// made a little at a time, just before its product.
void forward_for_few_tiles(const Window& w, const void* image, const void* weight,
                           const Epilogue& epilogue, void* output) {
  using Scheme = winograd::Stride1Scheme;
  using T = Tiles<Scheme>;
  constexpr Index slab = 2 * panel_width<float>, most_depth = 32;
  const T tiles(w);
  const Index tasks = divide_up(w.features, slab);
  const PointScratch v_scratch(T::points, tiles.count(), w.channels, 1),
      m_scratch(T::points, tiles.count(), w.features, 1);
  const PointScratch u_scratch(T::points, most_depth, slab, worker_count(tasks));
  const PointMatrices v = v_scratch.of(0), m = m_scratch.of(0);
  parallel_for(tiles.count(), [&](Index tile, int /*worker*/) {
    tiles.image_to_points(static_cast<const float*>(image), tile, {0, 0, w.channels}, v.at(0, tile),
                          v.point_step);
  });
  parallel_for(tasks, [&](Index task, int worker) {
    const Index left = task * slab, columns = smaller(slab, w.features - left);
    const PointMatrices u = u_scratch.of(worker);
    for (Index top = 0; top < w.channels; top += most_depth) {
      const Index depth = smaller(most_depth, w.channels - top);
      for (Index c = 0; c < depth; ++c)
        T::weight_to_points(w, static_cast<const float*>(weight), {0, left, columns}, top + c,
                            u.at(0, c), u.point_step);
      for (Index point = 0; point < T::points; ++point) {
        multiply(Product<float>{tiles.count(), in_vectors(columns), depth, v.at(point) + top,
                                v.row_step, 1, u.at(point), u.row_step, m.at(point) + left,
                                m.row_step, top > 0});
      }
    }
  });
  const VectorEpilogue<float> vector_epilogue(epilogue, w.features);
  parallel_for(tiles.count(), [&](Index tile, int worker) {
    tiles.points_to_output(m.at(0, tile), m.point_step, tile, vector_epilogue,
                           static_cast<float*>(output), worker);
  });
}

// Tiles overlap in the image, so each task takes whole samples. Then no two add to the same pixel.
template <class Scheme>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  using T = Tiles<Scheme>;
  const auto* const from = static_cast<const float*>(output);
  auto* const to = static_cast<float*>(image);
  const T tiles(w);
  const WeightPoints<Scheme> u(w, static_cast<const float*>(weight),
                               WeightPoints<Scheme>::transposed);
  const VectorEpilogue<float> vector_epilogue(epilogue, w.channels);
  const Index wanted = tiles_per_block<T>(w);
  const Index task_size = round_up(wanted, tiles.per_sample());
  const Index block = divide_up(task_size, task_size / wanted);
  const Index tasks = divide_up(tiles.count(), task_size);
  const Index sample_size = w.y.image * w.x.image * w.channels;
  const PointScratch z_scratch(T::points, block, w.features, worker_count(tasks));
  const PointScratch m_scratch(T::points, block, T::phases * in_vectors(w.channels),
                               worker_count(tasks));
  // A sample is cleared before its first tile, and gets the epilogue after its last.
  const auto add_tile = [&](Index tile, const float* row, Index point_step, int worker) {
    float* const sample = to + tile / tiles.per_sample() * sample_size;
    if (tile % tiles.per_sample() == 0) zero_run(sample, sample_size);
    for (Index phase = 0; phase < T::phases; ++phase) {
      tiles.add_points_to_image(row + phase * in_vectors(w.channels), point_step, tile, phase, to,
                                worker);
    }
    if ((tile + 1) % tiles.per_sample() == 0) vector_epilogue.apply(sample, sample_size, sample);
  };
  parallel_for(tasks, [&](Index task, int worker) {
    const PointMatrices z = z_scratch.of(worker);
    const PointMatrices m = m_scratch.of(worker);
    const Index end = smaller((task + 1) * task_size, tiles.count());
    for (Index first = task * task_size; first < end; first += block) {
      const Index rows = smaller(block, end - first);
      // Z = A y A'
      for (Index row = 0; row < rows; ++row)
        tiles.output_to_points(from, first + row, z.at(0, row), z.point_step);
      // M = Z U'
      Upcoming upcoming;
      upcoming.add(to, first * tiles.image_elements_per_tile(),
                   block * tiles.image_elements_per_tile());
      upcoming.add(from, (first + block) * tiles.output_elements_per_tile(),
                   block * tiles.output_elements_per_tile());
      u.multiply_from_left(z, rows, m, upcoming);
      // d += B' M B
      for (Index row = 0; row < rows; ++row)
        add_tile(first + row, m.at(0, row), m.point_step, worker);
    }
  });
}

// The gradient is a sum over all tiles. It is taken in rounds of few enough tiles for their Z to
// stay in cache. Within a round, the channels are taken in slices that all use that Z. The threads
// divide the rounds among them if there are enough, and otherwise the slices of each round.
template <class Scheme>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  using T = Tiles<Scheme>;
  constexpr Index width = panel_width<float>;
  constexpr Index most_tiles = 128;
  constexpr Index panel_size = most_tiles * width;
  const T tiles(w);
  const Index rounds =
      tiles.count() <= most_tiles ? 1 : round_up(divide_up(tiles.count(), most_tiles), 2);
  const PartialSums<float> total(w.y.kernel * w.x.kernel * w.channels * w.features, rounds,
                                 /*terms_are_parallel=*/true);
  const Index slice_size = in_vectors(divide_up(w.channels, divide_up(w.channels, 32)));
  const Index slices = T::phases * divide_up(w.channels, slice_size);
  const int workers = total.workers() > 1 ? total.workers() : worker_count(slices);
  const Index z_step = padded_step(divide_up(w.features, width) * panel_size);
  const Scratch<float> z_scratch(T::points * z_step, total.workers());
  const PointScratch v_scratch(T::points, most_tiles, slice_size, workers);
  const PointScratch m_scratch(T::points, slice_size, w.features, workers);

  total.compute(static_cast<float*>(weight), [&](Index round, float* sum, bool accumulate,
                                                 int round_worker) {
    const Index first = round * tiles.count() / rounds;
    const Index count = (round + 1) * tiles.count() / rounds - first;
    float* const z = z_scratch.of(round_worker);
    // Z = A y A'
    parallel_for(count, [&](Index row, int /*worker*/) {
      tiles.output_to_points(static_cast<const float*>(output), first + row, z + row * width,
                             z_step, panel_size);
    });
    parallel_for(slices, [&](Index task, int slice_worker) {
      const int worker = round_worker + slice_worker;  // One of the two is always 0.
      const Index start = task / T::phases * slice_size;
      const Slice slice{task % T::phases, start, smaller(slice_size, w.channels - start)};
      const PointMatrices v = v_scratch.of(worker);
      const PointMatrices m = m_scratch.of(worker);
      // V = B d B'
      for (Index row = 0; row < count; ++row) {
        if (row + 2 < count)
          tiles.prefetch_image(static_cast<const float*>(image), first + row + 2, slice);
        tiles.image_to_points(static_cast<const float*>(image), first + row, slice, v.at(0, row),
                              v.point_step);
      }
      // M = V' Z
      for (Index point = 0; point < T::points; ++point) {
        multiply(Product<float>{.rows = slice.count,
                                .columns = in_vectors(w.features),
                                .depth = count,
                                .a = v.at(point),
                                .a_row_step = 1,
                                .a_depth_step = v.row_step,
                                .b = z + point * z_step,
                                .b_step = width,
                                .c = m.at(point),
                                .c_step = m.row_step,
                                .b_panel_step = panel_size,
                                .b_lookahead = panel_size});
      }
      // g += G' M G
      for (Index c = 0; c < slice.count; ++c)
        tiles.points_to_weight(m.at(0, c), m.point_step, slice.phase, start + c, accumulate, sum);
    });
  });
}

template <class Scheme>
const ConvolutionMethod* method_if_suited(const Window& w) {
  using T = Tiles<Scheme>;
  static constexpr ConvolutionMethod method{forward<Scheme>, adjoint<Scheme>,
                                            weight_gradient<Scheme>};
  // The transforms cost time too. Those of the pictures pay only if there are many channels, and
  // that of the weights only if there are many tiles.
  const Index tiles =
      w.batch * divide_up(w.y.output, T::outputs) * divide_up(w.x.output, T::outputs);
  if (!winograd::saves_work<Scheme>(w) || smaller(w.channels, w.features) < 8) return nullptr;
  if (tiles >= 24) return &method;
  static const ConvolutionMethod for_few_tiles{forward_for_few_tiles, im2col_method(w).adjoint,
                                               im2col_method(w).weight_gradient};
  return Scheme::stride == 1 && tiles >= 4 && smaller(w.channels, w.features) >= 32 ? &for_few_tiles
                                                                                    : nullptr;
}

}  // namespace

const ConvolutionMethod* winograd_method(const Window& window) {
  return window.y.stride == 2 ? method_if_suited<winograd::Stride2Scheme>(window)
                              : method_if_suited<winograd::Stride1Scheme>(window);
}

}  // namespace polyad::POLYAD_ISA
