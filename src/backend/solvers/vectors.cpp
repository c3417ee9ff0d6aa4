// Routines on vectors, for the solvers in this folder.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/row_kernels.hpp"
#include "backend/solvers/solvers.hpp"

namespace polyad {

double builtin::inner_product(std::span<const double> a, std::span<const double> b) {
  return row_kernels().dot(std::ssize(a), a.data(), b.data());
}

void builtin::add_multiple(std::span<double> sum, double factor, std::span<const double> term) {
  row_kernels().add_multiple(std::ssize(sum), sum.data(), factor, term.data());
}

int builtin::scale_to_one(std::span<double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  const int exponent = largest > 0 ? std::clamp(std::ilogb(largest), -1000, 1000) : 0;
  const double factor = std::ldexp(1.0, -exponent);
  for (double& value : values) value *= factor;
  return exponent;
}

std::vector<Index> builtin::descending_order(std::span<const double> values) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(-values[i], i); });
  return order;
}

}  // namespace polyad
