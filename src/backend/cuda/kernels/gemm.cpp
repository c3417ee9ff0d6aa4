// Matrix products, which cuBLAS does.
#include "backend/cuda/kernels/device_backend.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class T>
struct ClearMatrices {
  Index rows;
  Index columns;
  Index stride;
  Index step;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [matrix, row, column] = place_in(rows, columns, i);
    out[matrix * step + row * stride + column] = 0;
  }
};

}  // namespace

// Read by columns, a row-major matrix is its own transpose. So cuBLAS is asked for c' = b' a'.
void DeviceBackend::gemm(const Gemm& product, const Batch& batch) const {
  const Index count = batch.count * product.rows * product.columns;
  if (count == 0 || (product.depth == 0 && product.accumulate)) return;
  if (product.depth == 0) {
    return with_real_type(product.dtype, [&]<class T>(T) {
      launch(count, ClearMatrices<T>{product.rows, product.columns, product.c_stride, batch.c_step,
                                     product.c});
    });
  }
  device().gemm({.dtype = product.dtype,
                 .m = product.columns,
                 .n = product.rows,
                 .k = product.depth,
                 .a = {product.b.data, product.b.stride, batch.b_step, product.b.transposed},
                 .b = {product.a.data, product.a.stride, batch.a_step, product.a.transposed},
                 .c = product.c,
                 .c_leading = product.c_stride,
                 .c_step = batch.c_step,
                 .count = batch.count,
                 .accumulate = product.accumulate});
}

}  // namespace polyad::POLYAD_INSTANCE
