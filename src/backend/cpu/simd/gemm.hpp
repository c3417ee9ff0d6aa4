// Matrix products of any size and layout.
#pragma once

#include "backend/descriptors.hpp"

namespace polyad::POLYAD_ISA {

/// Cut into tiles for all threads. The result does not depend on their number.
void parallel_gemm(const Gemm& product, const Batch& batch = {});

/// For one of a parallel_for's tasks. A lone task leaves the threads free for the product itself.
void multiply_in_task(Index tasks, const Gemm& product);

}  // namespace polyad::POLYAD_ISA
