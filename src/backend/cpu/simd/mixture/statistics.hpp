// Two of EmKernels, for f32 and f64.
#pragma once

#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {

template <class T>
void diagonal_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                         const void* upcoming);
template <class T>
void scatter(const Scatter<T>& job);

}  // namespace polyad::POLYAD_ISA
