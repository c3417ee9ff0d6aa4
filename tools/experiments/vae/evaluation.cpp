#include "experiments/vae/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/combinations.hpp"

namespace polyad {
namespace {

// At most this many seen combinations are scored, and as many unseen ones.
constexpr std::size_t most_combinations = 200;
constexpr std::size_t most_transfers = 500;  // Into each unseen combination.

// The set with only these attributes, in this order.
LabelledImages with_attributes(const std::vector<std::string>& names, const LabelledImages& set) {
  const std::vector<Attribute>& all = set.labels.attributes;
  LabelledImages chosen{set.images, {}};
  for (const std::string& name : names) {
    chosen.labels.attributes.push_back(
        all[require_name(attribute_names(all), name, "the label set", "attribute")]);
  }
  require(!labelled_rows(chosen).empty(),
          "no pictures are left: each is held out or lacks a label");
  return chosen;
}

// The test set with the attributes of `real`, and with their values numbered alike.
LabelledImages labelled_like(const LabelledImages& real, const LabelledImages& test) {
  LabelledImages result = with_attributes(attribute_names(real.labels.attributes), test);
  for (std::size_t index = 0; index < real.labels.attributes.size(); ++index) {
    Attribute& attribute = result.labels.attributes[index];
    const Attribute& original = real.labels.attributes[index];
    const std::vector<std::int32_t> values = match_values(attribute, original, "the real pictures");
    for (std::int32_t& label : attribute.labels) label = label < 0 ? label : values[label];
    attribute.values = original.values;
  }
  return result;
}

// Whether the picture has exactly these labels.
bool has_combination(const Labels& labels, std::int64_t row, const Combination& values) {
  return std::ranges::equal(labels.attributes, values, {},
                            [row](const Attribute& attribute) { return attribute.labels[row]; });
}

// A model's unlabelled attribute, which is its last, has the values "1", "2" and so on. Each stands
// for the real value that most of its pictures have.
std::vector<std::int32_t> match_inferred_values(const Vae& model, const LabelledImages& real) {
  // The unlabelled attribute is inferred from the picture alone. Giving the others any value spares
  // the search for theirs.
  Labels known{model.attributes()};
  for (Attribute& attribute : known.attributes) attribute.labels.assign(real.images.count(), 0);
  const std::vector<Combination> inferred = model.label(real.images, known);

  const Attribute& truth = real.labels.attributes.back();
  std::vector votes(model.attributes().back().values.size(),
                    std::vector<std::int64_t>(truth.values.size()));
  for (const std::int64_t row : labelled_rows(real))
    ++votes[inferred[row].back()][truth.labels[row]];
  std::vector<std::int32_t> values;
  values.reserve(votes.size());
  for (const std::vector<std::int64_t>& counts : votes)
    values.push_back(static_cast<std::int32_t>(std::ranges::max_element(counts) - counts.begin()));
  return values;
}

// Translates a model's combinations into those of the real labels, whose values may be in another
// order, or be more.
class Translation {
 public:
  Translation(const Vae& model, const LabelledImages& real, bool mixed_up)
      : mixed_up_(mixed_up),
        colours_(static_cast<std::int32_t>(real.labels.attributes.back().values.size())) {
    const std::vector<Attribute>& attributes = model.attributes();
    require(attributes.size() == real.labels.attributes.size(),
            "the judges know other attributes than the model");
    for (std::size_t index = 0; index < attributes.size(); ++index) {
      const bool inferred = index + 1 == attributes.size() && !model.options().unlabelled.empty();
      real_values_.push_back(inferred
                                 ? match_inferred_values(model, real)
                                 : match_values(attributes[index], real.labels.attributes[index],
                                                "the real pictures"));
    }
  }

  Combination to_real(Combination values) const {
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = real_values_[index][values[index]];
    // mix_up() gave the odd values of the first attribute the next colour.
    if (mixed_up_ && values.front() % 2 == 1)
      values.back() = (values.back() + colours_ - 1) % colours_;
    return values;
  }

