#include "vae/analogy/editor.hpp"

#include <algorithm>
#include <utility>

#include "polyad/optim.hpp"
#include "polyad/require.hpp"
#include "vae/analogy/distortion.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {
namespace {

constexpr std::int64_t width = 16;
constexpr double peak_rate = 4e-3;
constexpr double contrast = 4;  // Brings intensities to a deviation near 1.
constexpr double greatest_gain = 2;
// The network is told when a picture is mirrored, but only faintly. So it uses that only for an
// edit whose left and right differ.
constexpr float mirrored_signal = 0.3F;

// Returns [batch, edit_count + 1]: each edit as a one-hot row, and then the signal for mirroring.
Tensor conditions_for(std::span<const std::int32_t> edits, std::span<const Distortion> distortions,
                      std::int64_t edit_count) {
  std::vector<float> conditions(edits.size() * (edit_count + 1));
  for (std::size_t row = 0; row < edits.size(); ++row) {
    float* const condition = &conditions[row * (edit_count + 1)];
    condition[edits[row]] = 1;
    if (!distortions.empty() && distortions[row].mirrored) condition[edit_count] = mirrored_signal;
  }
  return tensor({std::ssize(edits), edit_count + 1}, std::span<const float>(conditions));
}

// pictures [batch, height, width, channels] -> [batch]
Tensor squared_lengths(const Tensor& pictures) {
  return sum(reshape(square(pictures), {pictures.shape()[0], -1}), 1);
}

}  // namespace

Editor::Editor(const Shape& picture, std::int64_t edit_count, Rng& rng, DataParallel parallel)
    : frame_(Frame::for_dcgan(picture)), parallel_(std::move(parallel)), totals_(edit_count) {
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

// pictures [batch, height, width, channels], and their conditions -> what to add to each picture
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
  const int most_shift = 1 << (levels_.size() - 1);
  std::vector<std::int64_t> all_pairs(batch);
  std::vector<std::int32_t> all_edits(batch);
  std::vector<Distortion> all_distortions(batch);
  BatchSlice slice(parallel_, batch, parameters());
  // These three are views of the lists above, which each step fills anew.
  const auto rows = slice.of(all_pairs);
  const auto edits = slice.of(all_edits);
  const auto distortions = slice.of(all_distortions);
  for (std::int64_t step = 0; step < steps; ++step) {
    for (std::int64_t at = 0; at < batch; ++at) {
      all_pairs[at] = rng.below(examples.before.count());
      all_edits[at] = examples.edits[all_pairs[at]];
      all_distortions[at] = random_distortion(most_shift, rng);
      all_distortions[at].mirrored = (step + at) % 2 == 1;
    }
    const Tensor before = distort(frame_.load(examples.before, rows), distortions);
    const Tensor wanted = distort(frame_.load(examples.after, rows), distortions) - before;
    const Tensor found = change(before, conditions_for(edits, distortions, std::ssize(totals_)));
    // The last tenth of the steps measures how well each edit has been learned.
    if (10 * step >= 9 * steps && !slice.is_padding()) {
      const Tensor changes = squared_lengths(wanted);
      const Tensor errors = squared_lengths(found.detach() - wanted);
      for (std::int64_t at = 0; at < std::ssize(edits); ++at) {
        ++totals_[edits[at]].pairs;
        totals_[edits[at]].change += changes.at({at});
        totals_[edits[at]].error += errors.at({at});
      }
    }
    slice.backward(squared_error(found, wanted));
    adam.set_learning_rate(peak_rate * rate_schedule(step, steps));
    adam.step();
    if (!proceed()) return false;
  }
  for (Totals& totals : totals_) {
    double sums[] = {totals.pairs, totals.change, totals.error};
    parallel_.sum(sums);
    totals = {sums[0], sums[1], sums[2]};
  }
  return true;
}

double Editor::explained(std::int32_t edit) const {
  const Totals& totals = totals_.at(edit);
  return totals.error < totals.change ? 1 - totals.error / totals.change : 0;
}

double Editor::usual_change(std::int32_t edit) const {
  return totals_.at(edit).change / totals_.at(edit).pairs;
}

// The factor by which apply() strengthens the predicted change. Least squares shrinks a prediction
// by the fraction e that it explains, which 1 / e would undo. This uses 1 / e^2, because the
// pictures to edit are of a kind that the examples lack, and the prediction is weaker still on
// them.
double Editor::gain(std::int32_t edit) const {
  return 1 / std::max(1 / greatest_gain, explained(edit) * explained(edit));
}

// Scale the true change t to length 1. A least-squares prediction p then has p.p = p.t = explained,
// and the result is |gain p - t|^2 / |gain p|^2.
double Editor::disagreement(std::int32_t edit) const {
  const double scale = gain(edit), fraction = explained(edit);
  return 1 + (1 - 2 * scale * fraction) / (scale * scale * fraction);
}

ImageSet Editor::apply(const ImageSet& pictures, std::int32_t edit) const {
  const NoGrad no_grad;
  return parallel_.render(frame_, pictures.count(), [&](std::span<const std::int64_t> rows) {
    const Tensor before = frame_.load(pictures, rows);
    const Tensor conditions =
        conditions_for(std::vector(rows.size(), edit), {}, std::ssize(totals_));
    return clamp(before + gain(edit) * change(before, conditions), 0, 1);
  });
}

}  // namespace polyad
