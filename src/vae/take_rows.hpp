// Picking rows of a tensor by a list of their numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "polyad/ops.hpp"

namespace polyad {

/// matrix [count, columns] -> [rows.size(), columns]
template <class Rows>
Tensor take_rows(const Tensor& matrix, const Rows& rows) {
  const std::vector<std::int32_t> indices(rows.begin(), rows.end());
  return gather(matrix, tensor({std::ssize(indices)}, std::span(indices)));
}

}  // namespace polyad
