#include "vae/analogy/analogy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "polyad/optim.hpp"
#include "vae/analogy/edit_routes.hpp"
#include "vae/analogy/editor.hpp"
#include "vae/streams.hpp"
#include "vae/take_rows.hpp"
#include "vae/training/data_parallel.hpp"

namespace polyad {
namespace {

constexpr std::int64_t least_steps = 200;  // A shorter run draws nothing worth editing.
constexpr std::int64_t most_editor_steps = 2500, most_decoder_steps = 600;
constexpr std::int64_t most_routes = 256;
constexpr std::int64_t editor_batch = 16, decoder_batch = 32;  // Or that of training, if less.
constexpr std::int64_t most_pictures = 4096, most_bytes = 32 << 20;  // In one set of pictures.
constexpr std::int64_t pictures_to_compare = 64;

// An attribute is edited only if pictures before and after a change of it correlate this well.
constexpr double least_correlation = 0.7;
// An edit is used only if the editor explains this fraction of its examples' change.
constexpr double least_explained = 0.35;
// An edit has worked if it changes pictures by this fraction of its examples' change.
constexpr double least_change = 0.15;
// The decoder counts as wrong if its distance from the editor's pictures is this many times as
// large as on the examples.
constexpr double tolerated_disagreement = 1.25;
// The deviation of the noise on the examples' styles, where the prior's is 1. With real styles
// alone, the editor would learn a small set by heart.
constexpr double style_noise = 0.6;

using Indices = std::vector<std::int64_t>;  // Of combinations.

// A picture's style is its residual: its code less the mean of its combination. Drawing one style
// in two combinations gives two pictures that differ in those attributes alone.
struct StyledCodes {
  Indices combinations;
  Tensor styles;  // [combinations.size(), latent]
};

// What the decoder should draw for each code.
struct DecoderExamples {
  Tensor codes;  // [pictures.count(), latent]
  ImageSet pictures;
};

class Analogy {
 public:
  Analogy(detail::VaeState& state, const TrainingSet& set, const ProgressCallback& progress,
          const std::function<bool()>& stop);

  std::optional<Indices> redraw();

 private:
  std::vector<std::size_t> editable_attributes();
  double correlation_across(std::size_t mode);
  EditExamples edit_examples(const std::vector<Edit>& edits);
  bool improves(const Editor& editor, const Route& route);
  DecoderExamples decoder_examples(const Editor& editor, const std::vector<Route>& routes);
  bool teach_decoder(const DecoderExamples& examples);

  Tensor real_styles(const Indices& combinations);
  Tensor mixed_styles(std::int64_t source, std::int64_t target, std::int64_t count);
  Tensor codes_of(const StyledCodes& styled) const;
  ImageSet draw(const StyledCodes& styled) const;
  bool report_step();

  template <class T>
  T pick_from(const std::vector<T>& items) {
    return items[rng_.below(std::ssize(items))];
  }

