// The moment objective's recurrence, for one vector of rows at a time.
#include "backend/cpu/simd/math.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// An Order that is known at compile time is unrolled. If it is 0, the job's order is used.
template <int Order, class T>
POLYAD_INLINE void recur(const Recurrence<T> job) {
  const int order = Order > 0 ? Order : job.order;
  const Index width = job.a.width;
  for (Index j = 0; j < job.a.count; ++j) {
    T* const a_line = job.a.data + j * width;
    T* const b_line = job.b != nullptr ? job.b + j * width : nullptr;
    const T b_shift = job.b_shifts[j];
    Vector<T> sums[2] = {};
    for (Index row = 0; row < width; row += lanes<T>) {
      const Vector<T> a = load(a_line + row) + job.a_shift;
      const Vector<T> b = (b_line != nullptr ? load(b_line + row) : Vector<T>{}) + b_shift;
      Vector<T> older{};
      Vector<T> old = load(job.weights + row);
      Vector<T> current = a * old;
      _Pragma("GCC unroll 3") for (int k = 1; k < order; ++k) {
        older = old;
        old = current;
        current = a * old + static_cast<T>(k) * b * older;
      }
      store(a_line + row, old);
      if (b_line != nullptr) store(b_line + row, older);
      sums[0] += current;
      sums[1] += older;
    }
    job.sums[2 * j] += lane_sum(sums[0]);
    job.sums[2 * j + 1] += lane_sum(sums[1]);
  }
}

// a, b [components, width], weights [width] -> a, b (in place), sums [components, 2]
template <class T>
void recurrence(const Recurrence<T>& job) {
  switch (job.order) {
    case 3: return recur<3>(job);
    case 4: return recur<4>(job);
    default: return recur<0>(job);
  }
}

template <class T>
constexpr MomentKernels<T> kernels{recurrence<T>};

}  // namespace

const MomentKernels<float>& moment_kernels_for(float /*type*/) { return kernels<float>; }
const MomentKernels<double>& moment_kernels_for(double /*type*/) { return kernels<double>; }

}  // namespace polyad::POLYAD_ISA
