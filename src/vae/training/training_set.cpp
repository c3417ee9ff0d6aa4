#include "vae/training/training_set.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/hash.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/model/frame.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

std::vector<bool> held_out_combinations(const CombinationTable& table,
                                        const std::vector<std::string>& hold_out) {
  std::vector<bool> held_out(table.size());
  for (const std::string& text : hold_out) {
    require(!trim(text).empty(), "--hold-out is empty; it takes a combination such as ",
            table.describe(table.values(0)));
    const Combination pattern = table.parse(text, "the label set");
    for (std::int64_t combination = 0; combination < table.size(); ++combination) {
      if (table.matches(combination, pattern)) held_out[combination] = true;
    }
  }
  return held_out;
}

}  // namespace

std::vector<std::int64_t> evenly_spaced(std::span<const std::int64_t> items, std::int64_t count) {
  std::vector<std::int64_t> chosen(std::min(count, std::ssize(items)));
  for (std::int64_t index = 0; index < std::ssize(chosen); ++index) {
    chosen[index] = items[index * std::ssize(items) / std::ssize(chosen)];
  }
  return chosen;
}

std::int64_t typical_count(std::vector<std::int64_t> counts) {
  std::ranges::sort(counts);
  std::int64_t to_pass = std::accumulate(counts.begin(), counts.end(), std::int64_t{0}) / 2;
  for (const std::int64_t count : counts) {
    to_pass -= count;
    if (to_pass < 0) return count;
  }
  return 0;
}

std::vector<std::int64_t> TrainingSet::counts() const {
  std::vector<std::int64_t> result(table.size());
  for (const std::int64_t combination : combinations) ++result[combination];
  return result;
}

std::string TrainingSet::fingerprint() const {
  Hash hash;
  hash.add(parallel.picture_count(images));
  for (const std::int64_t extent : picture_shape(images)) hash.add(extent);
  for (const Attribute& attribute : table.attributes()) {
    hash.add(attribute.name + list_names(attribute.values, attribute.values.size()));
  }
  for (const std::int64_t row : rows) hash.add(row);
  for (const std::int64_t combination : combinations) hash.add(combination);
  const std::vector<std::int64_t> sample = spaced_rows(2048);
  for (std::size_t first = 0; first < sample.size(); first += 16) {
    const ImageSet some = pictures(
        std::span(sample).subspan(first, std::min<std::size_t>(16, sample.size() - first)));
    for (const std::uint8_t level : some.pixels()) hash.add(level);
  }
  return std::to_string(hash.value());
}

TrainingSet TrainingSet::joined(const TrainingSet& other) const {
  TrainingSet both = *this;
  for (std::size_t index = 0; index < other.rows.size(); ++index) {
    both.add(other.rows[index], other.combinations[index]);
  }
  return both;
}

TrainingSet TrainingSet::without(std::span<const std::int64_t> unwanted) const {
  TrainingSet kept = cleared();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (!std::ranges::binary_search(unwanted, combinations[index]))
      kept.add(rows[index], combinations[index]);
  }
  return kept;
}

std::map<std::int64_t, std::vector<std::int64_t>> TrainingSet::rows_by_combination() const {
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    rows_of[combinations[index]].push_back(rows[index]);
  }
  return rows_of;
}

TrainingSet select_pictures(const ImageSet& images, const Labels& labels,
                            const std::vector<std::string>& hold_out,
                            const DataParallel& parallel) {
  require(parallel.picture_count(images) > 0, "there are no pictures");
  TrainingSet set{images, CombinationTable(labels.attributes), {}, {}, parallel};
  for (const Attribute& attribute : labels.attributes) {
    require(std::ssize(attribute.labels) == images.count(), "the attribute ",
            in_quotes(attribute.name), " has ", attribute.labels.size(), " labels for ",
            images.count(), " pictures");
  }
  const std::vector<bool> held_out = held_out_combinations(set.table, hold_out);
  constexpr std::int64_t left_out = -1;
  std::vector<std::int64_t> combinations(images.count(), left_out);
  Combination values(set.table.modes());
  for (std::int64_t row = 0; row < images.count(); ++row) {
    std::ranges::transform(labels.attributes, values.begin(),
                           [row](const Attribute& attribute) { return attribute.labels[row]; });
    if (std::ranges::count(values, any_value) > 0) continue;
    const std::int64_t combination = set.table.index(values);
    if (!held_out[combination]) combinations[row] = combination;
  }
  combinations = parallel.join(std::move(combinations));
  for (std::int64_t row = 0; row < std::ssize(combinations); ++row) {
    if (combinations[row] != left_out) set.add(row, combinations[row]);
  }
  return set;
}

BatchOrder::BatchOrder(const TrainingSet& set, std::int64_t batch, std::uint64_t seed)
    : set_(set),
      batch_(batch),
      seed_(seed),
      rows_((set.size() + batch - 1) / batch * batch),
      combinations_(rows_.size()) {}

BatchOrder::Batch BatchOrder::batch(std::int64_t step) {
  const std::int64_t epoch = step / steps_per_epoch();
  if (epoch != epoch_) {
    epoch_ = epoch;
    // This form of the Fisher-Yates shuffle copies as it goes, so no earlier epoch affects it.
    Rng rng = random_stream(seed_, Stream::shuffle, epoch);
    for (std::int64_t index = 0; index < set_.size(); ++index) {
      const std::int64_t place = rng.below(index + 1);
      rows_[index] = rows_[place];
      combinations_[index] = combinations_[place];
      rows_[place] = set_.rows[index];
      combinations_[place] = set_.combinations[index];
    }
    for (std::int64_t index = set_.size(); index < std::ssize(rows_); ++index) {
      rows_[index] = rows_[index - set_.size()];
      combinations_[index] = combinations_[index - set_.size()];
    }
  }
  const std::int64_t first = step % steps_per_epoch() * batch_;
  return {std::span(rows_).subspan(first, batch_), std::span(combinations_).subspan(first, batch_)};
}

double rate_schedule(std::int64_t step, std::int64_t steps) {
  const auto done = static_cast<double>(step), total = static_cast<double>(steps);
  const double warm_up = std::clamp(total / 10, 1.0, 50.0);
  return std::min({1.0, (done + 1) / warm_up, 2 * (1 - done / total)});
}

}  // namespace polyad
