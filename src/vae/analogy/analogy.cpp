#include "vae/analogy/analogy.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/threads/parallel.hpp"
#include "vae/analogy/local_regression.hpp"

namespace polyad {
namespace {

// These bound the time for one analogy, however large the table is.
constexpr std::size_t most_sources = 6, most_examples = 24;
constexpr std::size_t most_candidates = 256, examples_to_rank_sources = 12;
constexpr double shared_value_factor = 4;
constexpr double lacking_source_factor = 0.3;  // On an example's weight, for each source it lacks.

struct Example {
  std::int64_t combination = 0;
  double weight = 1;
};

// Keeps the `count` examples with the most weight, in that order.
void keep_heaviest(std::vector<Example>& examples, std::size_t count) {
  std::ranges::stable_sort(examples, std::greater(), &Example::weight);
  examples.resize(std::min(count, examples.size()));
}

class AnalogyAlong {
 public:
  AnalogyAlong(const CombinationTable& table, const StatisticsTable& seen, std::int64_t target,
               std::size_t mode)
      : table_(table), seen_(seen), target_(target), mode_(mode) {}

  std::optional<Analogy> solve() {
    // 1. Choose the sources that look most like their results, and the examples most like this one.
    list_examples();
    choose_sources();
    if (values_.empty()) return std::nullopt;
    weigh_examples();

    // 2. For each source, fit the edit that takes it to the target's value.
    fit_edits();

    // 3. Learn from the examples how to make the result out of the edited sources.
    std::vector<Picture> own;
    for (const Source& source : sources_) own.push_back(source.edit(*mean(target_, source.value)));
    LocalRegression regression(own[0], std::ssize(own));
    for (const auto& [combination, weight] : examples_) {
      regression.add_example(edited_sources(combination, own), seen_[combination]->mean, weight);
    }
    auto [picture, training_error] = regression.predict(own);

    // The regression's error is too low where the examples are few, because it fits them too well.
    // The edit's is too high, because it leaves out the regression. The misfit is their geometric
    // mean.
    const Source& best = sources_[0];
    return Analogy{
        mode_, std::move(picture),
        std::sqrt((training_error + least_squared_error) * (best.edit.error + least_squared_error)),
        table_.with_value(target_, mode_, best.value), best.edit};
  }

 private:
  struct Source {
    std::int32_t value;
    Edit edit;
  };

  // The mean picture of the combination with its value changed to this one, or null.
  const Picture* mean(std::int64_t combination, std::int32_t value) const {
    const auto& entry = seen_[table_.with_value(combination, mode_, value)];
    return entry ? &entry->mean : nullptr;
  }

  // The first `count` examples that have this source.
  std::vector<PicturePair> pairs_from(std::int32_t value, std::size_t count) const {
    std::vector<PicturePair> pairs;
    for (const auto& [combination, weight] : examples_) {
      const Picture* const before = mean(combination, value);
      if (before != nullptr && pairs.size() < count) {
        pairs.push_back({before, &seen_[combination]->mean, weight});
      }
    }
    return pairs;
  }

  void list_examples() {
    for (std::int64_t other = 0; other < table_.size(); ++other) {
      if (!seen_[other] || table_.value(other, mode_) != table_.value(target_, mode_)) continue;
      examples_.push_back({other, kinship(table_, other, target_)});
    }
    keep_heaviest(examples_, most_candidates);
  }

  void choose_sources() {
    std::vector<std::pair<double, std::int32_t>> by_change;
    for (std::int32_t value = 0; value < table_.extents()[mode_]; ++value) {
      if (mean(target_, value) == nullptr) continue;
      const std::vector<PicturePair> pairs = pairs_from(value, examples_to_rank_sources);
      double change = 0;
      for (const PicturePair& pair : pairs) {
        change += mean_squared_difference(*pair.before, *pair.after);
      }
      if (!pairs.empty()) by_change.emplace_back(change / static_cast<double>(pairs.size()), value);
    }
    std::ranges::sort(by_change);
    by_change.resize(std::min(by_change.size(), most_sources));
    for (const auto& [change, value] : by_change) values_.push_back(value);
  }

