// Plain convolution and pooling.
//
// A convolution is a sum of terms image * weight, each of which belongs to one output. The three
// passes visit the same terms, and differ only in which of the three arrays receives the sum.
#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "core/pool.hpp"

namespace polyad {
namespace {

Index image_pixels(const Window& w) { return w.batch * w.y.image * w.x.image; }
Index output_pixels(const Window& w) { return w.batch * w.y.output * w.x.output; }

// Calls visit(image pixel, tap of the kernel) for the part of a window that is inside the image.
template <class Visit>
void for_each_tap(const Window& w, Index output_pixel, const Visit& visit) {
  const Index sample = output_pixel / (w.y.output * w.x.output);
  const Index top = output_pixel / w.x.output % w.y.output * w.y.stride - w.y.padding;
  const Index left = output_pixel % w.x.output * w.x.stride - w.x.padding;
  for (Index y = std::max<Index>(top, 0); y < std::min(top + w.y.kernel, w.y.image); ++y) {
    for (Index x = std::max<Index>(left, 0); x < std::min(left + w.x.kernel, w.x.image); ++x) {
      visit((sample * w.y.image + y) * w.x.image + x, (y - top) * w.x.kernel + x - left);
    }
  }
}

// Calls visit(offset in the image, offset in the weights, offset in the output) for every term.
template <class Visit>
void for_each_term(const Window& w, const Visit& visit) {
  for (Index output = 0; output < output_pixels(w); ++output) {
    for_each_tap(w, output, [&](Index pixel, Index tap) {
      for (Index channel = 0; channel < w.channels; ++channel) {
        for (Index feature = 0; feature < w.features; ++feature) {
          visit(pixel * w.channels + channel, (tap * w.channels + channel) * w.features + feature,
                output * w.features + feature);
        }
      }
    });
  }
}

// Lets `add_terms` add to `count` sums in f64, and then rounds them into `out`.
template <class T, class AddTerms>
void sum_into(void* out, Index count, const AddTerms& add_terms) {
  PoolVector<double> sums(count);
  add_terms(sums.data());
  std::ranges::transform(sums, static_cast<T*>(out),
                         [](double sum) { return static_cast<T>(sum); });
}

template <class T>
double read(const void* array, Index offset) {
  return static_cast<const T*>(array)[offset];
}

// The offset of the first largest element in a window. A NaN counts as the largest.
template <class T>
Index largest_in_window(const Window& w, const void* image, Index output_pixel, Index channel) {
  Index best = -1;
  for_each_tap(w, output_pixel, [&](Index pixel, Index /*tap*/) {
    const Index offset = pixel * w.channels + channel;
    const double value = read<T>(image, offset);
    if (best < 0 || value > read<T>(image, best) || std::isnan(value)) best = offset;
  });
  return best;
}

// Calls visit(offset in the image, offset in the output, share) for what each output is made of.
template <class T, class Visit>
void for_each_share(const Window& w, Pooling pooling, const void* image, const Visit& visit) {
  const double equal_share = 1 / static_cast<double>(w.y.kernel * w.x.kernel);
  for (Index output = 0; output < output_pixels(w); ++output) {
    for (Index channel = 0; channel < w.channels; ++channel) {
      const Index target = output * w.channels + channel;
      if (pooling == Pooling::max) {
        visit(largest_in_window<T>(w, image, output, channel), target, 1.0);
        continue;
      }
      for_each_tap(w, output, [&](Index pixel, Index /*tap*/) {
        visit(pixel * w.channels + channel, target, equal_share);
      });
    }
  }
}

}  // namespace

void Backend::convolve(const Window& window, const void* image, const void* weight,
                       const Epilogue& epilogue, void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    sum_into<T>(output, output_pixels(window) * window.features, [&](double* sums) {
      for_each_term(window, [&](Index i, Index w, Index o) {
        sums[o] += read<T>(image, i) * read<T>(weight, w);
      });
    });
  });
  apply_epilogue({window.dtype, output_pixels(window), window.features}, epilogue, output);
}

void Backend::convolve_adjoint(const Window& window, const void* output, const void* weight,
                               const Epilogue& epilogue, void* image) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    sum_into<T>(image, image_pixels(window) * window.channels, [&](double* sums) {
      for_each_term(window, [&](Index i, Index w, Index o) {
        sums[i] += read<T>(output, o) * read<T>(weight, w);
      });
    });
  });
  apply_epilogue({window.dtype, image_pixels(window), window.channels}, epilogue, image);
}

void Backend::convolve_weight_gradient(const Window& window, const void* image, const void* output,
                                       void* weight) const {
  const Index count = window.y.kernel * window.x.kernel * window.channels * window.features;
  with_real_type(window.dtype, [&]<class T>(T) {
    sum_into<T>(weight, count, [&](double* sums) {
      for_each_term(window, [&](Index i, Index w, Index o) {
        sums[w] += read<T>(image, i) * read<T>(output, o);
      });
    });
  });
}

void Backend::pool(const Window& window, Pooling pooling, const void* image, void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    sum_into<T>(output, output_pixels(window) * window.channels, [&](double* sums) {
      for_each_share<T>(window, pooling, image, [&](Index i, Index o, double share) {
        sums[o] += share * read<T>(image, i);
      });
    });
  });
}

void Backend::pool_gradient(const Window& window, Pooling pooling, const void* image,
                            const void* output_gradient, void* image_gradient) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    sum_into<T>(image_gradient, image_pixels(window) * window.channels, [&](double* sums) {
      for_each_share<T>(window, pooling, image, [&](Index i, Index o, double share) {
        sums[i] += share * read<T>(output_gradient, o);
      });
    });
  });
}

}  // namespace polyad
