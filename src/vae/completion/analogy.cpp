#include "vae/completion/analogy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "polyad/optim.hpp"
#include "vae/completion/edit_routes.hpp"
#include "vae/completion/editor.hpp"
#include "vae/rendering.hpp"
#include "vae/streams.hpp"
#include "vae/take_rows.hpp"
#include "vae/training/batch_share.hpp"

namespace polyad {
namespace {

constexpr std::int64_t least_steps = 200;  // A shorter run draws nothing worth editing.
constexpr std::int64_t most_editor_steps = 2500, most_decoder_steps = 600;
constexpr std::int64_t most_routes = 256;
constexpr std::int64_t editor_batch = 16, decoder_batch = 32;  // Or that of training, if less.
constexpr std::int64_t most_pictures = 4096, most_bytes = 32 << 20;  // In one set of pictures.
constexpr std::int64_t pictures_to_compare = 64;

constexpr double least_likeness = 0.7;    // Of before and after, for an edit to be local.
constexpr double least_explained = 0.35;  // For an editor to be trusted.
constexpr double least_change = 0.15;  // As a share of the examples', for an edit to have worked.
constexpr double tolerated_excess = 1.25;
// In deviations of the prior. With real styles alone, the editor learns a small set by heart.
constexpr double style_noise = 0.6;

using Cells = std::vector<std::int64_t>;

// Pictures in the making: each has a cell, and a style, which is its code less the cell's mean.
struct Drafts {
  Cells cells;
  Tensor styles;
};

// The mean over the pictures, for intensities in [0, 1].
double squared_distance(const ImageSet& first, const ImageSet& second) {
  double total = 0;
  for (std::size_t at = 0; at < first.pixels().size(); ++at) {
    total += std::pow((first.pixels()[at] - second.pixels()[at]) / 255.0, 2);
  }
  return total / static_cast<double>(first.count());
}

// The grey levels, centred and of length 1.
Tensor outline(const ImageSet& pictures, std::int64_t row) {
  const std::vector<float> levels(pictures.picture(row).begin(), pictures.picture(row).end());
  const Tensor grey = mean(
      tensor({pictures.height() * pictures.width(), pictures.channels()}, std::span(levels)), 1);
  const Tensor centred = grey - mean(grey);
  return centred / sqrt(sum(square(centred)) + 1e-12);
}

class Analogy {
 public:
  Analogy(detail::VaeState& state, const TrainingSet& set, const VaeRun& run)
      : state_(state),
        network_(*state.network),
        table_(set.table),
        set_(set),
        run_(run),
        rng_(random_stream(network_.options().seed, Stream::analogy)),
        budget_(std::clamp<std::int64_t>(most_bytes / network_.frame().picture().size(), 16,
                                         most_pictures)),
        compared_(std::min(pictures_to_compare, budget_)),
        editor_steps_(std::min(most_editor_steps, state.steps / 2)),
        decoder_steps_(std::min(most_decoder_steps, state.steps / 5)) {
    for (std::size_t index = 0; index < set.rows.size(); ++index) {
      pictures_of_[set.cells[index]].push_back(set.rows[index]);
    }
  }

  std::optional<Cells> redraw() {
    EditPlan plan = plan_edits(table_, state_.counts, local_attributes());
    if (plan.routes.empty() || std::ssize(plan.routes) > most_routes) return Cells();

    Editor editor(network_.frame().picture(), std::ssize(plan.edits), rng_, set_.ranks());
    if (!editor.learn(examples_of(plan.edits), editor_steps_,
                      std::min(editor_batch, network_.options().batch), rng_,
                      [&] { return count_step(); })) {
      return std::nullopt;
    }

    std::erase_if(plan.routes, [&](const Route& route) { return !improves(editor, route); });
    if (plan.routes.empty()) return Cells();
    std::vector<Tensor> weights = network_.decoder_parameters(), earlier;
    for (const Tensor& weight : weights) earlier.push_back(weight.detach().clone());
    const bool finished = teach_decoder(editor, plan.routes);
    if (!finished || !all_finite(network_.state())) {
      for (std::size_t at = 0; at < weights.size(); ++at) weights[at].assign(earlier[at]);
      return finished ? std::optional(Cells()) : std::nullopt;
    }
    Cells redrawn;
    for (const Route& route : plan.routes) redrawn.push_back(route.target);
    return redrawn;
  }

