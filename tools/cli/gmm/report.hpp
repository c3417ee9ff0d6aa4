// What the program says about a mixture.
#pragma once

#include "cli/command.hpp"
#include "polyad/mixture.hpp"

namespace polyad::cli {

/// The mixture's names for its columns, or "column_1" and so on if it has none.
std::vector<std::string> column_names(const Mixture& mixture);
void print_components(const Mixture& mixture, Console& console);
Json mixture_json(const Mixture& mixture);

void print_fit(const MixtureFit& fit, Console& console);
Json fit_json(const MixtureFit& fit);

}  // namespace polyad::cli
