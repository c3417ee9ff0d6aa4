#include "vae/completion/design.hpp"

#include "backend/linalg.hpp"

namespace polyad {
namespace {

// The columns in which this combination's row has a 1.
std::vector<std::int64_t> columns_of(const CombinationTable& table, std::int64_t combination) {
  std::vector<std::int64_t> columns(table.modes());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    columns[mode] = table.first_value(mode) + table.value(combination, mode);
  }
  return columns;
}

}  // namespace

AdditiveDesign::AdditiveDesign(const CombinationTable& table,
                               const std::vector<std::int64_t>& counts)
    : table_(table) {
  const std::int64_t size = table.value_count();
  std::vector<double> gram(size * size);  // X'X
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] == 0) continue;
    const std::vector<std::int64_t> columns = columns_of(table_, combination);
    for (const std::int64_t row : columns) {
      for (const std::int64_t column : columns) ++gram[row * size + column];
    }
  }

  const Eigensystem eigen = symmetric_eigen(gram, size);
  pseudo_inverse_.resize(gram.size());
  null_projector_.resize(gram.size());
  for (std::int64_t index = 0; index < size; ++index) {
    const bool null = eigen.values[index] < 1e-8;
    const double weight = null ? 1 : 1 / eigen.values[index];
    double* const sum = (null ? null_projector_ : pseudo_inverse_).data();
    const double* const vector = &eigen.vectors[index * size];
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t column = 0; column < size; ++column) {
        sum[row * size + column] += weight * vector[row] * vector[column];
      }
    }
  }
}

double AdditiveDesign::quadratic_form(const std::vector<double>& matrix,
                                      std::int64_t combination) const {
  const std::vector<std::int64_t> columns = columns_of(table_, combination);
  double total = 0;
  for (const std::int64_t row : columns) {
    for (const std::int64_t column : columns) total += matrix[row * table_.value_count() + column];
  }
  return total;
}

bool AdditiveDesign::determines(std::int64_t combination) const {
  return quadratic_form(null_projector_, combination) < 1e-6;
}

double AdditiveDesign::leverage(std::int64_t combination) const {
  return quadratic_form(pseudo_inverse_, combination);
}

}  // namespace polyad
