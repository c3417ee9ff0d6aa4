// Convolution as a matrix product. With one row of `patches` for each window,
//
//   output = patches weight      patches' gradient = output weight'      weight = patches' output
//
// The patches are made a block of rows at a time, and are used while they are in cache.
#include "backend/cpu/simd/convolution/convolution.hpp"
#include "backend/cpu/simd/convolution/patches.hpp"
#include "backend/cpu/simd/gemm.hpp"

namespace polyad::POLYAD_ISA {
namespace {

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

  // A lone block leaves the threads free for the product itself.
  void multiply(const Gemm& product) const {
    count == 1 ? parallel_gemm(product) : serial_gemm(product);
  }
};

template <class T>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  const Blocks blocks(w);
  const Finisher<T> finisher(epilogue, w.features);
  const Scratch<T> patches(blocks.rows * blocks.depth, worker_count(blocks.count));
  parallel_for(blocks.count, [&](Index block, int worker) {
    const Index first = block * blocks.rows;
    const Index rows = smaller(blocks.rows, blocks.pixels - first);
    T* const target = static_cast<T*>(output) + first * w.features;
    gather_patches(w, static_cast<const T*>(image), first, rows, patches.of(worker));
    blocks.multiply({w.dtype,
                     rows,
                     w.features,
                     blocks.depth,
                     {patches.of(worker), blocks.depth},
                     {weight, w.features},
                     target,
                     w.features});
    finisher.apply(target, rows * w.features, target);
  });
}

// Windows overlap, so a task takes whole samples: then no two add to the same pixel.
template <class T>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  const Blocks blocks(w);
  const Index pixels = w.y.output * w.x.output;
  const Index sample_size = w.y.image * w.x.image * w.channels;
  const Index samples = larger(blocks.rows / pixels, 1);
  const Index tasks = divide_up(w.batch, samples);
  const Finisher<T> finisher(epilogue, w.channels);
  const Scratch<T> scratch(blocks.rows * blocks.depth, worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Index begin = task * samples;
    const Index end = smaller(begin + samples, w.batch);
    T* const whole = static_cast<T*>(image);
    T* const own = whole + begin * sample_size;
    T* const patches = scratch.of(worker);
    zero_run(own, (end - begin) * sample_size);
    for (Index first = begin * pixels; first < end * pixels; first += blocks.rows) {
      const Index rows = smaller(blocks.rows, end * pixels - first);
      const T* const source = static_cast<const T*>(output) + first * w.features;
      const Gemm product{w.dtype,
                         rows,
                         blocks.depth,
                         w.features,
                         {source, w.features},
                         {weight, w.features, true},
                         patches,
                         blocks.depth};
      tasks == 1 ? parallel_gemm(product) : serial_gemm(product);
      add_patches(w, patches, first, rows, whole);
    }
    finisher.apply(own, (end - begin) * sample_size, own);
  });
}

template <class T>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  const Blocks blocks(w);
  const Index size = blocks.depth * w.features;
  const PartialSums<T> sums(size, blocks.count, /*terms_are_parallel=*/false);
  const Scratch<T> patches(blocks.rows * blocks.depth, sums.workers());
  sums.compute(static_cast<T*>(weight), [&](Index block, T* sum, bool accumulate, int worker) {
    const Index first = block * blocks.rows;
    const Index rows = smaller(blocks.rows, blocks.pixels - first);
    const T* const source = static_cast<const T*>(output) + first * w.features;
    gather_patches(w, static_cast<const T*>(image), first, rows, patches.of(worker));
    blocks.multiply({w.dtype,
                     blocks.depth,
                     w.features,
                     rows,
                     {patches.of(worker), blocks.depth, true},
                     {source, w.features},
                     sum,
                     w.features,
                     accumulate});
  });
}

template <class T>
constexpr ConvolutionMethod method{forward<T>, adjoint<T>, weight_gradient<T>};

}  // namespace

const ConvolutionMethod& im2col_method(const Window& window) {
  return window.dtype == DType::f32 ? method<float> : method<double>;
}

}  // namespace polyad::POLYAD_ISA
