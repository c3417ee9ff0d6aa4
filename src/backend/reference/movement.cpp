// Plain kernels that fill, convert and move elements.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "backend/backend.hpp"
#include "backend/formulas.hpp"

namespace polyad {
namespace {

// Calls visit(offset in the indexed array, offset in the picked array) for each run of `inner`.
template <class Visit>
void for_each_pick(const Axis& axis, const std::int32_t* indices, Index count, const Visit& visit) {
  for (Index outer = 0; outer < axis.outer; ++outer) {
    for (Index pick = 0; pick < count; ++pick) {
      visit((outer * axis.length + indices[pick]) * axis.inner,
            (outer * count + pick) * axis.inner);
    }
  }
}

}  // namespace

void Backend::fill(DType dtype, Index count, double value, void* out) const {
  with_any_type(dtype,
                [&]<class T>(T) { std::fill_n(static_cast<T*>(out), count, saturate<T>(value)); });
}

void Backend::convert(DType from, DType to, Index count, const void* in, void* out) const {
  with_any_type(from, [&]<class From>(From) {
    with_any_type(to, [&]<class To>(To) {
      const From* source = static_cast<const From*>(in);
      if constexpr (std::is_same_v<From, To>) {
        if (in != out) std::copy_n(source, count, static_cast<To*>(out));
      } else {
        std::transform(source, source + count, static_cast<To*>(out),
                       [](From value) { return saturate<To>(value); });
      }
    });
  });
}

void Backend::unpack_levels(Index count, const void* in, float* out) const {
  const auto* const levels = static_cast<const std::uint8_t*>(in);
  std::transform(levels, levels + count, out, intensity_of);
}

void Backend::copy(DType dtype, const Walk& walk, const void* in, void* out) const {
  const Walk::Loop loop = walk.run();
  const Index runs = walk.run_count();
  with_any_type(dtype, [&]<class T>(T) {
    for (Index run = 0; run < runs; ++run) {
      const Walk::Offsets start = walk.start_of_run(run);
      const T* source = static_cast<const T*>(in) + start.first;
      T* target = static_cast<T*>(out) + start.second;
      if (loop.first_step == 1 && loop.second_step == 1) {
        std::copy_n(source, loop.extent, target);
        continue;
      }
      for (Index i = 0; i < loop.extent; ++i)
        target[i * loop.second_step] = source[i * loop.first_step];
    }
  });
}

void Backend::add_into(DType dtype, const Walk& walk, const void* in, void* out) const {
  const Walk::Loop loop = walk.run();
  with_real_type(dtype, [&]<class T>(T) {
    for (Index run = 0; run < walk.run_count(); ++run) {
      const Walk::Offsets start = walk.start_of_run(run);
      for (Index i = 0; i < loop.extent; ++i)
        static_cast<T*>(out)[start.second + i * loop.second_step] +=
            static_cast<const T*>(in)[start.first + i * loop.first_step];
    }
  });
}

void Backend::gather(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                     const void* in, void* out) const {
  with_any_type(dtype, [&]<class T>(T) {
    for_each_pick(axis, indices, count, [&](Index indexed, Index picked) {
      std::copy_n(static_cast<const T*>(in) + indexed, axis.inner, static_cast<T*>(out) + picked);
    });
  });
}

void Backend::scatter_add(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                          const void* in, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    for_each_pick(axis, indices, count, [&](Index indexed, Index picked) {
      for (Index i = 0; i < axis.inner; ++i) {
        static_cast<T*>(out)[indexed + i] += static_cast<const T*>(in)[picked + i];
      }
    });
  });
}

void Backend::one_hot(DType dtype, const std::int32_t* indices, Index count, Index classes,
                      void* out) const {
  fill(dtype, count * classes, 0, out);
  with_any_type(dtype, [&]<class T>(T) {
    for (Index row = 0; row < count; ++row) static_cast<T*>(out)[row * classes + indices[row]] = 1;
  });
}

void Backend::random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                          void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    // Rounding to f32 must not turn a uniform draw into 1.
    const T below_one = std::nextafter(T{1}, T{0});
    std::generate_n(static_cast<T*>(out), count, [&] {
      return distribution == Distribution::normal
                 ? static_cast<T>(rng.normal())
                 : std::min(static_cast<T>(rng.uniform()), below_one);
    });
  });
}

}  // namespace polyad
