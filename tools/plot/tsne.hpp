// t-SNE (van der Maaten and Hinton 2008): a map of points in the plane that keeps neighbours close.
#pragma once

#include <cstdint>
#include <vector>

#include "plot/canvas.hpp"
#include "polyad/progress.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

/// The exact method, whose time and memory grow with the square of the number of rows.
std::vector<Point> tsne(const Tensor& rows, std::uint64_t seed,
                        const ProgressCallback& progress = {});

}  // namespace polyad
