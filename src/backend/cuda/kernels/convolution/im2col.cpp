// Convolution by im2col, as on the CPU: cpu/simd/convolution/im2col.cpp has the formulas.
//
// Windows overlap, so threads that each added one patch to the image would race. Instead, each
// thread owns one element of the image, and collects its terms from all the patches that cover it.
#include <numeric>

#include "backend/backend.hpp"
#include "backend/cuda/kernels/convolution/method.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// im2col: image [samples, height, width, channels] -> patches [output pixels, taps * channels].
// Each row of a window is contiguous in both arrays. A thread copies the same element of every row,
// so that neighbouring threads touch neighbouring memory.
template <class T>
struct ToPatches {
  Window w;
  In<T> image;
  Out<T> patches;
  PixelGrid pixel_at{w.y.output, w.x.output, w.x.kernel* w.channels};
  POLYAD_KERNEL void operator()(Index i) const {
    const Index run = w.x.kernel * w.channels, line = w.x.image * w.channels;
    const Pixel at = pixel_at(i);
    const Index across = start_of(w.x, at.x) * w.channels + at.channel;
    const Index target = (i - at.channel) * w.y.kernel + at.channel;
    for (Index tap = 0; tap < w.y.kernel; ++tap) {
      const Index y = start_of(w.y, at.y) + tap;
      const bool inside = y >= 0 && y < w.y.image && across >= 0 && across < line;
      patches[target + tap * run] = inside ? image[(at.sample * w.y.image + y) * line + across] : 0;
    }
  }
};

// col2im, and then the epilogue: patches [output pixels, taps * channels] -> image.
template <class T>
struct FromPatches {
  Window w;
  In<T> patches;
  In<T> bias;
  T negative_slope;
  Out<T> image;
  PixelGrid pixel_at = image_grid(w);
  OutputsOver for_each_output = w;
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = pixel_at(i);
    T total = 0;
    for_each_output(at, [&](Index y, Index x) {
      const Index row = output_pixel(w, at.sample, y, x) * w.y.kernel + at.y - start_of(w.y, y);
      total += patches[(row * w.x.kernel + at.x - start_of(w.x, x)) * w.channels + at.channel];
    });
    if (!bias.is_null()) total += bias[at.channel];
    image[i] = Formulas<T>::rectify(total, negative_slope);
  }
};

// The sizes of one sample's arrays.
struct Sizes {
  explicit Sizes(const Window& w)
      : pixels(w.y.output * w.x.output),
        patch(w.y.kernel * w.x.kernel * w.channels),
        image(w.y.image * w.x.image * w.channels),
        output(pixels * w.features) {}
  Index pixels, patch, image, output;
};

// Cuts the batch into blocks whose patches fit the scratch limit. For each, it calls
// visit(first sample, number of samples, room for their patches).
template <class T, class Visit>
void for_each_block(const Window& w, const Visit& visit) {
  const Sizes sizes(w);
  const Index each = sizes.pixels * sizes.patch;
  const Index block = samples_per_block(w, each * sizeof(T));
  const Scratch<T> patches(block * each);
  for (Index first = 0; first < w.batch; first += block)
    visit(first, std::min(block, w.batch - first), patches.data());
}

// The same, with the patches filled in.
template <class T, class Visit>
void for_each_block_of_patches(const Window& w, const void* image, const Visit& visit) {
  if (is_own_patches(w)) return visit(0, w.batch, static_cast<const T*>(image));
  const Sizes sizes(w);
  for_each_block<T>(w, [&](Index first, Index samples, T* patches) {
    launch(samples * sizes.pixels * w.x.kernel * w.channels,
           ToPatches<T>{w, In<T>(image) + first * sizes.image, patches});
    visit(first, samples, patches);
  });
}

template <class T>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  const Sizes sizes(w);
  for_each_block_of_patches<T>(w, image, [&](Index first, Index samples, const T* patches) {
    device_backend().gemm({w.dtype, samples * sizes.pixels, w.features, sizes.patch,
                           MatrixView{patches, sizes.patch}, MatrixView{weight, w.features},
                           static_cast<T*>(output) + first * sizes.output, w.features});
  });
  device_backend().apply_epilogue({w.dtype, w.batch * sizes.pixels, w.features}, epilogue, output);
}

template <class T>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  const Sizes sizes(w);
  const auto find_patches = [&](Index first, Index samples, void* patches) {
    device_backend().gemm(
        {w.dtype, samples * sizes.pixels, sizes.patch, w.features,
         MatrixView{static_cast<const T*>(output) + first * sizes.output, w.features},
         MatrixView{weight, w.features, true}, patches, sizes.patch});
  };
  if (is_own_patches(w)) {
    find_patches(0, w.batch, image);
    const Index pixels = w.batch * w.y.image * w.x.image;
    return device_backend().apply_epilogue({w.dtype, pixels, w.channels}, epilogue, image);
  }
  for_each_block<T>(w, [&](Index first, Index samples, T* patches) {
    find_patches(first, samples, patches);
    launch(samples * sizes.image,
           FromPatches<T>{w, patches, epilogue.bias, static_cast<T>(epilogue.negative_slope),
                          Out<T>(image) + first * sizes.image});
  });
}

// Every block adds to the sums of the same runs.
template <class T>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  const Sizes sizes(w);
  const Index size = sizes.patch * w.features;
  const Index block = samples_per_block(w, sizes.pixels * sizes.patch * sizeof(T));
  const Index runs = runs_for(std::gcd(block, w.batch) * sizes.pixels, size);
  const Scratch<T> sums(runs > 1 ? runs * size : 0);
  for_each_block_of_patches<T>(w, image, [&](Index first, Index samples, const T* patches) {
    const Index run = samples * sizes.pixels / runs;
    device_backend().gemm(
        {w.dtype, sizes.patch, w.features, run, MatrixView{patches, sizes.patch, true},
         MatrixView{static_cast<const T*>(output) + first * sizes.output, w.features},
         runs > 1 ? sums.data() : weight, w.features, first > 0},
        {runs, run * sizes.patch, run * w.features, size});
  });
  if (runs > 1)
    device_backend().reduce(w.dtype, Reducer::sum, {1, runs, size}, sums.data(), weight);
}

}  // namespace

const ConvolutionMethod& im2col_method(const Window& window) {
  static constexpr ConvolutionMethod f32{forward<float>, adjoint<float>, weight_gradient<float>};
  static constexpr ConvolutionMethod f64{forward<double>, adjoint<double>, weight_gradient<double>};
  return window.dtype == DType::f32 ? f32 : f64;
}

}  // namespace polyad::POLYAD_INSTANCE
