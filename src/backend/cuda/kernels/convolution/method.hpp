// The methods of convolution on a device. They are two of the CPU's, with cuBLAS for the products.
#pragma once

#include "backend/convolution_method.hpp"
#include "backend/cuda/kernels/window.hpp"

namespace polyad::POLYAD_INSTANCE {

const ConvolutionMethod& im2col_method(const Window& window);
const ConvolutionMethod& depthwise_method(const Window& window);

/// How many samples to work on at a time, if each needs this much scratch.
inline Index samples_per_block(const Window& w, Index bytes_each) {
  const Index fitting = std::max<Index>(device().scratch_limit / std::max<Index>(bytes_each, 1), 1);
  return std::max<Index>(divide_up(w.batch, std::max<Index>(divide_up(w.batch, fitting), 1)), 1);
}

/// A weight's gradient is small, and sums over very many rows. Cut into this many equal runs, which
/// are multiplied side by side, it keeps more of a GPU busy.
inline Index runs_for(Index rows, Index results) {
  constexpr Index enough_results = 1 << 20, least_run = 256;
  Index runs = 1;
  while (rows % (2 * runs) == 0 && rows / runs >= 2 * least_run && runs * results < enough_results)
    runs *= 2;
  return runs;
}

}  // namespace polyad::POLYAD_INSTANCE
