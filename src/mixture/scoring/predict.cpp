// The part of Mixture that scores rows.
#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/rows/slabs.hpp"
#include "mixture/scoring/anomalies.hpp"
#include "mixture/scoring/scorer.hpp"
#include "mixture/state.hpp"
#include "polyad/require.hpp"

namespace polyad {

using namespace mixture;

namespace {

template <class T>
void put(std::span<T> output, Index row, std::type_identity_t<T> value) {
  if (!output.empty()) output[row] = value;
}

// Adds up one row's responsibilities by cluster, and returns the most probable component of the
// most probable cluster.
std::int32_t assign(Lines<double> responsibilities, Index row,
                    std::span<const std::int32_t> clusters, std::span<double> probabilities) {
  std::ranges::fill(probabilities, 0.0);
  for (Index j = 0; j < responsibilities.count; ++j) {
    probabilities[clusters[j]] += line(responsibilities, j)[row];
  }
  const Index cluster = std::ranges::max_element(probabilities) - probabilities.begin();
  std::int32_t best = -1;
  for (std::int32_t j = 0; j < responsibilities.count; ++j) {
    if (clusters[j] != cluster) continue;
    if (best < 0 || line(responsibilities, j)[row] > line(responsibilities, best)[row]) best = j;
  }
  return best;
}

}  // namespace

const Scorer& Mixture::State::scorer() const {
  const std::lock_guard lock(scorer_mutex);
  if (cached_scorer != nullptr) return *cached_scorer;
  if (const Index noise = std::ranges::count(family.clusters, MixtureFamily::background);
      noise > 0) {
    Gaussians model = in_units(scaling);
    model.components.resize(components() - noise);
    foreground = std::make_shared<Scorer>(std::move(model), scaling, true);
  }
  cached_scorer = std::make_shared<Scorer>(in_units(scaling), scaling, true);
  return *cached_scorer;
}

Index Mixture::State::count_rows(const Tensor& rows) const {
  require(rows.rank() == 2 && rows.shape()[1] == dimensions() && rows.dtype() != DType::i32,
          "mixture: the rows must be f32 or f64 [count, ", dimensions(), "], not ", rows.dtype(),
          " ", rows.shape());
  return rows.shape()[0];
}

template <class T>
void Mixture::State::score(const Mixture& owner, std::span<const T> rows,
                           const MixtureScores& out) const {
  const Stage stage("score rows");
  const Scorer& prepared = scorer();
  const Index size = dimensions();
  const Index count = std::ssize(rows) / size;
  const AnomalyCalibration* const calibration = owner.calibration();
  const bool flags_by_share = owner.anomaly_share() > 0 && !out.anomalies.empty();
  const bool needs_judges =
      calibration != nullptr &&
      (flags_by_share || !out.anomaly_scores.empty() || !out.tail_probabilities.empty());
  // Made later, a judge would take blocks that the pool is keeping for the next call.
  for (std::size_t i = 0; needs_judges && i < calibration->coarse.size(); ++i)
    calibration->coarse[i].state().scorer();
  const auto load_for = [&](const State& judge, Block& block, Index first, Index length) {
    block.load(rows.subspan(first * size, length * size), {}, judge.scaling, StoredTypes::f64);
  };
  const auto write = [&](const Scorer::Scores& scores, Index first, Index length) {
    // [judges, length]: the log densities that they go by, with the mixture's own last.
    Matrix judged(needs_judges ? std::ssize(calibration->centers) : 0, length);
    for (Index i = 0; i + 1 < judged.rows(); ++i) {
      const State& judge = calibration->coarse[i].state();
      Block block;
      Workspace workspace;
      load_for(judge, block, first, length);
      std::copy_n(judge.scorer().score(block, workspace).judged, length, judged.row(i).begin());
    }
    if (needs_judges) std::copy_n(scores.judged, length, judged.row(judged.rows() - 1).begin());
    PoolVector<double> scratch(clusters);
    Workspace workspace;
    Lines<double> responsibilities = scores.responsibilities;
    const bool assigns = !out.probabilities.empty() || !out.clusters.empty() ||
                         !out.components.empty() || !out.anomalies.empty();
    if (assigns && foreground != nullptr) {
      Block block;
      load_for(*this, block, first, length);
      responsibilities = foreground->density().posterior<double>(block, workspace).responsibilities;
    }
    for (Index row = 0; row < length; ++row) {
      const double score =
          needs_judges ? anomaly_score(*calibration, judged, row) : -scores.completed[row];
      const double tail = needs_judges ? tail_probability(*calibration, score) : NAN;
      put(out.log_densities, first + row, scores.log_densities[row]);
      put(out.anomaly_scores, first + row, score);
      put(out.tail_probabilities, first + row, tail);
      if (!assigns) continue;
      std::int32_t j = assign(responsibilities, row, family.clusters,
                              out.probabilities.empty()
                                  ? scratch
                                  : out.probabilities.subspan((first + row) * clusters, clusters));
      const bool is_strange = flags_by_share ? tail < owner.anomaly_share()
                                             : scores.completed[row] < owner.anomaly_threshold();
      put(out.clusters, first + row, family.clusters[j]);
      for (auto other = static_cast<std::int32_t>(responsibilities.count); other < components();
           ++other) {
        if (line(scores.responsibilities, other)[row] > line(scores.responsibilities, j)[row])
          j = other;
      }
      put(out.components, first + row, j);
      put(out.anomalies, first + row,
          is_strange || weights.values<double>()[j] < owner.anomaly_weight() ? 1 : 0);
    }
  };
  const auto load = [&](Block& block, Index first, Index length) {
    load_for(*this, block, first, length);
  };
  if (Device* const device = current_device(); device != nullptr && suits_device(count, size)) {
    return prepared.score_on(*device, count, load, write);
  }
  parallel_for((count + block_rows - 1) / block_rows, [&](Index index, int /*worker*/) {
    const Index first = index * block_rows;
    Block block;
    Workspace workspace;
    load(block, first, std::min(block_rows, count - first));
    write(prepared.score(block, workspace), first, block.rows());
  });
}

void Mixture::score_into(std::span<const double> rows, const MixtureScores& scores) const {
  const Index count = std::ssize(rows) / dimensions();
  require(count * dimensions() == std::ssize(rows), "mixture: ", rows.size(),
          " values are not whole rows of ", dimensions());
  const auto require_room = [&](auto output, Index needed, const char* name) {
    require(output.empty() || std::ssize(output) == needed, "mixture: ", count,
            " rows need room for ", needed, ' ', name, ", not ", output.size());
  };
  require_room(scores.log_densities, count, "log densities");
  require_room(scores.probabilities, count * clusters(), "probabilities");
  require_room(scores.clusters, count, "clusters");
  require_room(scores.anomalies, count, "anomalies");
  require_room(scores.components, count, "components");
  require_room(scores.anomaly_scores, count, "anomaly scores");
  require_room(scores.tail_probabilities, count, "tail probabilities");
  state().score(*this, rows, scores);
}

void Mixture::score(std::span<const double> rows, std::span<double> log_densities,
                    std::span<double> probabilities, std::span<std::int32_t> clusters,
                    std::span<std::int32_t> anomalies) const {
  score_into(rows, {log_densities, probabilities, clusters, anomalies});
}

Tensor Mixture::log_density(const Tensor& rows) const {
  Tensor result = empty({state().count_rows(rows)}, DType::f64);
  with_real_type(rows.dtype(), [&]<class T>(T) {
    state().score(*this, rows.values<T>(), {.log_densities = result.mutable_values<double>()});
  });
  return result;
}

MixturePrediction Mixture::predict(const Tensor& rows) const {
  const Index count = state().count_rows(rows);
  const auto column = [&](DType dtype) { return empty({count}, dtype); };
  MixturePrediction result{column(DType::i32), empty({count, clusters()}, DType::f64),
                           column(DType::f64), column(DType::i32),
                           column(DType::i32), column(DType::f64),
                           column(DType::f64)};
  const MixtureScores out{result.log_densities.mutable_values<double>(),
                          result.probabilities.mutable_values<double>(),
                          result.clusters.mutable_values<std::int32_t>(),
                          result.anomalies.mutable_values<std::int32_t>(),
                          result.components.mutable_values<std::int32_t>(),
                          result.anomaly_scores.mutable_values<double>(),
                          result.tail_probabilities.mutable_values<double>()};
  with_real_type(rows.dtype(), [&]<class T>(T) { state().score(*this, rows.values<T>(), out); });
  return result;
}

}  // namespace polyad
