// Products of lines, with their sums held in registers.
#include "backend/cpu/simd/mixture/tiles.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// factors [components, columns], x [columns, width] -> out [components, width]
template <class T>
void combine(const T* factors, Lines<const T> x, Lines<T> out) {
  constexpr Index batch = 128;
  for (Index top = 0; top < x.count; top += batch) {
    multiply(Product<T>{out.count, x.width, smaller(batch, x.count - top), factors + top, x.count,
                        1, x.data + top * x.width, x.width, out.data, out.width, top > 0});
  }
}

// left [components, width], right [columns, width] -> sums [components, columns]
template <class T>
void correlate(Lines<const T> left, Lines<const T> right, double* sums) {
  const Index width = left.width;
  for_each_group<3>(right.count, [&](Index c, auto rights) {
    for_each_group<4>(left.count, [&](Index j, auto lefts) {
      correlate_tile<lefts.value, rights.value>(left.data + j * width, right.data + c * width,
                                                width, sums + j * right.count + c, right.count);
    });
  });
}

// weights [width], x [columns, width] -> out [columns, width]
template <class T>
void weigh(const T* weights, Lines<const T> x, T* out) {
  for (Index start = 0; start < x.count * x.width; start += x.width) {
    for (Index row = 0; row < x.width; row += lanes<T>) {
      store(out + start + row, load(weights + row) * load(x.data + start + row));
    }
  }
}

template <class T>
constexpr ProductKernels<T> kernels{combine<T>, correlate<T>, square_lines<T>, weigh<T>};

}  // namespace

const ProductKernels<float>& product_kernels_for(float /*type*/) { return kernels<float>; }
const ProductKernels<double>& product_kernels_for(double /*type*/) { return kernels<double>; }

}  // namespace polyad::POLYAD_ISA
