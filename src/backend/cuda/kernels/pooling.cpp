// Pooling, with one thread for each element of the result. reference/pooling.cpp has the formulas.
#include <cmath>

#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/window.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// The offset of the first largest element in an output's window. A NaN counts as the largest.
template <class T>
POLYAD_KERNEL Index largest_in_window(const Window& w, In<T> image, const Pixel& output) {
  const Range rows = covered_by(w.y, output.y), columns = covered_by(w.x, output.x);
  Index largest = -1;
  T best = 0;
  for (Index y = rows.first; y < rows.last; ++y) {
    for (Index x = columns.first; x < columns.last; ++x) {
      const Index offset = image_offset(w, {output.sample, y, x, output.channel});
      const T value = image[offset];
      if (largest < 0 || value > best || std::isnan(value)) {
        largest = offset;
        best = value;
      }
    }
  }
  return largest;
}

template <class T>
struct Pool {
  Window w;
  Pooling pooling;
  In<T> image;
  Out<T> output;
  PixelGrid pixel_at{w.y.output, w.x.output, w.channels};
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = pixel_at(i);
    output[i] = pooling == Pooling::max ? image[largest_in_window(w, image, at)] : average(at);
  }

  POLYAD_KERNEL T average(const Pixel& at) const {
    const Range rows = covered_by(w.y, at.y), columns = covered_by(w.x, at.x);
    T total = 0;
    for (Index y = rows.first; y < rows.last; ++y) {
      for (Index x = columns.first; x < columns.last; ++x)
        total += image[image_offset(w, {at.sample, y, x, at.channel})];
    }
    return total / static_cast<T>(w.y.kernel * w.x.kernel);
  }
};

template <class T>
struct PoolGradient {
  Window w;
  Pooling pooling;
  In<T> image;
  In<T> output_gradient;
  Out<T> image_gradient;
  PixelGrid pixel_at = image_grid(w);
  OutputsOver for_each_output = w;
  POLYAD_KERNEL void operator()(Index i) const {
    const Pixel at = pixel_at(i);
    const bool is_max = pooling == Pooling::max;
    T total = 0;
    for_each_output(at, [&](Index y, Index x) {
      if (is_max && largest_in_window(w, image, {at.sample, y, x, at.channel}) != i) return;
      total += output_gradient[output_pixel(w, at.sample, y, x) * w.channels + at.channel];
    });
    image_gradient[i] = is_max ? total : total / static_cast<T>(w.y.kernel * w.x.kernel);
  }
};

}  // namespace

void DeviceBackend::pool(const Window& window, Pooling pooling, const void* image,
                         void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    launch(window.batch * window.y.output * window.x.output * window.channels,
           Pool<T>{window, pooling, image, output});
  });
}

void DeviceBackend::pool_gradient(const Window& window, Pooling pooling, const void* image,
                                  const void* output_gradient, void* image_gradient) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    launch(window.batch * window.y.image * window.x.image * window.channels,
           PoolGradient<T>{window, pooling, image, output_gradient, image_gradient});
  });
}

}  // namespace polyad::POLYAD_INSTANCE
