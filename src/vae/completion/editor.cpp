#include "vae/completion/editor.hpp"

#include <algorithm>

#include "polyad/optim.hpp"
#include "polyad/require.hpp"
#include "vae/completion/distortion.hpp"
#include "vae/rendering.hpp"
#include "vae/training/batch_share.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {
namespace {

constexpr std::int64_t width = 16;
constexpr double peak_rate = 4e-3;
constexpr double contrast = 4;  // Brings intensities to a deviation near 1.
constexpr double greatest_gain = 2;
// Faint, so that the network heeds it only for an edit that has a left and a right.
constexpr float mirrored_signal = 0.3F;

// The edit as a one-hot row, and in a last column whether the picture is mirrored.
Tensor conditions_for(std::span<const std::int32_t> edits, std::span<const Distortion> views,
                      std::int64_t edit_count) {
  std::vector<float> conditions(edits.size() * (edit_count + 1));
  for (std::size_t row = 0; row < edits.size(); ++row) {
    float* const condition = &conditions[row * (edit_count + 1)];
    condition[edits[row]] = 1;
    if (!views.empty() && views[row].mirrored) condition[edit_count] = mirrored_signal;
  }
  return tensor({std::ssize(edits), edit_count + 1}, std::span<const float>(conditions));
}

Tensor squared_lengths(const Tensor& pictures) {
  return sum(reshape(square(pictures), {pictures.shape()[0], -1}), 1);
}

}  // namespace

Editor::Editor(const Shape& picture, std::int64_t edit_count, Rng& rng, Ranks ranks)
    : frame_(Frame::for_dcgan(picture)), ranks_(std::move(ranks)), tallies_(edit_count) {
  std::int64_t outer = picture[2];
  for (int level = 0; level + 1 < frame_.depth(); ++level) {
    const std::int64_t inner = width << std::min(level, 2);
    const ConvOptions halving{.stride = 2, .padding = 1};
    ConvOptions doubling = halving;
    if (level > 0) doubling.activation = Activation::leaky_relu();
    levels_.push_back({add_module(join_text("down_", level),
                                  std::make_shared<Conv2d>(outer, inner, 4, rng, halving)),
                       add_module(join_text("up_", level), std::make_shared<ConvTranspose2d>(
                                                               inner, outer, 4, rng, doubling)),
                       add_parameter(join_text("bias_", level), zeros({edit_count + 1, inner}))});
    outer = inner;
  }
  const ConvOptions keeping{.padding = 1, .activation = Activation::leaky_relu()};
  middle_ = add_module("middle", std::make_shared<Conv2d>(outer, outer, 3, rng, keeping));
}

Tensor Editor::change(const Tensor& pictures, const Tensor& conditions) const {
  std::vector<Tensor> skips;
  Tensor hidden = contrast * (pictures - 0.3);
  for (const Level& level : levels_) {
    const Tensor bias = reshape(matmul(conditions, level.bias), {pictures.shape()[0], 1, 1, -1});
    hidden = skips.emplace_back(leaky_relu((*level.down)(hidden) + bias));
  }
  hidden = (*middle_)(hidden);
  for (std::size_t level = levels_.size(); level-- > 0;) {
    hidden = (*levels_[level].up)(hidden + skips[level]);
  }
  return hidden / contrast;
}

bool Editor::learn(const EditExamples& examples, std::int64_t steps, std::int64_t batch, Rng& rng,
                   const std::function<bool()>& proceed) {
  Adam adam(parameters(), {});
  const int reach = 1 << (levels_.size() - 1);
  std::vector<std::int64_t> all_pairs(batch);
  std::vector<std::int32_t> all_edits(batch);
  std::vector<Distortion> all_views(batch);
  BatchShare share(ranks_, batch, parameters());
  const auto rows = share.own(all_pairs);
  const auto edits = share.own(all_edits);
  const auto views = share.own(all_views);
  for (std::int64_t step = 0; step < steps; ++step) {
    for (std::int64_t at = 0; at < batch; ++at) {
      all_pairs[at] = rng.below(examples.before.count());
      all_edits[at] = examples.edits[all_pairs[at]];
      all_views[at] = random_distortion(reach, rng);
      all_views[at].mirrored = (step + at) % 2 == 1;
    }
    const Tensor before = distort(frame_.load(examples.before, rows), views);
    const Tensor wanted = distort(frame_.load(examples.after, rows), views) - before;
    const Tensor found = change(before, conditions_for(edits, views, std::ssize(tallies_)));
    if (10 * step >= 9 * steps && !share.is_stand_in()) {
      const Tensor changes = squared_lengths(wanted);
      const Tensor errors = squared_lengths(found.detach() - wanted);
      for (std::int64_t at = 0; at < std::ssize(edits); ++at) {
        ++tallies_[edits[at]].pairs;
        tallies_[edits[at]].change += changes.at({at});
        tallies_[edits[at]].error += errors.at({at});
      }
    }
    share.backward(squared_error(found, wanted));
    adam.set_learning_rate(peak_rate * rate_schedule(step, steps));
    adam.step();
    if (!proceed()) return false;
  }
  for (Tally& tally : tallies_) {
    double sums[] = {tally.pairs, tally.change, tally.error};
    sum_over(ranks_, sums);
    tally = {sums[0], sums[1], sums[2]};
  }
  return true;
}

double Editor::explained(std::int32_t edit) const {
  const Tally& tally = tallies_.at(edit);
  return tally.error < tally.change ? 1 - tally.error / tally.change : 0;
}

double Editor::usual_change(std::int32_t edit) const {
  return tallies_.at(edit).change / tallies_.at(edit).pairs;
}

// A least-squares prediction reaches only the explained share of the way. That is counted twice,
// because the pictures to edit are of a kind that the examples lack.
double Editor::gain(std::int32_t edit) const {
  return 1 / std::max(1 / greatest_gain, explained(edit) * explained(edit));
}

// With a true change t of length 1, a least-squares prediction p has p.p = p.t = explained.
double Editor::disagreement(std::int32_t edit) const {
  const double scale = gain(edit), share = explained(edit);
  return 1 + (1 - 2 * scale * share) / (scale * scale * share);
}

ImageSet Editor::apply(const ImageSet& pictures, std::int32_t edit) const {
  const NoGrad no_grad;
  return render_pictures(frame_, pictures.count(), ranks_, [&](std::span<const std::int64_t> rows) {
    const Tensor before = frame_.load(pictures, rows);
    const Tensor conditions =
        conditions_for(std::vector(rows.size(), edit), {}, std::ssize(tallies_));
    return clamp(before + gain(edit) * change(before, conditions), 0, 1);
  });
}

}  // namespace polyad
