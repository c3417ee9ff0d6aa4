// Checking the options of a fit, and recording them.
#pragma once

#include <map>
#include <string>

#include "backend/descriptors.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

class RowPartition;

/// Throws InputError unless the options suit a table with these rows and columns.
void check_fit_options(const FitOptions& options, const RowPartition& partition, Index columns);
/// False if the options ask for a plain Gaussian mixture.
bool chooses_family(const FitOptions& options);
/// True for a fit that chooses its family, and for one from a start that is taken as it is.
bool leaves_out_wild_cells(const FitOptions& options);
/// The settings that a model file records.
std::map<std::string, std::string> describe_settings(const FitOptions& options);

}  // namespace polyad::mixture
