// How a calibration turns its judges' log densities into an anomaly score and a tail probability.
#pragma once

#include "decompose/matrix.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

/// log_densities [judges, rows] -> the score of one row
double anomaly_score(const AnomalyCalibration& calibration, const Matrix& log_densities, Index row);
double tail_probability(const AnomalyCalibration& calibration, double score);

}  // namespace polyad::mixture