 private:
  template <class T>
  T any_of(const std::vector<T>& items) {
    return items[rng_.below(std::ssize(items))];
  }

  std::int64_t any_seen_cell() { return any_of(set_.cells); }

  // False if the run is to stop.
  bool count_step() {
    if (run_.progress) {
      run_.progress({"redrawing by analogy", ++steps_done_, editor_steps_ + decoder_steps_, ""});
    }
    return !on_any_rank(set_.ranks(), run_.stop && run_.stop());
  }

  // The styles of real pictures, one from each of these cells.
  Tensor real_styles(const Cells& cells) {
    std::vector<std::int64_t> rows;
    for (const std::int64_t cell : cells) rows.push_back(any_of(pictures_of_.at(cell)));
    return posterior_means(network_, set_.pictures(rows), all_rows(std::ssize(rows)), cells) -
           cell_means(state_, cells);
  }

  // Half as a transfer from `source` would have them, and half as a sample of `target` would.
  Tensor mixed_styles(std::int64_t source, std::int64_t target, std::int64_t count) {
    const LatentFit& fit = state_.fit.value();
    const Mixture& mixture = fit.mixtures[fit.mixture_of.values<std::int32_t>()[target]];
    return concatenate({real_styles(Cells(count / 2, source)),
                        cast(mixture.sample(count - count / 2, rng_).rows, DType::f32)},
                       0);
  }

  Tensor codes_of(const Drafts& drafts) const {
    return cell_means(state_, drafts.cells) + drafts.styles;
  }

  ImageSet draw(const Drafts& drafts) const {
    const NoGrad no_grad;
    const Tensor codes = codes_of(drafts);
    return render_pictures(network_.frame(), codes.shape()[0], set_.ranks(),
                           [&](std::span<const std::int64_t> rows) {
                             return sigmoid(network_.decode(take_rows(codes, rows)));
                           });
  }

  // How well the grey levels before and after a change of this attribute correlate. Light may
  // turn into dark.
  double likeness(std::size_t mode) {
    Cells before, after;
    for (int tries = 0; tries < 4096 && std::ssize(before) < compared_; ++tries) {
      const std::int64_t cell = any_seen_cell();
      const Cells neighbours = seen_neighbours(table_, state_.counts, cell, mode);
      if (neighbours.empty()) continue;
      before.push_back(cell);
      after.push_back(any_of(neighbours));
    }
    if (before.empty()) return 0;
    const Tensor styles = real_styles(before);
    const ImageSet first = draw({before, styles}), second = draw({after, styles});
    double total = 0;
    for (std::int64_t row = 0; row < first.count(); ++row) {
      total += std::abs(sum(outline(first, row) * outline(second, row)).item());
    }
    return total / static_cast<double>(first.count());
  }

  // Those that leave a picture's outline in place, the gentlest first.
  std::vector<std::size_t> local_attributes() {
    std::multimap<double, std::size_t, std::greater<>> ranked;
    for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
      const double found = likeness(mode);
      if (found >= least_likeness) ranked.emplace(found, mode);
    }
    std::vector<std::size_t> modes;
    for (const auto& [found, mode] : ranked) modes.push_back(mode);
    return modes;
  }

  // A pair ends near a real picture's reconstruction, and starts from its transfer. The other way
  // round, the editor would learn a transfer's blur as part of the edit.
  EditExamples examples_of(const std::vector<Edit>& edits) {
    const auto origin = [&](const Edit& edit, std::int64_t cell) {
      return cell + (edit.from - edit.to) * table_.stride(edit.mode);
    };
    std::vector<Cells> results(edits.size());
    for (std::size_t index = 0; index < edits.size(); ++index) {
      const Edit& edit = edits[index];
      for (const auto& [cell, rows] : pictures_of_) {
        if (table_.value(cell, edit.mode) == edit.to && state_.counts[origin(edit, cell)] > 0)
          results[index].push_back(cell);
      }
    }
    Cells before, after;
    std::vector<std::int32_t> shown;
    for (std::int64_t pair = 0; pair < budget_ / 2; ++pair) {
      const std::size_t edit = pair % edits.size();
      shown.push_back(static_cast<std::int32_t>(edit));
      after.push_back(any_of(results[edit]));
      before.push_back(origin(edits[edit], after.back()));
    }
    const Tensor real = real_styles(after);
    const Tensor styles = real + style_noise * randn_like(real, rng_);
    return {draw({before, styles}), draw({after, styles}), shown};
  }

