// Indexing, for the mixtures' plain kernels.
#pragma once

#include "backend/mixture_kernels.hpp"

namespace polyad {

template <class T>
T& at(const Lines<T>& lines, Index line, Index row) {
  return lines.data[line * lines.width + row];
}

}  // namespace polyad
