// Pooling. A vector holds neighbouring channels of one pixel. reference/pooling.cpp has the
// formulas.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// The part of one window that lies inside the image.
struct Patch {
  Index start;
  Index rows;
  Index columns;
  Index row_step;
  Index column_step;

  // Calls visit(offset in the image, number of the pixel within the patch).
  template <class Visit>
  POLYAD_INLINE void for_each_pixel(const Visit& visit) const {
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x)
        visit(start + y * row_step + x * column_step, y * columns + x);
    }
  }
};

// Calls visit(patch, offset in the output, access) for each vector of some lines of the output,
// which are counted through the whole batch.
template <class T, class Visit>
POLYAD_INLINE void for_each_patch(const Window w, Index first, Index lines, const Visit& visit) {
  Index output = first * w.x.output * w.channels;
  for (Index line = first; line < first + lines; ++line) {
    const Index sample = line / w.y.output, y = line % w.y.output;
    const Index top = larger(y * w.y.stride - w.y.padding, 0);
    const Index bottom = smaller(y * w.y.stride - w.y.padding + w.y.kernel, w.y.image);
    for (Index x = 0; x < w.x.output; ++x, output += w.channels) {
      const Index left = larger(x * w.x.stride - w.x.padding, 0);
      const Index right = smaller(x * w.x.stride - w.x.padding + w.x.kernel, w.x.image);
      const Index start = ((sample * w.y.image + top) * w.x.image + left) * w.channels;
      for_each_vector<T>(w.channels, [&](Index c, auto access) {
        visit(Patch{start + c, bottom - top, right - left, w.x.image * w.channels, w.channels},
              output + c, access);
      });
    }
  }
}

// For each channel, the largest value in a window, and the number of its pixel there.
template <class T>
struct Largest {
  Vector<T> value;
  Bits<T> pixel;
};

template <class T, class Access>
POLYAD_INLINE Largest<T> find_largest(const T* image, const Patch& patch, Access access) {
  Largest<T> best{broadcast(-Format<T>::infinity), {}};
  patch.for_each_pixel([&](Index offset, Index pixel) {
    const Vector<T> value = access.load(image + offset);
    const auto wins = (value > best.value) | is_nan(value);
    best = {wins ? value : best.value,
            wins ? broadcast(static_cast<IntegerFor<T>>(pixel)) : best.pixel};
  });
  return best;
}

template <class T>
void pool_lines(const Window& window, Pooling pooling, Index first, Index lines, const T* image,
                T* output) {
  const T weight = 1 / static_cast<T>(window.y.kernel * window.x.kernel);
  for_each_patch<T>(window, first, lines, [&](const Patch& patch, Index target, auto access) {
    if (pooling == Pooling::max)
      return access.store(output + target, find_largest(image, patch, access).value);
    Vector<T> total{};
    patch.for_each_pixel(
        [&](Index offset, Index /*pixel*/) { total += access.load(image + offset); });
    access.store(output + target, total * weight);
  });
}

template <class T>
void pool_gradient_of_sample(const Window& window, Pooling pooling, Index sample, const T* image,
                             const T* output_gradient, T* image_gradient) {
  const Index size = window.y.image * window.x.image * window.channels;
  const T weight = 1 / static_cast<T>(window.y.kernel * window.x.kernel);
  zero_run(image_gradient + sample * size, size);
  for_each_patch<T>(
      window, sample * window.y.output, window.y.output,
      [&](const Patch& patch, Index source, auto access) {
        const Vector<T> gradient = access.load(output_gradient + source);
        const bool is_max = pooling == Pooling::max;
        const Bits<T> winner = is_max ? find_largest(image, patch, access).pixel : Bits<T>{};
        patch.for_each_pixel([&](Index offset, Index pixel) {
          const Vector<T> part = !is_max                                       ? gradient * weight
                                 : winner == static_cast<IntegerFor<T>>(pixel) ? gradient
                                                                               : Vector<T>{};
          access.store(image_gradient + offset, access.load(image_gradient + offset) + part);
        });
      });
}

}  // namespace

void CpuBackend::pool(const Window& window, Pooling pooling, const void* image,
                      void* output) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    const Index line_size = window.y.kernel * window.x.image * window.channels;
    for_each_piece(window.batch * window.y.output, line_size, [&](Index first, Index lines) {
      pool_lines(window, pooling, first, lines, static_cast<const T*>(image),
                 static_cast<T*>(output));
    });
  });
}

void CpuBackend::pool_gradient(const Window& window, Pooling pooling, const void* image,
                               const void* output_gradient, void* image_gradient) const {
  with_real_type(window.dtype, [&]<class T>(T) {
    parallel_for(window.batch, [&](Index sample, int /*worker*/) {
      pool_gradient_of_sample(window, pooling, sample, static_cast<const T*>(image),
                              static_cast<const T*>(output_gradient),
                              static_cast<T*>(image_gradient));
    });
  });
}

}  // namespace polyad::POLYAD_ISA