  static ImageSet follow(const Editor& editor, const Route& route, ImageSet pictures) {
    for (const std::int32_t edit : route.edits) pictures = editor.apply(pictures, edit);
    return pictures;
  }

  // Whether the editor knows its work, and the decoder disagrees with it more than on seen cells.
  bool improves(const Editor& editor, const Route& route) {
    double disagreement = 0, usual_change = std::numeric_limits<double>::infinity();
    for (const std::int32_t edit : route.edits) {
      if (editor.explained(edit) < least_explained) return false;
      disagreement = std::max(disagreement, editor.disagreement(edit));
      usual_change = std::min(usual_change, editor.usual_change(edit));
    }
    const Tensor styles = mixed_styles(route.source, route.target, compared_);
    const ImageSet sources = draw({Cells(compared_, route.source), styles});
    const ImageSet edited = follow(editor, route, sources);
    const double change = squared_distance(edited, sources);
    const double gap = squared_distance(edited, draw({Cells(compared_, route.target), styles}));
    return change > least_change * usual_change && gap > tolerated_excess * disagreement * change;
  }

  // Half of the lesson is what the decoder draws now, so that all other cells stay as they are.
  bool teach_decoder(const Editor& editor, const std::vector<Route>& routes) {
    const std::int64_t each = std::max<std::int64_t>(2, budget_ / std::ssize(routes));
    std::vector<Tensor> codes;
    std::vector<std::uint8_t> pixels;
    const auto add = [&](const Drafts& drafts, const ImageSet& pictures) {
      codes.push_back(codes_of(drafts));
      pixels.insert(pixels.end(), pictures.pixels().begin(), pictures.pixels().end());
    };
    for (const Route& route : routes) {
      const Tensor styles = mixed_styles(route.source, route.target, each);
      const Drafts sources{Cells(each, route.source), styles};
      add({Cells(each, route.target), styles}, follow(editor, route, draw(sources)));
    }
    constexpr std::int64_t group = 8;
    for (std::int64_t kept = 0; kept < each * std::ssize(routes); kept += group) {
      const std::int64_t cell =
          kept / group % 3 == 0 ? any_of(routes).source : rng_.below(table_.cells());
      if (std::ranges::count(routes, cell, &Route::target) > 0) continue;
      const std::int64_t source = state_.counts[cell] > 0 ? cell : any_seen_cell();
      const Drafts drafts{Cells(group, cell), mixed_styles(source, cell, group)};
      add(drafts, draw(drafts));
    }
    const Tensor inputs = concatenate(codes, 0);
    return fit_decoder(
        inputs, {batch_of(inputs.shape()[0], network_.frame().picture()), std::move(pixels)});
  }

  bool fit_decoder(const Tensor& codes, const ImageSet& pictures) {
    Adam adam(network_.decoder_parameters(), {});
    std::vector<std::int64_t> rows(std::min(decoder_batch, network_.options().batch));
    BatchShare share(set_.ranks(), std::ssize(rows), network_.decoder_parameters());
    for (std::int64_t step = 0; step < decoder_steps_; ++step) {
      for (std::int64_t& row : rows) row = rng_.below(pictures.count());
      const Tensor logits = network_.decode(take_rows(codes, share.own(rows)));
      share.backward(bce_with_logits(logits, network_.frame().load(pictures, share.own(rows))));
      adam.set_learning_rate(network_.options().learning_rate *
                             rate_schedule(step, decoder_steps_));
      adam.step();
      if (!count_step()) return false;
    }
    return true;
  }

  detail::VaeState& state_;
  const Autoencoder& network_;
  const CombinationTable& table_;
  const TrainingSet& set_;
  const VaeRun& run_;
  Rng rng_;
  std::int64_t budget_, compared_;  // Pictures in one set to learn from, and to compare.
  std::int64_t editor_steps_, decoder_steps_, steps_done_ = 0;
  std::map<std::int64_t, std::vector<std::int64_t>> pictures_of_;  // Rows, by seen cell.
};

}  // namespace

std::optional<Cells> redraw_by_analogy(detail::VaeState& state, const TrainingSet& set,
                                       const VaeRun& run) {
  if (state.steps < least_steps || std::ranges::count(state.counts, 0) == 0) return Cells();
  return Analogy(state, set, run).redraw();
}

}  // namespace polyad
