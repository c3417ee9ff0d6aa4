// Every rank repeats the cheap parts of a job, and branches on their results. If the ranks rounded
// differently they would take different branches, so that is checked before a job starts.
#pragma once

#include "polyad/ranks.hpp"

namespace polyad {

/// Throws InputError unless all ranks have the same version and kernels, and their LAPACK and maths
/// libraries give the same bits on a trial problem. Collective.
void require_same_arithmetic(const Ranks& ranks);

}  // namespace polyad
