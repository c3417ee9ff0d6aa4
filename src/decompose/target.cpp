#include "decompose/target.hpp"

#include <algorithm>
#include <cmath>

#include "ops/support.hpp"

namespace polyad::decompose {

Target::Target(const char* op, const Tensor& x) {
  require_real(op, {x});
  require(x.rank() >= 2 && x.size() > 0, op, ": needs at least two axes, none of them empty, not ",
          x.shape());
  values_ = empty(x.shape(), DType::f64);
  values_.assign(x);
  double largest = std::max(max(values_).item(), -min(values_).item());
  const std::span<double> cells = values_.mutable_values<double>();
  if (std::isnan(largest)) {
    largest = 0;
    for (Index i = 0; i < std::ssize(cells); ++i) {
      if (std::isnan(cells[i])) {
        missing_.push_back(i);
        cells[i] = 0;
      }
      largest = std::max(largest, std::abs(cells[i]));
    }
  }
  require(missing_.size() < cells.size(), op, ": every cell is missing");
  require(std::isfinite(largest), op, ": a cell is infinite. A missing one must be NaN");
  if (largest == 0) return;

  // In two steps, as the squares of the original values could leave the range of f64.
  const auto divide_by = [&](double divisor) {
    backend().map(DType::f64, {Unary::divide_by, divisor}, x.size(), cells.data(), cells.data());
    scale_ *= divisor;
  };
  divide_by(largest);
  divide_by(std::sqrt(dot(cells, cells)));
  squared_norm_ = known_squared_norm_ = dot(cells, cells);
  if (!has_missing()) return;
  const auto known = static_cast<double>(cells.size() - missing_.size());
  impute(full(x.shape(), sum(values_).item() / known, DType::f64));
}

void Target::impute(const Tensor& model) {
  const std::span<const double> guesses = model.values<double>();
  const std::span<double> cells = values_.mutable_values<double>();
  double squares = 0;
  for (const Index i : missing_) {
    cells[i] = guesses[i];
    squares += guesses[i] * guesses[i];
  }
  squared_norm_ = known_squared_norm_ + squares;
}

double Target::error_of(Tensor model) const {
  const std::span<double> differences = model.mutable_values<double>();
  add_scaled(differences, -1, values_.values<double>());
  for (const Index i : missing_) differences[i] = 0;
  return std::sqrt(dot(differences, differences));
}

}  // namespace polyad::decompose