 private:
  bool mixed_up_;
  std::int32_t colours_;                                // The values of the last attribute.
  std::vector<std::vector<std::int32_t>> real_values_;  // [attribute][the model's value]
};

// Makes pictures of an unseen combination from the test pictures of those seen combinations that
// differ from it in one attribute.
class Transfers {
 public:
  Transfers(const Vae& model, const std::vector<CombinationReport>& reports,
            const LabelledImages& test, const Translation& translation)
      : model_(model), images_(test.images) {
    std::map<Combination, Combination> seen;  // From the real labels' terms to the model's.
    for (const CombinationReport& report : reports) {
      if (report.pictures > 0) seen[translation.to_real(report.values)] = report.values;
    }
    for (const std::int64_t row : labelled_rows(test)) {
      const auto found = seen.find(combination_at(test.labels, row));
      if (found != seen.end()) sources_.push_back({row, found->second});
    }
  }

  ImageSet into(const Combination& target) const {
    std::vector<std::int64_t> rows;
    std::vector<Combination> labels;
    for (const auto& [row, values] : sources_) {
      if (rows.size() == most_transfers) break;
      const int differences = std::inner_product(values.begin(), values.end(), target.begin(), 0,
                                                 std::plus(), std::not_equal_to());
      if (differences != 1) continue;
      rows.push_back(row);
      labels.push_back(values);
    }
    return model_.transfer(take_pictures(images_, rows), labels, target);
  }

 private:
  struct Source {
    std::int64_t row;
    Combination values;
  };

  const Vae& model_;
  const ImageSet& images_;
  std::vector<Source> sources_;
};

// All the seen or all the unseen combinations, or a random choice of them if they are too many.
std::vector<Combination> combinations_to_score(const std::vector<CombinationReport>& reports,
                                               bool seen, Rng& rng) {
  std::vector<std::int64_t> chosen = rng.permutation(std::ssize(reports));
  std::erase_if(chosen, [&](std::int64_t index) { return (reports[index].pictures > 0) != seen; });
  chosen.resize(std::min(chosen.size(), most_combinations));
  std::ranges::sort(chosen);
  std::vector<Combination> combinations;
  combinations.reserve(chosen.size());
  for (const std::int64_t index : chosen) combinations.push_back(reports[index].values);
  return combinations;
}

// The real pictures of the seen combinations, which stand for those that the model learned from.
std::vector<std::int64_t> training_rows(const LabelledImages& real,
                                        const std::vector<CombinationReport>& reports,
                                        const Translation& translation) {
  std::set<Combination> seen;
  for (const CombinationReport& report : reports) {
    if (report.pictures > 0) seen.insert(translation.to_real(report.values));
  }
  std::vector<std::int64_t> rows = labelled_rows(real);
  std::erase_if(rows,
                [&](std::int64_t row) { return !seen.contains(combination_at(real.labels, row)); });
  return rows;
}

}  // namespace

Evaluator::Evaluator(const std::vector<std::string>& attributes, const LabelledImages& real,
                     const std::optional<LabelledImages>& test, const JudgeOptions& options)
    : real_(with_attributes(attributes, real)),
      parts_(test ? TrainTest{real_, labelled_like(real_, *test)}
                  : split_off_test(real_, options.seed)),
      judges_(parts_.train, options),
      test_rows_(labelled_rows(parts_.test)),
      verdicts_(judges_.classify(parts_.test.images, test_rows_)) {}

Tally Evaluator::test_judges(const std::optional<Combination>& only) const {
  const Labels& truth = parts_.test.labels;
  Tally tally(attributes().size());
  for (std::size_t index = 0; index < test_rows_.size(); ++index) {
    if (only && !has_combination(truth, test_rows_[index], *only)) continue;
    tally.add(verdicts_[index], combination_at(truth, test_rows_[index]));
  }
  return tally;
}

std::vector<std::int64_t> Evaluator::real_rows(const Combination& wanted) const {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < real_.images.count(); ++row) {
    if (has_combination(real_.labels, row, wanted)) rows.push_back(row);
  }
  return rows;
}

Score Evaluator::score(const ImageSet& pictures, const Combination& wanted) const {
  std::vector<std::int64_t> rows(pictures.count());
  std::iota(rows.begin(), rows.end(), 0);
  Tally tally(wanted.size());
  for (const Combination& found : judges_.classify(pictures, rows)) tally.add(found, wanted);
  return {tally.accuracy(),
          pixel_deviation(pictures, rows) / pixel_deviation(real_.images, real_rows(wanted))};
}

