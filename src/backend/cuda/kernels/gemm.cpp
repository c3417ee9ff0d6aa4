// Matrix products, which cuBLAS does unless they are tiny.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/merged.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class T>
struct ClearMatrices {
  Divisor rows;
  Divisor columns;
  Index stride;
  Index step;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [matrix, row, column] = place_in(rows, columns, i);
    out[matrix * step + row * stride + column] = 0;
  }
};

bool is_tiny(const Gemm& g, const Batch& batch) {
  return g.dtype == DType::f32 && batch.count == 1 && !g.accumulate && g.c_stride == g.columns &&
         g.depth <= longest_merged_loop && g.rows * g.columns * g.depth <= 2 * most_merged_terms;
}

PlainProduct<float> plain_product(const Gemm& g) {
  const auto row_step = [](const MatrixView& view) { return view.transposed ? 1 : view.stride; };
  const auto column_step = [](const MatrixView& view) { return view.transposed ? view.stride : 1; };
  return {g.columns,     g.depth,          g.a.data, row_step(g.a), column_step(g.a), g.b.data,
          row_step(g.b), column_step(g.b), g.c};
}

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
  if (is_tiny(product, batch)) return launch_or_merge(count, plain_product(product));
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
