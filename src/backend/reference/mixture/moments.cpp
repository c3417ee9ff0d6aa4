// The moment objective's recurrence as a plain loop. mixture/moments/data_term.cpp derives it.
#include "backend/cpu/dispatch.hpp"
#include "backend/mixture_kernels.hpp"
#include "backend/reference/mixture/at.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const MomentKernels<float>& moment_kernels_for(float));
POLYAD_DECLARE_PER_ISA(const MomentKernels<double>& moment_kernels_for(double));

namespace {

// a, b [components, width], weights [width] -> a, b (in place), sums [components, 2]
template <class T>
void recurrence(const Recurrence<T>& job) {
  for (Index j = 0; j < job.a.count; ++j) {
    for (Index row = 0; row < job.a.width; ++row) {
      const Index entry = j * job.a.width + row;
      const T a = at(job.a, j, row) + job.a_shift;
      const T b = (job.b != nullptr ? job.b[entry] : 0) + job.b_shifts[j];
      T older = 0;
      T old = 0;
      T current = job.weights[row];
      for (int k = 1; k <= job.order; ++k) {
        older = old;
        old = current;
        current = a * old + static_cast<T>(k - 1) * b * older;
      }
      at(job.a, j, row) = old;
      if (job.b != nullptr) job.b[entry] = older;
      job.sums[2 * j] += current;
      job.sums[2 * j + 1] += older;
    }
  }
}

}  // namespace

template <class T>
const MomentKernels<T>& moment_kernels() {
  static constexpr MomentKernels<T> plain{recurrence<T>};
  return POLYAD_FOR_ACTIVE_ISA(moment_kernels_for(T{}), plain);
}

template const MomentKernels<float>& moment_kernels();
template const MomentKernels<double>& moment_kernels();

}  // namespace polyad
