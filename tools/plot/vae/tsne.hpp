// t-SNE (van der Maaten and Hinton 2008): a map of points in the plane that keeps neighbours close.
#pragma once

#include <vector>

#include "plot/canvas.hpp"
#include "polyad/progress.hpp"
#include "polyad/random.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

/// The exact method, whose time and memory grow with the square of the number of rows.
/// rows [count, dimensions] -> [count]
std::vector<Point> tsne(const Tensor& rows, Rng rng, const ProgressCallback& progress = {});

}  // namespace polyad
