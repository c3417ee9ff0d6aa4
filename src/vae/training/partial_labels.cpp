#include "vae/training/partial_labels.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <utility>

#include "polyad/optim.hpp"
#include "vae/model/dcgan.hpp"
#include "vae/model/priors.hpp"
#include "vae/streams.hpp"
#include "vae/training/defaults.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_steps = 1000, batch = 32;
constexpr double peak_rate = 2e-3;
constexpr std::size_t test_spacing = 5;  // One picture in so many tests the classifier.
constexpr double least_precision = 0.9;  // Of the guesses that count as sure.

// The pictures that have a label and could not match any hold-out, in rising order.
struct Examples {
  std::vector<std::int64_t> rows;
  std::vector<Combination> labels;  // With `any_value` for those that they lack.
};

Examples examples_of(const TrainingSet& complete, const Labels& labels, const VaeOptions& options) {
  std::vector<std::vector<std::int32_t>> columns;
  for (const Attribute& attribute : labels.attributes) {
    columns.push_back(complete.parallel.join(attribute.labels));
  }
  std::vector<Combination> held_out;
  for (const std::string& text : options.hold_out) {
    held_out.push_back(complete.table.parse(text, "the label set"));
  }
  Examples examples;
  Combination values(columns.size());
  const auto could_match = [&](const Combination& pattern) {
    return std::ranges::equal(values, pattern, [](std::int32_t value, std::int32_t wanted) {
      return value == wanted || value == any_value || wanted == any_value;
    });
  };
  for (std::int64_t row = 0; row < std::ssize(columns[0]); ++row) {
    std::ranges::transform(columns, values.begin(),
                           [&](const auto& column) { return column[row]; });
    if (std::ranges::max(values) == any_value || std::ranges::any_of(held_out, could_match))
      continue;
    examples.rows.push_back(row);
    examples.labels.push_back(values);
  }
  return examples;
}

// logits [batch, all attributes' values] -> each attribute's log probabilities, in the same shape.
Tensor log_probabilities(const CombinationTable& table, const Tensor& logits) {
  std::vector<Tensor> parts;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    parts.push_back(log_softmax(logits_of(table, logits, mode)));
  }
  return concatenate(parts, 1);
}

// Trains on the examples that are not tests, and returns log_probabilities() for all of them.
std::vector<float> classify(const TrainingSet& set, const Examples& examples,
                            const std::vector<bool>& is_test, const VaeOptions& options) {
  const CombinationTable& table = set.table;
  const Frame frame = Frame::for_dcgan(picture_shape(set.images));
  Rng rng = random_stream(options.seed, Stream::labels, 1);
  const std::shared_ptr<Layer> network = dcgan_encoder(frame, table.value_count(), {}, rng);
  Adam adam(network->parameters(), {.weight_decay = 0.1});
  BatchSlice slice(set.parallel, batch, network->parameters());
  const std::int64_t count = std::ssize(examples.rows);
  // A resumed run is told the epochs that the first one chose, and both must guess alike.
  const std::int64_t steps = std::min(most_steps, epochs_for(options, count) * (count / batch + 1));
  std::vector<std::int64_t> chosen(batch), rows(batch);
  for (std::int64_t step = 0; step < steps; ++step) {
    for (std::int64_t place = 0; place < batch;) {
      chosen[place] = rng.below(count);
      rows[place] = examples.rows[chosen[place]];
      if (!is_test[chosen[place]]) ++place;
    }
    // A label that is lacking has no 1 here, and so adds nothing to the cross-entropy.
    Tensor given = zeros({std::ssize(slice.of(chosen)), table.value_count()});
    float* next = given.mutable_values<float>().data();
    for (const std::int64_t index : slice.of(chosen)) {
      for (std::size_t mode = 0; mode < table.modes(); next += table.extents()[mode++]) {
        if (examples.labels[index][mode] != any_value) next[examples.labels[index][mode]] = 1;
      }
    }
    const Tensor logits = (*network)(slice.load(frame, set.images, rows));
    slice.backward(-mean(sum(given * log_probabilities(table, logits), 1)));
    adam.set_learning_rate(peak_rate * rate_schedule(step, steps));
    adam.step();
  }

  const NoGrad no_grad;
  return set.parallel.map_pictures(
      set.images, examples.rows,
      [&](const ImageSet& images, DataParallel::Rows held, std::size_t /*first*/) {
        std::vector<float> all;
        in_batches(held, frame, [&](std::size_t /*first*/, DataParallel::Rows part) {
          const Tensor some = log_probabilities(table, (*network)(frame.load(images, part)));
          std::ranges::copy(some.values<float>(), std::back_inserter(all));
        });
        return all;
      });
}

