#include "experiments/vae/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/state.hpp"
#include "vae/streams.hpp"
#include "vae/training/unlabelled.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_cells = 200;  // Of each kind, seen and unseen, that get scored.
constexpr std::int64_t most_transfers = 500;

TrainingSet with_attributes(const std::vector<std::string>& names, const LabelledImages& source,
                            const CombinationTable* spelled_like = nullptr) {
  Labels labels;
  for (const std::string& name : names) {
    const std::vector<Attribute>& all = source.labels.attributes;
    Attribute attribute = all[require_name(names_of(all), name, "the label set", "attribute")];
    if (spelled_like != nullptr) {
      const Attribute& model = spelled_like->attributes()[labels.attributes.size()];
      const std::vector<std::int32_t> values = match_values(attribute, model, "the real pictures");
      for (std::int32_t& label : attribute.labels) label = label < 0 ? label : values[label];
      attribute.values = model.values;
    }
    labels.attributes.push_back(std::move(attribute));
  }
  return select_pictures(source.images, labels);
}

// An inferred value stands for the real one that most of its pictures have.
std::vector<std::int32_t> match_inferred(const Autoencoder& network, const TrainingSet& real) {
  const std::vector<std::int32_t> inferred = infer_unlabelled(network, real.images, real.rows);
  std::vector<std::vector<std::int64_t>> votes(
      network.table().extents().back(), std::vector<std::int64_t>(real.table.extents().back()));
  for (std::size_t index = 0; index < inferred.size(); ++index) {
    ++votes[inferred[index]][real.table.value(real.cells[index], real.table.modes() - 1)];
  }
  std::vector<std::int32_t> values;
  values.reserve(votes.size());
  for (const auto& tally : votes) {
    values.push_back(static_cast<std::int32_t>(std::ranges::max_element(tally) - tally.begin()));
  }
  return values;
}

// For each cell of the model, the cell of the real labels that means the same.
std::vector<std::int64_t> real_cells(const Autoencoder& network, const TrainingSet& real) {
  const CombinationTable& table = network.table();
  require(table.modes() == real.table.modes(), "the judges know other attributes than the model");
  std::vector<std::int64_t> cells(table.cells());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    const bool inferred = mode + 1 == table.modes() && !network.options().unlabelled.empty();
    const std::vector<std::int32_t> values =
        inferred ? match_inferred(network, real)
                 : match_values(table.attributes()[mode], real.table.attributes()[mode],
                                "the real pictures");
    for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
      cells[cell] += values[table.value(cell, mode)] * real.table.stride(mode);
    }
  }
  return cells;
}

// The colour is the last attribute, and odd values of the first were labelled with the next one.
void undo_mix_up(const CombinationTable& table, std::vector<std::int64_t>& cells) {
  for (std::int64_t& cell : cells) {
    if (table.value(cell, 0) % 2 == 0) continue;
    cell += table.value(cell, table.modes() - 1) == 0 ? table.extents().back() - 1 : -1;
  }
}

Score score_pictures(const ImageSet& pictures, std::int64_t real_cell, const Reference& reference) {
  const TrainingSet& real = reference.real();
  std::vector<std::int64_t> alike;
  for (std::size_t index = 0; index < real.rows.size(); ++index) {
    if (real.cells[index] == real_cell) alike.push_back(real.rows[index]);
  }
  const std::vector<std::int64_t> rows = all_rows(pictures.count());
  return {agreement(real.table, reference.judges().classify(pictures, rows),
                    std::vector(rows.size(), real_cell)),
          pixel_deviation(pictures, rows) / pixel_deviation(real.images, alike)};
}

// Each target gets test pictures from the seen cells that differ from it in one attribute.
class Transfers {
 public:
  Transfers(const Vae& model, const Reference& reference,
            const std::vector<std::int64_t>& real_cell)
      : model_(model), test_(reference.test()), seen_cell_(test_.table.cells(), -1) {
    for (std::int64_t cell = 0; cell < std::ssize(real_cell); ++cell) {
      if (model.state().counts[cell] > 0) seen_cell_[real_cell[cell]] = cell;
    }
  }

  ImageSet into(const Combination& target) const {
    const CombinationTable& table = model_.state().network->table();
    std::vector<std::int64_t> rows;
    std::vector<Combination> labels;
    for (std::int64_t index = 0; index < test_.size() && std::ssize(rows) < most_transfers;
         ++index) {
      const std::int64_t cell = seen_cell_[test_.cells[index]];
      if (cell < 0) continue;
      Combination source = table.values(cell);
      const int differences = std::inner_product(source.begin(), source.end(), target.begin(), 0,
                                                 std::plus(), std::not_equal_to());
      if (differences != 1) continue;
      rows.push_back(test_.rows[index]);
      labels.push_back(std::move(source));
    }
    return model_.transfer(take_pictures(test_.images, rows), labels, target);
  }

