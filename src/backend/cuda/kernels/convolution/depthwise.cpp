// Depthwise convolution, with one thread for each element of the result.
#include "backend/backend.hpp"
#include "backend/cuda/kernels/convolution/method.hpp"
#include "backend/cuda/kernels/reduction.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// The offset of the weight that links a pixel of the image to an output.
POLYAD_KERNEL Index weight_offset(const Window& w, const Pixel& image, Index y, Index x) {
  return ((image.y - start_of(w.y, y)) * w.x.kernel + image.x - start_of(w.x, x)) * w.channels +
         image.channel;
}

template <class T>
struct Forward {
  Window w;
  In<T> image;
  In<T> weight;
  Out<T> output;
  PixelGrid pixel_at{w.y.output, w.x.output, w.channels};
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = pixel_at(i);
    const Range rows = covered_by(w.y, at.y), columns = covered_by(w.x, at.x);
    T total = 0;
    for (Index y = rows.first; y < rows.last; ++y) {
      for (Index x = columns.first; x < columns.last; ++x) {
        const Pixel under{at.sample, y, x, at.channel};
        total += image[image_offset(w, under)] * weight[weight_offset(w, under, at.y, at.x)];
      }
    }
    output[i] = total;
  }
};

template <class T>
struct Adjoint {
  Window w;
  In<T> output;
  In<T> weight;
  Out<T> image;
  PixelGrid pixel_at = image_grid(w);
  OutputsOver for_each_output = w;
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = pixel_at(i);
    T total = 0;
    for_each_output(at, [&](Index y, Index x) {
      total += output[output_pixel(w, at.sample, y, x) * w.channels + at.channel] *
               weight[weight_offset(w, at, y, x)];
    });
    image[i] = total;
  }
};

// What one output pixel adds to the gradient of one tap and channel.
template <class T>
struct WeightTerm {
  Window w;
  In<T> image;
  In<T> output;
  Divisor height = w.y.output, width = w.x.output, taps_across = w.x.kernel;
  POLYAD_KERNEL Values<T> operator()(Index tap, Index pixel, Index channel) const {
    const auto [sample, row, column] = place_in(height, width, pixel);
    const auto [i, j] = taps_across.divide(tap);
    const Index y = start_of(w.y, row) + i, x = start_of(w.x, column) + j;
    if (y < 0 || y >= w.y.image || x < 0 || x >= w.x.image) return {};
    return {image[image_offset(w, {sample, y, x, channel})] * output[pixel * w.channels + channel]};
  }
};

template <class T>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  const Index pixels = w.batch * w.y.output * w.x.output;
  launch(pixels * w.channels, Forward<T>{w, image, weight, output});
  device().backend().apply_epilogue({w.dtype, pixels, w.channels}, epilogue, output);
}

template <class T>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  const Index pixels = w.batch * w.y.image * w.x.image;
  launch(pixels * w.channels, Adjoint<T>{w, output, weight, image});
  device().backend().apply_epilogue({w.dtype, pixels, w.channels}, epilogue, image);
}

template <class T>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  reduce_terms<T>(Reducer::sum,
                  {w.y.kernel * w.x.kernel, w.batch * w.y.output * w.x.output, w.channels},
                  WeightTerm<T>{w, image, output}, StoreResult<T>{weight});
}

template <class T>
constexpr ConvolutionMethod method{forward<T>, adjoint<T>, weight_gradient<T>};

}  // namespace

const ConvolutionMethod& depthwise_method(const Window& window) {
  return window.dtype == DType::f32 ? method<float> : method<double>;
}

}  // namespace polyad::POLYAD_INSTANCE