Evaluation Evaluator::evaluate(const Vae& model, const EvaluationOptions& options) const {
  const Shape real_shape{real_.images.height(), real_.images.width(), real_.images.channels()};
  require(real_shape == model.picture_shape(), "the real pictures have the shape ", real_shape,
          ", but the model draws ", model.picture_shape());
  const std::vector<CombinationReport> reports = model.combinations();
  const Translation translation(model, real_, options.mixed_up);
  const Transfers transfers(model, reports, parts_.test, translation);
  const CombinationTable real_table(attributes());
  Rng rng = vae_sampling_rng(options.seed);
  Evaluation result;
  std::vector<Score> transferred;
  for (const bool seen : {false, true}) {
    const std::vector<Combination> combinations = combinations_to_score(reports, seen, rng);
    // The most samples to draw for all these combinations together.
    const std::int64_t budget = options.samples * (seen ? 3 : 20);
    std::vector<Score> sampled;
    Comparer comparer(real_.images, std::ssize(combinations));
    for (const Combination& values : combinations) {
      const Combination wanted = translation.to_real(values);
      const std::int64_t count = std::min(options.samples, budget / std::ssize(combinations) + 2);
      const ImageSet samples = model.sample(values, count, rng, options.sampling);
      sampled.push_back(score(samples, wanted));
      if (options.progress) {
        options.progress({seen ? "judging seen combinations" : "judging unseen combinations",
                          std::ssize(sampled), std::ssize(combinations), ""});
      }
      if (seen) continue;
      comparer.add(samples, real_rows(wanted));
      result.each_unseen.push_back(
          {real_table.describe(wanted), sampled.back(), test_judges(wanted)});
      const ImageSet changed = transfers.into(values);
      if (changed.count() > 0) transferred.push_back(score(changed, wanted));
    }
    if (!seen) {
      const std::vector<Comparison> comparisons =
          comparer.finish(training_rows(real_, reports, translation));
      for (std::size_t index = 0; index < comparisons.size(); ++index)
        sampled[index].comparison = result.each_unseen[index].samples.comparison =
            comparisons[index];
    }
    (seen ? result.seen : result.unseen) = mean_score(sampled);
  }
  result.transfer = mean_score(transferred);
  return result;
}

Score mean_score(const std::vector<Score>& scores) {
  Score total;
  for (const Score& score : scores) {
    total.accuracy.resize(score.accuracy.size());
    for (std::size_t attribute = 0; attribute < score.accuracy.size(); ++attribute) {
      total.accuracy[attribute] += score.accuracy[attribute] / static_cast<double>(scores.size());
    }
  }
  const auto mean_of = [&](const auto& figure_of) {
    double sum = 0, count = 0;
    for (const Score& score : scores) {
      if (!std::isfinite(figure_of(score))) continue;
      sum += figure_of(score);
      ++count;
    }
    return count > 0 ? sum / count : std::nan("");
  };
  total.spread = mean_of([](const Score& score) { return score.spread; });
  for (const auto& [name, figure] : comparison_figures)
    total.comparison.*figure =
        mean_of([member = figure](const Score& score) { return score.comparison.*member; });
  return total;
}

double pixel_deviation(const ImageSet& images, std::span<const std::int64_t> rows) {
  if (rows.size() < 2) return std::nan("");
  const auto size = static_cast<std::size_t>(images.height() * images.width() * images.channels());
  std::vector<std::int64_t> sums(size), squares(size);
  for (const std::int64_t row : rows) {
    const std::span<const std::uint8_t> levels = images.picture(row);
    for (std::size_t at = 0; at < size; ++at) {
      sums[at] += levels[at];
      squares[at] += std::int64_t{levels[at]} * levels[at];
    }
  }
  const std::int64_t count = std::ssize(rows);
  double total = 0;
  for (std::size_t at = 0; at < size; ++at) {
    total += std::sqrt(static_cast<double>(count * squares[at] - sums[at] * sums[at]) /
                       static_cast<double>(count * (count - 1)));
  }
  return total / static_cast<double>(size);
}

}  // namespace polyad