 private:
  const Vae& model_;
  const TrainingSet& test_;
  std::vector<std::int64_t> seen_cell_;  // For each real cell, the model's, or -1 if unseen.
};

std::vector<std::int64_t> cells_to_score(const std::vector<std::int64_t>& counts, bool seen,
                                         Rng& rng) {
  std::vector<std::int64_t> cells = rng.permutation(std::ssize(counts));
  std::erase_if(cells, [&](std::int64_t cell) { return (counts[cell] > 0) != seen; });
  cells.resize(std::min<std::size_t>(cells.size(), most_cells));
  std::ranges::sort(cells);
  return cells;
}

}  // namespace

Reference::Reference(const std::vector<std::string>& attributes, const LabelledImages& real,
                     const std::optional<LabelledImages>& test, const JudgeOptions& options)
    : real_(with_attributes(attributes, real)),
      parts_(test ? TrainTest{real_, with_attributes(attributes, *test, &real_.table)}
                  : split_off_test(real_, options.seed)),
      judges_(parts_.train, options),
      verdicts_(judges_.classify(parts_.test.images, parts_.test.rows)),
      judge_accuracy_(agreement(real_.table, verdicts_, parts_.test.cells)) {}

JudgeRecord Reference::record_on(std::int64_t cell) const {
  std::vector<std::int64_t> verdicts;
  for (std::size_t index = 0; index < verdicts_.size(); ++index) {
    if (parts_.test.cells[index] == cell) verdicts.push_back(verdicts_[index]);
  }
  return {std::ssize(verdicts),
          agreement(real_.table, verdicts, std::vector(verdicts.size(), cell))};
}

Evaluation evaluate(const Vae& model, const Reference& reference,
                    const EvaluationOptions& options) {
  const Autoencoder& network = *model.state().network;
  require(picture_shape(reference.real().images) == model.picture_shape(),
          "the real pictures have the shape ", picture_shape(reference.real().images),
          ", but the model draws ", model.picture_shape());
  std::vector<std::int64_t> real_cell = real_cells(network, reference.real());
  if (options.mixed_up) undo_mix_up(reference.real().table, real_cell);
  const Transfers transfers(model, reference, real_cell);
  Rng rng = random_stream(options.seed, Stream::sample);
  Evaluation result;
  std::vector<Score> transferred;
  for (const bool seen : {false, true}) {
    const std::vector<std::int64_t> cells = cells_to_score(model.state().counts, seen, rng);
    const std::int64_t in_all = options.samples * (seen ? 3 : 20);
    std::vector<Score> sampled;
    for (const std::int64_t cell : cells) {
      const Combination values = network.table().values(cell);
      const std::int64_t count = std::min(options.samples, in_all / std::ssize(cells) + 2);
      sampled.push_back(score_pictures(model.sample(values, count, rng, options.sampling),
                                       real_cell[cell], reference));
      if (options.progress) {
        options.progress({seen ? "judging seen combinations" : "judging unseen combinations",
                          std::ssize(sampled), std::ssize(cells), ""});
      }
      if (seen) continue;
      const CombinationTable& real = reference.real().table;
      result.each_unseen.push_back({real.describe(real.values(real_cell[cell])), sampled.back(),
                                    reference.record_on(real_cell[cell])});
      const ImageSet changed = transfers.into(values);
      if (changed.count() == 0) continue;
      transferred.push_back(score_pictures(changed, real_cell[cell], reference));
    }
    (seen ? result.seen : result.unseen) = mean_score(sampled);
  }
  result.transfer = mean_score(transferred);
  return result;
}

Score mean_score(const std::vector<Score>& scores) {
  Score total;
  double spreads = 0;
  for (const Score& score : scores) {
    total.accuracy.resize(score.accuracy.size());
    for (std::size_t mode = 0; mode < score.accuracy.size(); ++mode) {
      total.accuracy[mode] += score.accuracy[mode] / static_cast<double>(scores.size());
    }
    if (!std::isfinite(score.spread)) continue;
    total.spread += score.spread;
    ++spreads;
  }
  total.spread = spreads > 0 ? total.spread / spreads : std::nan("");
  return total;
}

double pixel_deviation(const ImageSet& images, std::span<const std::int64_t> rows) {
  if (rows.size() < 2) return std::nan("");
  const auto size = static_cast<std::size_t>(picture_shape(images).size());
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
