#include "mixture/rows/checks.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "backend/same_arithmetic.hpp"
#include "mixture/fit_options.hpp"
#include "mixture/matrix.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {

void require_same_task(const FitOptions& options, const Table& table) {
  const Ranks& ranks = options.ranks;
  if (ranks.size() == 1) return;
  require_same_arithmetic(ranks);
  require_same(ranks, "the list of columns", list_names(table.names(), table.names().size()));
  std::map<std::string, std::string> settings = describe_settings(options);
  settings["components"] = join_text(options.components);
  settings["most_components"] = join_text(options.most_components);
  settings["search_rows"] = join_text(options.search_rows);
  std::string& types = settings["covariances"] = "{";
  for (const Covariance type : options.covariances) types += join_text(' ', type);
  types += " }";
  const MomentStartOptions& moments = options.moments;
  Packet rest;
  rest.put(moments.augmentation, moments.iterations, moments.batch);
  if (moments.known_covariance.defined()) rest.put(moments.known_covariance.to_vector());
  if (const Mixture& start = options.start; start.defined()) {
    rest.put(start.weights().to_vector(), start.means().to_vector(),
             start.covariances().to_vector());
  }
  for (const auto& [name, text] : settings) require_same(ranks, "the option " + name, text);
  require_same(ranks, "the checksum of the start and the moments' options",
               join_text(digest(rest.bytes())));
}

void check_row_weights(const Tensor& weights, const Partition& partition) {
  const Index rows = partition.count();
  require(weights.shape() == Shape{rows}, "the row weights ", weights.shape(),
          " must be one number for each of the ", rows, " rows");
  const Values values = weights.to_vector();
  const auto is_valid = [](double weight) { return std::isfinite(weight) && weight >= 0; };
  const auto wrong = std::ranges::find_if_not(values, is_valid);
  if (wrong != values.end()) {
    reject("the weight of row ", partition.first() + (wrong - values.begin()) + 1, " is ",
           std::isnan(*wrong) ? "missing" : format_number(*wrong), "; weights must be at least 0");
  }
  const Values own_largest{values.empty() ? 0 : std::ranges::max(values)};
  const double largest = std::ranges::max(concatenated(partition.ranks(), own_largest));
  require(largest > 0, "the row weights are all 0");
  require(largest > 1e-20 && largest < 1e20, "the largest row weight is ", largest,
          "; a weight counts copies of a row, so rescale them");
}

}  // namespace polyad::mixture