// The classifier's opinions, and how far the tests show that they can be believed.
class Guesser {
 public:
  Guesser(const TrainingSet& set, const Examples& examples, const VaeOptions& options)
      : table_(set.table), examples_(examples) {
    std::vector<bool> is_test;
    for (const std::int64_t place :
         random_stream(options.seed, Stream::labels).permutation(std::ssize(examples.rows))) {
      is_test.push_back(place % test_spacing == test_spacing - 1);
    }
    scores_ = classify(set, examples, is_test, options);
    for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
      sure_from_.push_back(least_sure_score(mode, is_test));
    }
  }

  // The example's own labels, and the likeliest of those that it lacks.
  std::int64_t likeliest(std::size_t index) const {
    Combination values = examples_.labels[index];
    for (std::size_t mode = 0; mode < values.size(); ++mode) {
      if (values[mode] == any_value) values[mode] = guess(index, mode).second;
    }
    return table_.index(values);
  }

  bool is_sure(std::size_t index) const {
    for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
      const bool is_given = examples_.labels[index][mode] != any_value;
      if (!is_given && !(guess(index, mode).first >= sure_from_[mode])) return false;
    }
    return true;
  }

  // The likeliest of these combinations that agrees with the example's labels, or else likeliest().
  std::int64_t likeliest_of(std::size_t index, std::span<const std::int64_t> combinations) const {
    std::pair best(-std::numeric_limits<float>::infinity(), likeliest(index));
    for (const std::int64_t combination : combinations) {
      if (!table_.matches(combination, examples_.labels[index])) continue;
      float score = 0;
      for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
        score += scores(index, mode)[table_.value(combination, mode)];
      }
      if (score > best.first) best = {score, combination};
    }
    return best.second;
  }

 private:
  std::span<const float> scores(std::size_t index, std::size_t mode) const {
    return std::span(scores_).subspan(index * table_.value_count() + table_.first_value(mode),
                                      table_.extents()[mode]);
  }

  // The highest score, and its value.
  std::pair<float, std::int32_t> guess(std::size_t index, std::size_t mode) const {
    const std::span<const float> all = scores(index, mode);
    const auto best = std::ranges::max_element(all);
    return {*best, static_cast<std::int32_t>(best - all.begin())};
  }

  // The lowest score from which the tests' guesses are right often enough. One wrong guess is
  // added to the count, so that a handful of lucky ones is not enough.
  float least_sure_score(std::size_t mode, const std::vector<bool>& is_test) const {
    std::vector<std::pair<float, bool>> tests;
    for (std::size_t index = 0; index < is_test.size(); ++index) {
      const std::int32_t truth = examples_.labels[index][mode];
      const auto [score, value] = guess(index, mode);
      if (is_test[index] && truth != any_value && score <= 0)
        tests.emplace_back(score, value == truth);
    }
    std::ranges::sort(tests, std::greater());
    float least = std::numeric_limits<float>::infinity();
    double right = 0, tried = 1;
    for (const auto& [score, is_right] : tests) {
      right += is_right ? 1 : 0;
      if (right >= least_precision * ++tried && is_right) least = score;
    }
    return least;
  }

  const CombinationTable& table_;
  const Examples& examples_;
  std::vector<float> scores_;     // [examples, all attributes' values]
  std::vector<float> sure_from_;  // For each attribute.
};

}  // namespace

GuessedSets guess_missing_labels(const TrainingSet& complete, const Labels& labels,
                                 const VaeOptions& options) {
  const Examples examples = examples_of(complete, labels, options);
  if (std::ssize(examples.rows) == complete.size()) return {complete, complete.cleared(), {}};
  const Guesser guesser(complete, examples, options);

  // Even sure guesses are sometimes wrong. A few must not make a missing combination count as seen.
  std::vector<std::int64_t> counts(complete.table.size()), seen;
  for (std::size_t index = 0; index < examples.rows.size(); ++index) {
    if (guesser.is_sure(index)) ++counts[guesser.likeliest(index)];
  }
  const std::vector<std::int64_t> certain = complete.counts();
  const std::int64_t enough = std::max<std::int64_t>(2, typical_count(counts) / 4);
  for (std::int64_t combination = 0; combination < complete.table.size(); ++combination) {
    if (certain[combination] > 0 || counts[combination] >= enough) seen.push_back(combination);
  }

  GuessedSets sets{complete.cleared(), complete.cleared(), {}};
  TrainingSet given = complete.cleared();
  for (std::size_t index = 0; index < examples.rows.size(); ++index) {
    const std::int64_t likeliest = guesser.likeliest(index);
    given.add(examples.rows[index], complete.table.changed(0, examples.labels[index]));
    const bool is_seen = std::ranges::binary_search(seen, likeliest);
    (is_seen && guesser.is_sure(index) ? sets.sure : sets.unsure)
        .add(examples.rows[index], is_seen ? likeliest : guesser.likeliest_of(index, seen));
  }
  sets.fingerprint = given.fingerprint();
  return sets;
}

}  // namespace polyad
