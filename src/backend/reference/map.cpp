// Plain maps and reductions.
#include <cmath>

#include "backend/backend.hpp"
#include "backend/formulas.hpp"

namespace polyad {
namespace {

// Calls visit(position in the result, offset of the first element) for each fibre along the axis.
template <class Visit>
void for_each_fibre(const Axis& axis, const Visit& visit) {
  for (Index outer = 0; outer < axis.outer; ++outer) {
    for (Index inner = 0; inner < axis.inner; ++inner) {
      visit(outer * axis.inner + inner, outer * axis.length * axis.inner + inner);
    }
  }
}

}  // namespace

void Backend::map(DType dtype, const Unary& function, Index count, const void* in,
                  void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    // The constants are rounded as the elements are, so that comparisons with them can be equal.
    const auto first = static_cast<T>(function.first);
    const auto second = static_cast<T>(function.second);
    for (Index i = 0; i < count; ++i) {
      const T x = static_cast<const T*>(in)[i];
      static_cast<T*>(out)[i] = static_cast<T>(formulas::evaluate(function.kind, first, second, x));
    }
  });
}

void Backend::map_gradient(DType dtype, const Unary& function, Index count, const void* kept,
                           const void* gradient, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    const auto first = static_cast<T>(function.first);
    const auto second = static_cast<T>(function.second);
    for (Index i = 0; i < count; ++i) {
      static_cast<T*>(out)[i] = static_cast<T>(formulas::chain(function.kind, first, second,
                                                               static_cast<const T*>(kept)[i],
                                                               static_cast<const T*>(gradient)[i]));
    }
  });
}

void Backend::map(DType dtype, Binary function, const Walk& walk, const void* a, const void* b,
                  void* out) const {
  const Walk::Loop loop = walk.run();
  const Index runs = walk.run_count();
  with_real_type(dtype, [&]<class T>(T) {
    T* result = static_cast<T*>(out);
    for (Index run = 0; run < runs; ++run) {
      const Walk::Offsets start = walk.start_of_run(run);
      for (Index i = 0; i < loop.extent; ++i) {
        const T left = static_cast<const T*>(a)[start.first + i * loop.first_step];
        const T right = static_cast<const T*>(b)[start.second + i * loop.second_step];
        *result++ = static_cast<T>(formulas::evaluate(function, left, right));
      }
    }
  });
}

// in [outer, length, inner] -> out [outer, inner]
void Backend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                     void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    for_each_fibre(axis, [&](Index position, Index offset) {
      double result = formulas::neutral(reducer);
      for (Index i = 0; i < axis.length; ++i) {
        result =
            formulas::combine(reducer, result, static_cast<const T*>(in)[offset + i * axis.inner]);
      }
      static_cast<T*>(out)[position] = static_cast<T>(result);
    });
  });
}

// in [outer, length, inner] -> out [outer, inner]
void Backend::argmax(DType dtype, const Axis& axis, const void* in, std::int32_t* out) const {
  with_any_type(dtype, [&]<class T>(T) {
    for_each_fibre(axis, [&](Index position, Index offset) {
      const T* fibre = static_cast<const T*>(in) + offset;
      Index best = 0;
      // A NaN counts as the largest, as it does for max.
      for (Index i = 1; i < axis.length && !std::isnan(fibre[best * axis.inner]); ++i) {
        if (!(fibre[i * axis.inner] <= fibre[best * axis.inner])) best = i;
      }
      out[position] = static_cast<std::int32_t>(best);
    });
  });
}

}  // namespace polyad