  detail::VaeState& state_;
  const Autoencoder& network_;
  const CombinationTable& table_;
  const TrainingSet& set_;
  const ProgressCallback& progress_;
  const std::function<bool()>& stop_;
  Rng rng_;
  std::int64_t example_pictures_, compared_pictures_;  // How many to draw for each purpose.
  std::int64_t editor_steps_, decoder_steps_, steps_done_ = 0;
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of_;  // Each seen combination's pictures.
};

std::optional<Indices> Analogy::redraw() {
  // 1. Find the edits that lead from a seen combination to each missing one.
  EditPlan plan = plan_edits(table_, state_.counts, editable_attributes());
  if (plan.routes.empty() || std::ssize(plan.routes) > most_routes) return Indices();

  // 2. Learn those edits from pairs of seen combinations.
  Editor editor(network_.frame().picture(), std::ssize(plan.edits), rng_, set_.parallel);
  const std::int64_t batch = std::min(editor_batch, network_.options().batch);
  const auto proceed = [&] { return report_step(); };
  if (!editor.learn(edit_examples(plan.edits), editor_steps_, batch, rng_, proceed)) {
    return std::nullopt;
  }

  // 3. Keep the missing combinations that the editor draws better than the decoder.
  std::erase_if(plan.routes, [&](const Route& route) { return !improves(editor, route); });
  if (plan.routes.empty()) return Indices();

  // 4. Teach the decoder the edited pictures. If that is stopped or diverges, it is undone.
  std::vector<Tensor> weights = network_.decoder_parameters(), earlier;
  for (const Tensor& weight : weights) earlier.push_back(weight.detach().clone());
  const bool finished = teach_decoder(decoder_examples(editor, plan.routes));
  if (!finished || !all_finite(network_.state())) {
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at].assign(earlier[at]);
    return finished ? std::optional(Indices()) : std::nullopt;
  }
  Indices redrawn;
  for (const Route& route : plan.routes) redrawn.push_back(route.target);
  return redrawn;
}

// ---- 1. Which attributes can be edited

// Those whose change leaves a picture's outline in place. The one that changes least comes first.
std::vector<std::size_t> Analogy::editable_attributes() {
  std::multimap<double, std::size_t, std::greater<>> by_correlation;
  for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
    const double correlation = correlation_across(mode);
    if (correlation >= least_correlation) by_correlation.emplace(correlation, mode);
  }
  std::vector<std::size_t> modes;
  for (const auto& [correlation, mode] : by_correlation) modes.push_back(mode);
  return modes;
}

// One picture's grey levels, [height * width], centred and scaled to length 1.
Tensor normalised_grey(const ImageSet& pictures, std::int64_t row) {
  const std::vector<float> levels(pictures.picture(row).begin(), pictures.picture(row).end());
  const Tensor grey = mean(
      tensor({pictures.height() * pictures.width(), pictures.channels()}, std::span(levels)), 1);
  const Tensor centred = grey - mean(grey);
  return centred / sqrt(sum(square(centred)) + 1e-12);
}

// The mean correlation of the grey levels before and after a change of this attribute. Its sign is
// ignored, because turning light into dark keeps the outline too.
double Analogy::correlation_across(std::size_t mode) {
  Indices before, after;
  for (int tries = 0; tries < 4096 && std::ssize(before) < compared_pictures_; ++tries) {
    const std::int64_t combination = pick_from(set_.combinations);
    const Indices neighbours = seen_neighbours(table_, state_.counts, combination, mode);
    if (neighbours.empty()) continue;
    before.push_back(combination);
    after.push_back(pick_from(neighbours));
  }
  if (before.empty()) return 0;
  const Tensor styles = real_styles(before);
  const ImageSet first = draw({before, styles}), second = draw({after, styles});
  double total = 0;
  for (std::int64_t row = 0; row < first.count(); ++row) {
    total += std::abs(sum(normalised_grey(first, row) * normalised_grey(second, row)).item());
  }
  return total / static_cast<double>(first.count());
}

// ---- 2. The editor's examples

// A pair takes its style from a real picture of the combination after the edit. So its second
// picture is near a reconstruction, and its first is a transfer, which is blurrier. The other way
// round, the editor would learn to add that blur.
EditExamples Analogy::edit_examples(const std::vector<Edit>& edits) {
  const auto undo = [&](const Edit& edit, std::int64_t combination) {
    return table_.with_value(combination, edit.mode, edit.from);
  };
  // For each edit, the seen combinations that it reaches from a seen one.
  std::vector<Indices> results(edits.size());
  for (std::size_t index = 0; index < edits.size(); ++index) {
    const Edit& edit = edits[index];
    for (const auto& [combination, rows] : rows_of_) {
      if (table_.value(combination, edit.mode) != edit.to) continue;
      if (state_.counts[undo(edit, combination)] > 0) results[index].push_back(combination);
    }
  }
  Indices before, after;
  std::vector<std::int32_t> shown;
  for (std::int64_t pair = 0; pair < example_pictures_ / 2; ++pair) {
    const std::size_t edit = pair % edits.size();
    shown.push_back(static_cast<std::int32_t>(edit));
    after.push_back(pick_from(results[edit]));
    before.push_back(undo(edits[edit], after.back()));
  }
  const Tensor real = real_styles(after);
  const Tensor styles = real + style_noise * randn_like(real, rng_);
  return {draw({before, styles}), draw({after, styles}), shown};
}

