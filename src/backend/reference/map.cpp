// Plain maps and reductions.
#include <cmath>

#include "backend/backend.hpp"
#include "backend/reference/formulas.hpp"

namespace polyad {
namespace {

double evaluate(Unary::Kind kind, double first, double second, double x) {
  switch (kind) {
    case Unary::affine: return first * x + second;
    case Unary::divide_by: return x / first;
    case Unary::divide_into: return first / x;
    case Unary::power: return std::pow(x, first);
    case Unary::rectify: return formulas::rectify(x, first);
    case Unary::clamp: return formulas::minimum(formulas::maximum(x, first), second);
    case Unary::within: return x >= first && x <= second ? 1 : 0;
    case Unary::exp: return std::exp(x);
    case Unary::log: return std::log(x);
    case Unary::sqrt: return std::sqrt(x);
    case Unary::abs: return std::abs(x);
    case Unary::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Unary::sin: return std::sin(x);
    case Unary::cos: return std::cos(x);
    case Unary::tanh: return std::tanh(x);
    case Unary::sigmoid: return formulas::sigmoid(x);
    case Unary::softplus: return formulas::softplus(x);
  }
  __builtin_unreachable();
}

double evaluate(Binary function, double a, double b) {
  switch (function) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::divide: return a / b;
    case Binary::maximum: return formulas::maximum(a, b);
    case Binary::minimum: return formulas::minimum(a, b);
    case Binary::equal: return a == b ? 1 : 0;
    case Binary::gate: return b != 0 ? a : 0;
  }
  __builtin_unreachable();
}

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
      static_cast<T*>(out)[i] = static_cast<T>(evaluate(function.kind, first, second, x));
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
        *result++ = static_cast<T>(evaluate(function, left, right));
      }
    }
  });
}

void Backend::reduce(DType dtype, Reducer reducer, const Axis& axis, const void* in,
                     void* out) const {
  const Binary combine = reducer == Reducer::sum   ? Binary::add
                         : reducer == Reducer::max ? Binary::maximum
                                                   : Binary::minimum;
  const double start = reducer == Reducer::sum ? 0 : reducer == Reducer::max ? -HUGE_VAL : HUGE_VAL;
  with_real_type(dtype, [&]<class T>(T) {
    for_each_fibre(axis, [&](Index position, Index offset) {
      double result = start;
      for (Index i = 0; i < axis.length; ++i) {
        result = evaluate(combine, result, static_cast<const T*>(in)[offset + i * axis.inner]);
      }
      static_cast<T*>(out)[position] = static_cast<T>(result);
    });
  });
}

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
