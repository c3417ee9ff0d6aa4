// Checking the options of a fit, and recording them.
#pragma once

#include "polyad/mixture.hpp"
#include "ranks/collective.hpp"

namespace polyad::mixture {

void check_fit_options(const FitOptions& options, const Table& table, const Partition& shares);
std::map<std::string, std::string> describe_settings(const FitOptions& options);

}  // namespace polyad::mixture