// ---- 3. Comparing the editor with the decoder

ImageSet apply_route(const Editor& editor, const Route& route, ImageSet pictures) {
  for (const std::int32_t edit : route.edits) pictures = editor.apply(pictures, edit);
  return pictures;
}

// The mean over the pairs of pictures, for intensities in [0, 1].
double squared_distance(const ImageSet& first, const ImageSet& second) {
  double total = 0;
  for (std::size_t at = 0; at < first.pixels().size(); ++at) {
    total += std::pow((first.pixels()[at] - second.pixels()[at]) / 255.0, 2);
  }
  return total / static_cast<double>(first.count());
}

// True if the editor has learned the route's edits, they do change its source, and the decoder
// disagrees with the result more than it does on seen combinations.
bool Analogy::improves(const Editor& editor, const Route& route) {
  double usual_disagreement = 0, usual_change = std::numeric_limits<double>::infinity();
  for (const std::int32_t edit : route.edits) {
    if (editor.explained(edit) < least_explained) return false;
    usual_disagreement = std::max(usual_disagreement, editor.disagreement(edit));
    usual_change = std::min(usual_change, editor.usual_change(edit));
  }
  const Tensor styles = mixed_styles(route.source, route.target, compared_pictures_);
  const ImageSet sources = draw({Indices(compared_pictures_, route.source), styles});
  const ImageSet edited = apply_route(editor, route, sources);
  const ImageSet decoded = draw({Indices(compared_pictures_, route.target), styles});
  const double change = squared_distance(edited, sources);
  return change > least_change * usual_change &&
         squared_distance(edited, decoded) > tolerated_disagreement * usual_disagreement * change;
}

// ---- 4. Teaching the decoder

// Half of the examples are edited pictures. The others are what the decoder already draws for other
// combinations, so that those stay as they are.
DecoderExamples Analogy::decoder_examples(const Editor& editor, const std::vector<Route>& routes) {
  std::vector<Tensor> codes;
  std::vector<std::uint8_t> pixels;
  const auto add = [&](const StyledCodes& styled, const ImageSet& pictures) {
    codes.push_back(codes_of(styled));
    pixels.insert(pixels.end(), pictures.pixels().begin(), pictures.pixels().end());
  };

  const std::int64_t per_route = std::max<std::int64_t>(2, example_pictures_ / std::ssize(routes));
  for (const Route& route : routes) {
    const Tensor styles = mixed_styles(route.source, route.target, per_route);
    const ImageSet sources = draw({Indices(per_route, route.source), styles});
    add({Indices(per_route, route.target), styles}, apply_route(editor, route, sources));
  }

  // Every third group shows a route's source, which looks most like what is being changed.
  constexpr std::int64_t group = 8;
  for (std::int64_t kept = 0; kept < per_route * std::ssize(routes); kept += group) {
    const std::int64_t combination =
        kept / group % 3 == 0 ? pick_from(routes).source : rng_.below(table_.size());
    if (std::ranges::count(routes, combination, &Route::target) > 0) continue;
    const std::int64_t source =
        state_.counts[combination] > 0 ? combination : pick_from(set_.combinations);
    const StyledCodes styled{Indices(group, combination), mixed_styles(source, combination, group)};
    add(styled, draw(styled));
  }
  const Tensor all = concatenate(codes, 0);
  return {all, {batch_of(all.shape()[0], network_.frame().picture()), std::move(pixels)}};
}

