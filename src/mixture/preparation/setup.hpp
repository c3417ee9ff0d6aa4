// What a fit settles before its search begins.
#pragma once

#include <vector>

#include "mixture/preparation/survey.hpp"
#include "mixture/preparation/weights.hpp"
#include "mixture/search/selection.hpp"

namespace polyad::mixture {

/// The table in standard units, a sample of it, and the limits and choices that suit it.
struct FitSetup {
  /// `whole` is the survey of the table as it is. The transforms and the source's fences may be
  /// empty. The options, and what the source points to, must outlive this.
  FitSetup(const FitOptions& fit_options, const Source& table, const Survey& whole,
           const std::vector<ColumnTransform>& transforms);
  FitSetup(const FitSetup&) = delete;
  FitSetup& operator=(const FitSetup&) = delete;

  Problem problem() const { return {sample, limits}; }
  /// False if the sample is the whole table, with its own weights.
  bool is_sampled() const {
    return sample.count() < survey.rows || std::isfinite(evidence.most_weight);
  }
  /// How many rows the table's weights stand for.
  double row_count() const;
  /// What must be added to a BIC on the sample to compare it with one under other transforms.
  double bic_offset() const;

  const FitOptions& options;
  Source source;
  Survey survey;
  Index distinct_rows = 0;  ///< Counted only as far as it matters.
  Evidence evidence;
  Choices choices;
  Rows sample;
  Limits limits;
  double sample_log_jacobian = 0;  ///< As the survey's, for the sample.
};

/// The first pass over the table as it is.
Survey survey_for(const FitOptions& options, Source source,
                  const std::vector<ColumnTransform>& transforms = {});

}  // namespace polyad::mixture
