// The loop that CP and Tucker share: sweeps over the factors, with momentum.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "decompose/matrix.hpp"
#include "polyad/progress.hpp"

namespace polyad::decompose {

using Factors = std::vector<Matrix>;

/// Improves each factor in turn, and returns the error that is left.
using Sweep = std::function<double(Factors&)>;

struct Estimate {
  Factors factors;
  double error = HUGE_VAL;
  int iterations = 0;
  bool converged = false;
};

/// The same sweep, which also reports how often it has run. The callback must outlive it.
Sweep reporting(Sweep sweep, const char* stage, const ProgressCallback& progress);

/// Checks the options that say when to stop.
void require_stopping(const char* op, int iterations, double tolerance);

/// The tolerance that was given, or else one in proportion to the multiplications in a sweep.
double chosen_tolerance(double given, double sweep_cost, bool has_missing);

/// Goes on until the estimate has converged, or has had this many iterations in all.
void iterate(Estimate& estimate, const Sweep& sweep, int iterations, double tolerance);

}  // namespace polyad::decompose