// Returns false if it was stopped.
bool Analogy::teach_decoder(const DecoderExamples& examples) {
  Adam adam(network_.decoder_parameters(), {});
  std::vector<std::int64_t> rows(std::min(decoder_batch, network_.options().batch));
  BatchSlice slice(set_.parallel, std::ssize(rows), network_.decoder_parameters());
  for (std::int64_t step = 0; step < decoder_steps_; ++step) {
    for (std::int64_t& row : rows) row = rng_.below(examples.pictures.count());
    const Tensor logits = network_.decode(take_rows(examples.codes, slice.of(rows)));
    slice.backward(
        bce_with_logits(logits, network_.frame().load(examples.pictures, slice.of(rows))));
    adam.set_learning_rate(network_.options().learning_rate * rate_schedule(step, decoder_steps_));
    adam.step();
    if (!report_step()) return false;
  }
  return true;
}

// ---- What all four steps use

Analogy::Analogy(detail::VaeState& state, const TrainingSet& set, const ProgressCallback& progress,
                 const std::function<bool()>& stop)
    : state_(state),
      network_(*state.network),
      table_(set.table),
      set_(set),
      progress_(progress),
      stop_(stop),
      rng_(random_stream(network_.options().seed, Stream::analogy)),
      example_pictures_(std::clamp<std::int64_t>(most_bytes / network_.frame().picture().size(), 16,
                                                 most_pictures)),
      compared_pictures_(std::min(pictures_to_compare, example_pictures_)),
      editor_steps_(std::min(most_editor_steps, state.steps / 2)),
      decoder_steps_(std::min(most_decoder_steps, state.steps / 5)) {
  for (std::size_t index = 0; index < set.rows.size(); ++index) {
    rows_of_[set.combinations[index]].push_back(set.rows[index]);
  }
}

// The style of a random real picture of each combination -> [combinations.size(), latent].
Tensor Analogy::real_styles(const Indices& combinations) {
  std::vector<std::int64_t> rows;
  for (const std::int64_t combination : combinations) {
    rows.push_back(pick_from(rows_of_.at(combination)));
  }
  return posterior_means(network_, set_.pictures(rows), all_rows(std::ssize(rows)), combinations) -
         combination_means(state_, combinations);
}

// Returns [count, latent]. Half are the styles that a transfer from `source` would have, and half
// those that a sample of `target` would have.
Tensor Analogy::mixed_styles(std::int64_t source, std::int64_t target, std::int64_t count) {
  const LatentFit& fit = state_.fit.value();
  const Mixture& mixture = fit.mixtures[fit.mixture_of.values<std::int32_t>()[target]];
  return concatenate({real_styles(Indices(count / 2, source)),
                      cast(mixture.sample(count - count / 2, rng_).rows, DType::f32)},
                     0);
}

Tensor Analogy::codes_of(const StyledCodes& styled) const {
  return combination_means(state_, styled.combinations) + styled.styles;
}

ImageSet Analogy::draw(const StyledCodes& styled) const {
  const NoGrad no_grad;
  const Tensor codes = codes_of(styled);
  const auto decode = [&](std::span<const std::int64_t> rows) {
    return sigmoid(network_.decode(take_rows(codes, rows)));
  };
  return set_.parallel.render(network_.frame(), codes.shape()[0], decode);
}

// Returns false if the run is to stop.
bool Analogy::report_step() {
  ++steps_done_;
  if (progress_)
    progress_({"redrawing by analogy", steps_done_, editor_steps_ + decoder_steps_, ""});
  return !(stop_ && stop_());
}

}  // namespace

std::optional<Indices> redraw_by_analogy(detail::VaeState& state, const TrainingSet& set,
                                         const ProgressCallback& progress,
                                         const std::function<bool()>& stop) {
  if (state.steps < least_steps || std::ranges::count(state.counts, 0) == 0) return Indices();
  return Analogy(state, set, progress, stop).redraw();
}

}  // namespace polyad
