// Choosing at random which combinations an experiment leaves out of training.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/images.hpp"
#include "polyad/random.hpp"

namespace polyad {

/// `count` combinations, each as "a=x,b=y". For as long as that is possible, the remaining ones
/// still determine them. Beyond that, every value is at least seen in some combination.
std::vector<std::string> random_hold_out(const std::vector<Attribute>& attributes,
                                         std::int64_t count, Rng& rng);

}  // namespace polyad
