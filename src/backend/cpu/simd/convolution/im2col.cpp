// Convolution as a matrix product (im2col). Each window of the image is copied into one row of a
// matrix. With depth = kernel height * kernel width * channels, the arrays are
//
//   patches  [output pixels, depth]
//   weight   [depth, features]
//   output   [output pixels, features]
//
// With ' for the transpose and d for the gradient of the loss, the three passes are
//
//   forward            output    = patches weight
//   adjoint            d patches = (d output) weight', which is added back to the image (col2im)
//   weight_gradient    d weight  = patches' (d output)
//
// The patches are made a block of rows at a time, and are used while they are in cache.
#include "backend/cpu/simd/convolution/convolution.hpp"
#include "backend/cpu/simd/convolution/patches.hpp"
#include "backend/cpu/simd/gemm.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// How the rows of the patches are cut into blocks.
struct Blocks {
  Index pixels;  // Of the output, over the whole batch.
  Index depth;   // The length of a patch.
  Index rows;    // In a block.
  Index count;

  explicit Blocks(const Window& w)
      : pixels(w.batch * w.y.output * w.x.output), depth(w.y.kernel * w.x.kernel * w.channels) {
    constexpr Index cached_elements = 32768;
    rows = smaller(larger(cached_elements / depth / 16 * 16, 128), 512);
    count = divide_up(pixels, rows);
  }

  Index first_row(Index block) const { return block * rows; }
  Index rows_in(Index block) const { return smaller(rows, pixels - first_row(block)); }
};

// One block of the patches, which is made in `scratch` if need be.
template <class T>
const T* patches_of(const Window& w, const void* image, const Blocks& blocks, Index block,
                    T* scratch) {
  if (is_own_patches(w))
    return static_cast<const T*>(image) + blocks.first_row(block) * blocks.depth;
  im2col(w, static_cast<const T*>(image), blocks.first_row(block), blocks.rows_in(block), scratch);
  return scratch;
}

// output = patches weight
template <class T>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  const Blocks blocks(w);
  const VectorEpilogue<T> vector_epilogue(epilogue, w.features);
  const Scratch<T> scratch(blocks.rows * blocks.depth, worker_count(blocks.count));
  parallel_for(blocks.count, [&](Index block, int worker) {
    const Index first = blocks.first_row(block);
    const Index rows = blocks.rows_in(block);
    T* const target = static_cast<T*>(output) + first * w.features;
    const T* const patches = patches_of(w, image, blocks, block, scratch.of(worker));
    multiply_in_task(blocks.count, {.dtype = w.dtype,
                                    .rows = rows,
                                    .columns = w.features,
                                    .depth = blocks.depth,
                                    .a = {patches, blocks.depth},
                                    .b = {weight, w.features},
                                    .c = target,
                                    .c_stride = w.features});
    vector_epilogue.apply(target, rows * w.features, target);
  });
}

// image = col2im(output weight')
// Windows overlap, so each task takes whole samples. Then no two tasks add to the same pixel.
template <class T>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  const Blocks blocks(w);
  const Index sample_pixels = w.y.output * w.x.output;
  const Index sample_size = w.y.image * w.x.image * w.channels;
  const Index samples_per_task = larger(blocks.rows / sample_pixels, 1);
  const Index tasks = divide_up(w.batch, samples_per_task);
  const bool is_direct = is_own_patches(w);
  const VectorEpilogue<T> vector_epilogue(epilogue, w.channels);
  const Scratch<T> scratch(blocks.rows * blocks.depth, worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Index begin = task * samples_per_task;
    const Index end = smaller(begin + samples_per_task, w.batch);
    T* const samples = static_cast<T*>(image) + begin * sample_size;
    if (!is_direct) zero_run(samples, (end - begin) * sample_size);
    for (Index first = begin * sample_pixels; first < end * sample_pixels; first += blocks.rows) {
      const Index rows = smaller(blocks.rows, end * sample_pixels - first);
      const T* const source = static_cast<const T*>(output) + first * w.features;
      T* const patches =
          is_direct ? static_cast<T*>(image) + first * blocks.depth : scratch.of(worker);
      multiply_in_task(tasks, {.dtype = w.dtype,
                               .rows = rows,
                               .columns = blocks.depth,
                               .depth = w.features,
                               .a = {source, w.features},
                               .b = {.data = weight, .stride = w.features, .transposed = true},
                               .c = patches,
                               .c_stride = blocks.depth});
      if (!is_direct) col2im(w, patches, first, rows, static_cast<T*>(image));
    }
    vector_epilogue.apply(samples, (end - begin) * sample_size, samples);
  });
}

// weight = patches' output, as a sum with one term for each block of rows.
template <class T>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  const Blocks blocks(w);
  // A large weight has few partial sums, but each of its terms is work enough for all threads.
  const Index size = blocks.depth * w.features;
  const bool is_large = size > 16 * piece_size;
  const PartialSums<T> sums(size, blocks.count, /*terms_are_parallel=*/is_large);
  const Scratch<T> scratch(blocks.rows * blocks.depth, sums.workers());
  sums.compute(static_cast<T*>(weight), [&](Index block, T* sum, bool accumulate, int worker) {
    const Index first = blocks.first_row(block);
    const Index rows = blocks.rows_in(block);
    const T* const source = static_cast<const T*>(output) + first * w.features;
    const T* const patches = patches_of(w, image, blocks, block, scratch.of(worker));
    multiply_in_task(is_large ? 1 : blocks.count,
                     {.dtype = w.dtype,
                      .rows = blocks.depth,
                      .columns = w.features,
                      .depth = rows,
                      .a = {.data = patches, .stride = blocks.depth, .transposed = true},
                      .b = {source, w.features},
                      .c = sum,
                      .c_stride = w.features,
                      .accumulate = accumulate});
  });
}

template <class T>
constexpr ConvolutionMethod method{forward<T>, adjoint<T>, weight_gradient<T>};

}  // namespace

const ConvolutionMethod& im2col_method(const Window& window) {
  return window.dtype == DType::f32 ? method<float> : method<double>;
}

}  // namespace polyad::POLYAD_ISA