  // An example counts for more if its sources look like the target's.
  void weigh_examples() {
    std::vector<double> distances;
    std::erase_if(examples_, [&](const Example& example) {
      return std::ranges::none_of(
          values_, [&](std::int32_t value) { return mean(example.combination, value) != nullptr; });
    });
    for (Example& example : examples_) {
      double total = 0, present = 0;
      for (const std::int32_t value : values_) {
        if (const Picture* const source = mean(example.combination, value)) {
          total += mean_squared_difference(*source, *mean(target_, value));
          ++present;
        } else {
          example.weight *= lacking_source_factor;
        }
      }
      distances.push_back(total / present + least_squared_error);
    }
    const double usual = std::accumulate(distances.begin(), distances.end(), 0.0) /
                         static_cast<double>(distances.size());
    for (std::size_t index = 0; index < distances.size(); ++index) {
      examples_[index].weight /= std::pow(distances[index] / usual + 0.05, 2);
    }
    keep_heaviest(examples_, most_examples);
    double total = 0;
    for (const Example& example : examples_) total += example.weight;
    for (Example& example : examples_) example.weight /= total;
  }

  // The best edit comes first. One that enlarges counts as worse than its error says, because mean
  // pictures have too little detail to show the blur.
  void fit_edits() {
    for (const std::int32_t value : values_) {
      const std::vector<PicturePair> pairs = pairs_from(value, most_examples);
      if (!pairs.empty()) sources_.push_back({value, fit_edit(pairs)});
    }
    std::ranges::stable_sort(sources_, {}, [](const Source& source) {
      return source.edit.error * std::pow(std::max(1.0, source.edit.warp.magnification()), 4);
    });
  }

  // The example's sources after their edits. One that it lacks is taken to differ from the
  // target's, in `own`, as the others do on average.
  std::vector<Picture> edited_sources(std::int64_t example, const std::vector<Picture>& own) const {
    std::vector<Picture> edited(own.size());
    Picture difference = own[0].blank();
    double present = 0;
    for (std::size_t index = 0; index < own.size(); ++index) {
      const Picture* const source = mean(example, sources_[index].value);
      if (source == nullptr) continue;
      edited[index] = sources_[index].edit(*source);
      difference.add(edited[index], 1);
      difference.add(own[index], -1);
      ++present;
    }
    for (std::size_t index = 0; index < own.size(); ++index) {
      if (edited[index].size() > 0) continue;
      edited[index] = own[index];
      edited[index].add(difference, 1 / present);
    }
    return edited;
  }

  const CombinationTable& table_;
  const StatisticsTable& seen_;
  std::int64_t target_;
  std::size_t mode_;
  std::vector<Example> examples_;
  std::vector<std::int32_t> values_;  // Those of the sources, before they have their edits.
  std::vector<Source> sources_;
};

}  // namespace

double kinship(const CombinationTable& table, std::int64_t first, std::int64_t second) {
  double weight = 1;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    if (table.value(first, mode) == table.value(second, mode)) weight *= shared_value_factor;
  }
  return weight;
}

std::vector<std::vector<Analogy>> find_analogies(const CombinationTable& table,
                                                 const StatisticsTable& seen,
                                                 std::span<const std::int64_t> targets,
                                                 const Calibration& calibration) {
  std::vector<std::vector<Analogy>> analogies(targets.size());
  parallel_for(std::ssize(targets), [&](std::int64_t index, int /*worker*/) {
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      if (!calibration[mode]) continue;
      if (auto found = AnalogyAlong(table, seen, targets[index], mode).solve()) {
        analogies[index].push_back(std::move(*found));
      }
    }
  });
  return analogies;
}

}  // namespace polyad
