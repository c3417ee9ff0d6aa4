// What `polyad gmm fit` prints.
#pragma once

#include "command.hpp"
#include "polyad/mixture.hpp"

namespace polyad::cli {

void print_fit(const MixtureFit& fit, Console& console);
Json fit_json(const MixtureFit& fit);

}  // namespace polyad::cli
