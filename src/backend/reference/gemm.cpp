// The plain matrix product.
#include "backend/backend.hpp"

namespace polyad {
namespace {

template <class T>
double element(const MatrixView& view, Index offset, Index row, Index column) {
  const T* data = static_cast<const T*>(view.data) + offset;
  return view.transposed ? data[column * view.stride + row] : data[row * view.stride + column];
}

}  // namespace

void Backend::gemm(const Gemm& product, const Batch& batch) const {
  with_real_type(product.dtype, [&]<class T>(T) {
    for (Index n = 0; n < batch.count; ++n) {
      for (Index row = 0; row < product.rows; ++row) {
        for (Index column = 0; column < product.columns; ++column) {
          T& c = static_cast<T*>(product.c)[n * batch.c_step + row * product.c_stride + column];
          double sum = product.accumulate ? c : 0;
          for (Index k = 0; k < product.depth; ++k) {
            sum += element<T>(product.a, n * batch.a_step, row, k) *
                   element<T>(product.b, n * batch.b_step, k, column);
          }
          c = static_cast<T>(sum);
        }
      }
    }
  });
}

}  // namespace polyad
