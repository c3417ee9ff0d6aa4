#include "vae/rehearsal/rehearsal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "vae/analogy/palette.hpp"
#include "vae/completion/design.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_hidden = 48, seen_for_each_hidden = 8;
constexpr std::int64_t most_rare_pictures = 3;
constexpr std::int64_t pictures_to_draw = 256;
// These bound the analogies' time, and the memory of their pictures and of the stand-ins.
constexpr std::int64_t most_analogies = 2048;
constexpr std::int64_t most_analogy_bytes = 1 << 27, most_stand_in_bytes = 1 << 27;

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// The logarithms of (the decoder's error / analogy's error) scatter by about 1. So this is their
// mean in standard errors: above 1 it shows a gain, and below -1 a loss.
double evidence(const std::vector<double>& gains) {
  return gains.empty() ? 0 : mean_of(gains) * std::sqrt(static_cast<double>(gains.size()));
}

// Whether the edit leaves next to nothing of its examples' change. It has a dozen terms or so for
// hundreds of pixels, so it cannot do that by chance. The means of few pictures are noisy, and then
// it may leave more.
bool is_exact(const Edit& edit, const PixelStatistics& source) {
  return edit.error < std::clamp(3 * source.sampling_error(), edit.change / 20, edit.change / 10);
}

// What the edit leaves of a change is added to every picture at the same places. That gets the mean
// right, which is all that a rehearsal sees. But if the pictures differ from each other by more
// than the change, as faces do, it gets none of them right.
bool reaches_each_picture(const Edit& edit, const PixelStatistics& source) {
  return edit.error < edit.change / 4 || source.variance() < edit.change;
}

StatisticsTable without(StatisticsTable seen, std::span<const std::int64_t> combinations) {
  for (const std::int64_t combination : combinations) seen[combination] = nullptr;
  return seen;
}

// What the hidden combinations say about analogy.
struct Verdict {
  Calibration calibration;
  // For each attribute, whether the rehearsal showed a gain. If it showed nothing either way, the
  // attribute has a calibration, but only its exact edits are used.
  std::vector<bool> proven;
  double error_per_doubt = 1;
};

// The errors of the hidden combinations' forecasts, each as the logarithm of a ratio.
struct Outcome {
  std::vector<double> gains;      // The decoder's error to the forecast's.
  std::vector<double> per_doubt;  // The forecast's error to its doubt.
};

Verdict rehearse_analogies(const CombinationTable& table, const StatisticsTable& seen,
                           const Rehearsal& rehearsal) {
  const std::size_t modes = table.modes();
  const StatisticsTable visible = without(seen, rehearsal.hidden);
  const auto analogies = find_analogies(table, visible, rehearsal.hidden, Calibration(modes, 1));
  const auto outcome_of = [&](const Calibration& calibration) {
    Outcome outcome;
    for (std::size_t index = 0; index < analogies.size(); ++index) {
      const auto forecast = blend(analogies[index], calibration, visible);
      if (!forecast) continue;
      const double error = squared_error(forecast->expected, *seen[rehearsal.hidden[index]]);
      outcome.gains.push_back(std::log(rehearsal.errors[index] / error));
      outcome.per_doubt.push_back(std::log(error / forecast->doubt));
    }
    return outcome;
  };

  // 1. Try each attribute's analogies on their own.
  Calibration helpful(modes, 1), harmless(modes, 1);
  std::vector<bool> tested(modes);
  for (std::size_t mode = 0; mode < modes; ++mode) {
    Calibration alone(modes);
    alone[mode] = 1;
    const auto [gains, per_doubt] = outcome_of(alone);
    if (gains.empty()) continue;
    tested[mode] = true;
    helpful[mode] = harmless[mode] = std::exp(mean_of(per_doubt));
    if (evidence(gains) <= 1) helpful[mode].reset();
    if (evidence(gains) < -1) harmless[mode].reset();
  }

  // 2. Analogies that only equal the decoder may still beat it together, as their errors differ.
  const Outcome of_helpful = outcome_of(helpful), of_harmless = outcome_of(harmless);
  const bool together = evidence(of_harmless.gains) > std::max(1.0, evidence(of_helpful.gains));
  const std::vector<double>& per_doubt = (together ? of_harmless : of_helpful).per_doubt;
  Verdict verdict{harmless, std::vector<bool>(modes),
                  per_doubt.empty() ? 1 : std::exp(mean_of(per_doubt))};
  for (std::size_t mode = 0; mode < modes; ++mode) {
    verdict.proven[mode] = tested[mode] && (together ? harmless : helpful)[mode].has_value();
    if (!verdict.proven[mode] && harmless[mode]) verdict.calibration[mode] = 1;
  }
  return verdict;
}

// How many combinations can have analogies. Each takes an f32 picture for each attribute, and three
// for its forecast. There must not be more of them than real pictures, as each gets a stand-in.
std::int64_t most_targets(const TrainingSet& set) {
  const auto modes = static_cast<std::int64_t>(set.table.modes());
  const std::int64_t bytes = 4 * (modes + 3) * picture_shape(set.images).size();
  return std::min(
      {set.size(), most_analogies / modes, std::max<std::int64_t>(4, most_analogy_bytes / bytes)});
}

