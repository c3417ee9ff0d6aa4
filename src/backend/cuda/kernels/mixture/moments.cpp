// The moment objective's recurrence on a device.
#include "backend/cuda/kernels/mixture/kernels.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// a, b [components, width], weights [width] -> a, b (in place), sums [components, 2]
template <class T>
void recurrence(const Recurrence<T>& job) {
  const LineView<T> a = job.a;
  const LineView<T> b({job.b, a.count, a.width});
  const Scratch<T> scratch(2 * a.count * a.width);
  const LineView<T> terms({scratch.data(), 2 * a.count, a.width});
  const DeviceArray<const T> b_shifts = job.b_shifts;
  const DeviceArray<const T> weights = job.weights;
  const T a_shift = job.a_shift;
  const int order = job.order;
  for_each_entry(a.count, a.width, [=] POLYAD_KERNEL(Index j, Index row) {
    const T mean = T(a(j, row)) + a_shift;
    const T variance = (b.values.is_null() ? T{0} : T(b(j, row))) + b_shifts[j];
    T older = 0;
    T old = weights[row];
    T current = mean * old;
    for (int k = 1; k < order; ++k) {
      older = old;
      old = current;
      current = mean * old + static_cast<T>(k) * variance * older;
    }
    a(j, row) = old;
    if (!b.values.is_null()) b(j, row) = older;
    terms(2 * j, row) = current;
    terms(2 * j + 1, row) = older;
  });
  add_along<T>({terms.count, a.width, 1}, scratch.data(), {job.sums, terms.count});
}

}  // namespace

template <class T>
MomentKernels<T> device_moment_kernels() {
  return {recurrence<T>};
}

template MomentKernels<float> device_moment_kernels();
template MomentKernels<double> device_moment_kernels();

}  // namespace polyad::POLYAD_INSTANCE
