// Checking the options of a fit, and recording them.
#pragma once

#include <map>
#include <string>

#include "backend/descriptors.hpp"
#include "mixture/rows/row_partition.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// Checks all but the row weights, for a table of this size.
void check_fit_options(const FitOptions& options, Index rows, Index columns);
/// weights [rows of this process]
void check_row_weights(const Tensor& weights, const RowPartition& partition);
/// The settings that a model file records.
std::map<std::string, std::string> describe_settings(const FitOptions& options);

}  // namespace polyad::mixture