// The lacking combinations that the others determine, or else those that they do not.
std::vector<std::int64_t> lacking_if(const TrainingSet& set, bool determined) {
  const std::vector<std::int64_t> counts = set.counts();
  const AdditiveDesign design(set.table, counts);
  std::vector<std::int64_t> chosen = lacking_combinations(counts);
  std::erase_if(chosen, [&](std::int64_t each) { return design.determines(each) != determined; });
  return chosen;
}

}  // namespace

std::vector<std::int64_t> lacking_combinations(const std::vector<std::int64_t>& counts) {
  const std::int64_t most = std::min(most_rare_pictures, typical_count(counts) / 4);
  std::vector<std::int64_t> lacking;
  for (std::int64_t combination = 0; combination < std::ssize(counts); ++combination) {
    if (counts[combination] <= most) lacking.push_back(combination);
  }
  return lacking;
}

std::vector<std::int64_t> analogy_targets(const TrainingSet& set) {
  return evenly_spaced(lacking_if(set, true), most_targets(set));
}

std::vector<std::int64_t> choose_hidden(const TrainingSet& set, const StatisticsTable& seen,
                                        std::uint64_t seed) {
  const std::vector<std::int64_t> candidates = known_combinations(seen);
  const std::int64_t wanted = std::clamp<std::int64_t>(
      std::ssize(candidates) / seen_for_each_hidden, 1, std::min(most_hidden, most_targets(set)));
  const std::vector<std::int64_t> all_counts = set.counts();
  std::vector<std::int64_t> counts(all_counts.size()), hidden;
  for (const std::int64_t combination : candidates) counts[combination] = all_counts[combination];

  std::int64_t spare_pictures = set.size() / 3;
  AdditiveDesign design(set.table, counts);
  Rng rng = random_stream(seed, Stream::rehearsal);
  for (const std::int64_t index : rng.permutation(std::ssize(candidates))) {
    const std::int64_t combination = candidates[index];
    if (counts[combination] > spare_pictures || !design.leave_out(combination)) continue;
    spare_pictures -= counts[combination];
    hidden.push_back(combination);
    if (std::ssize(hidden) == wanted) break;
  }
  std::ranges::sort(hidden);
  return hidden;
}

double drawing_error(const Vae& model, std::int64_t combination, const PixelStatistics& wanted) {
  Rng rng = random_stream(model.options().seed, Stream::rehearsal, 1 + combination);
  const std::int64_t count = std::min(pictures_to_draw, 4 * wanted.count);
  const Combination values = model.state().network->table().values(combination);
  return squared_error(pixel_statistics(model.sample(values, count, rng)), wanted);
}

std::vector<Redrawn> plan_analogies(const TrainingSet& set, const StatisticsTable& seen,
                                    const Rehearsal& rehearsal) {
  const Verdict verdict = rehearse_analogies(set.table, seen, rehearsal);
  const std::vector<std::int64_t> targets = analogy_targets(set);
  auto analogies = find_analogies(set.table, seen, targets, verdict.calibration);
  std::vector<Redrawn> plan;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    std::erase_if(analogies[index], [&](const Analogy& analogy) {
      const auto is_usable = verdict.proven[analogy.mode] ? reaches_each_picture : is_exact;
      return !is_usable(analogy.edit, *seen[analogy.source]);
    });
    if (auto forecast = blend(analogies[index], verdict.calibration, seen)) {
      const double expected_error = verdict.error_per_doubt * forecast->doubt;
      plan.push_back({targets[index], std::move(*forecast), expected_error});
    }
  }

  // No rehearsal can test a guess at an undetermined combination, so its error is unknown.
  const std::vector<std::int64_t> undetermined =
      evenly_spaced(lacking_if(set, false), most_targets(set) - std::ssize(targets));
  const auto recolourings = find_recolourings(set, seen, undetermined);
  for (std::size_t index = 0; index < undetermined.size(); ++index) {
    const std::optional<Analogy>& analogy = recolourings[index];
    if (!analogy) continue;
    plan.push_back({undetermined[index],
                    blend({&*analogy, 1}, Calibration(set.table.modes(), 1), seen).value(),
                    std::numeric_limits<double>::infinity()});
  }
  return plan;
}

TrainingSet with_stand_ins(TrainingSet set, std::span<const Redrawn> plan) {
  if (plan.empty()) return set;
  const Shape picture = picture_shape(set.images);
  // Real pictures must keep at least half of the training, or the seen combinations would suffer.
  const std::int64_t room = std::min(set.size(), most_stand_in_bytes / picture.size());
  const std::int64_t each =
      std::clamp<std::int64_t>(room / std::ssize(plan), 1, typical_count(set.counts()));
  const auto rows_of = set.rows_by_combination();
  std::vector<std::uint8_t> pixels;
  std::vector<std::int64_t> combinations;
  for (const Redrawn& redrawn : plan) {
    const ImageSet sources = set.pictures(evenly_spaced(rows_of.at(redrawn.forecast.source), each));
    redrawn.forecast.make_stand_ins(sources, pixels);
    combinations.insert(combinations.end(), sources.count(), redrawn.combination);
  }
  std::int64_t row = set.parallel.add_common_pictures(
      set.images, {batch_of(std::ssize(combinations), picture), std::move(pixels)});
  for (const std::int64_t combination : combinations) set.add(row++, combination);
  return set;
}

}  // namespace polyad
