#include "vae/detail/retouching.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>

#include "polyad/optim.hpp"
#include "vae/detail/distortion.hpp"
#include "vae/detail/retoucher.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr std::int64_t batch_size = 8, batches_to_judge = 16;
// The result has at most these sizes. With fewer pictures for each target, the decoder would learn
// them by heart.
constexpr std::int64_t most_pictures = 1024, most_numbers = 1 << 24, least_each = 32;
constexpr double peak_rate = 4e-3;
// The decoder's pictures are left alone unless their errors exceed the real ones' by this much. And
// retouching must do better, and leave less than this fraction of the unedited pictures' excess.
constexpr double least_excess = 0.1, most_remaining = 0.8;
// The root mean squares of the change that are tried, as multiples of the examples' own.
constexpr std::array strengths{1.0, 1.5};
// The decoder averages over the places where the change lands, which weakens it.
constexpr double emphasis = 1.4;
constexpr double mask_level = 20;  // As a multiple of the mean squared change.

// [batch, height, width, channels] -> [batch, 1, 1, 1]
Tensor picture_means(const Tensor& pictures) {
  return reshape(mean(reshape(pictures, {pictures.shape()[0], -1}), 1), {-1, 1, 1, 1});
}

std::int64_t room_for_pictures(const Frame& frame) {
  return std::min(most_pictures, most_numbers / frame.padded().size());
}

class Retouching {
 public:
  Retouching(const detail::VaeState& state, std::span<const LocalEdit> edits, const Reader& reader,
             const DataParallel& parallel)
      : state_(state),
        edits_(edits),
        reader_(reader),
        rng_(random_stream(state.network->options().seed, Stream::retouching)),
        retoucher_(state.network->frame().padded(), std::ssize(edits), rng_),
        slice_(parallel, batch_size, retoucher_.parameters()) {}

  Retouched run(std::int64_t steps) {
    // 1. Find the edits whose targets the decoder draws unclearly, and learn those. Where real
    //    pictures leave much doubt, some combinations leave more, and an edit would only
    //    caricature.
    const double needless = std::max(least_excess, reader_.real_error());
    std::vector<std::int32_t> needed;
    std::vector<double> own_errors;
    for (std::int32_t edit = 0; edit < std::ssize(edits_); ++edit) {
      own_errors.push_back(
          excess_error(edit, [&](const Pairs& pairs) { return draw(pairs.codes); }));
      if (own_errors.back() > needless) needed.push_back(edit);
    }
    if (needed.empty()) return {};
    for (std::int64_t step = 0; step < steps; ++step) learn(needed, rate_schedule(step, steps));

    // 2. The retoucher is timid on pictures of a new kind, so the reader chooses each edit's size.
    std::vector<std::pair<std::int32_t, double>> kept;
    for (const std::int32_t edit : needed) {
      const double unit = size_in_examples(edit);
      const auto error_at = [&](double strength) {
        return excess_error(edit,
                            [&](const Pairs& pairs) { return retouched(pairs, strength * unit); });
      };
      std::array errors = strengths;
      std::ranges::transform(strengths, errors.begin(), error_at);
      const auto best = std::ranges::min_element(errors);
      if (*best < std::min(own_errors[edit], most_remaining * error_at(0))) {
        kept.emplace_back(edit, emphasis * strengths[best - errors.begin()] * unit);
      }
    }
    return kept.empty() ? Retouched() : results(kept);
  }

 private:
  // Samples before an edit, and the codes that have the same residuals after it.
  struct Pairs {
    Tensor edits, before, codes;
    std::vector<std::int64_t> combinations;  // After the edit.
  };

  static std::vector<std::uint64_t> seeds_from(Rng& rng) {
    std::vector<std::uint64_t> seeds(batch_size);
    for (std::uint64_t& seed : seeds) seed = rng.bits();
    return seeds;
  }

  Tensor draw(const Tensor& codes) const {
    const NoGrad no_grad;
    return sigmoid(state_.network->decode(codes));
  }

  // One pair for each seed, which ends in a target or an example of one of the edits.
  Pairs draw_pairs(std::span<const std::int32_t> edits, std::span<const std::uint64_t> seeds,
                   bool of_targets) const {
    std::vector<std::int32_t> chosen;
    std::vector<std::int64_t> befores, afters;
    std::vector<Tensor> rows;
    for (const std::uint64_t seed : seeds) {
      Rng rng(seed);
      const LocalEdit& edit = edits_[chosen.emplace_back(edits[rng.below(std::ssize(edits))])];
      const std::vector<std::int64_t>& choices = of_targets ? edit.targets : edit.examples;
      afters.push_back(choices[rng.below(std::ssize(choices))]);
      befores.push_back(state_.network->table().with_value(afters.back(), edit.mode, edit.from));
      // The picture whose residual it is comes out sharper. In the examples the two take turns at
      // that, or the retoucher would learn to blur.
      const std::array owner{of_targets || rng.below(2) == 0 ? befores.back() : afters.back()};
      rows.push_back(draw_residuals(state_, owner, VaeSampling::fitted, rng));
    }
    const Tensor residuals = concatenate(rows, 0);
    return {tensor({std::ssize(chosen)}, std::span<const std::int32_t>(chosen)),
            draw(residuals + combination_means(state_, befores)),
            residuals + combination_means(state_, afters), afters};
  }

  // The examples are distorted, because the targets' pictures will not be quite like them.
  void learn(std::span<const std::int32_t> edits, double rate) {
    const std::vector<std::uint64_t> seeds = seeds_from(rng_);
    const Pairs pairs = draw_pairs(edits, slice_.of(seeds), false);
    const Distortion distort = Distortion::strong(state_.network->frame().padded(), rng_);
    const Tensor before = distort(pairs.before);
    const Tensor miss = before + retoucher_(before, pairs.edits) - distort(draw(pairs.codes));
    slice_.backward(sum(abs(miss)) / static_cast<double>(miss.shape()[0]));
    adam_.set_learning_rate(peak_rate * rate);
    adam_.step();
  }

  // The retoucher also blurs whatever differs within its pairs by chance. So its change is kept
  // only where, on average over 3 by 3 pixels, it is much larger than elsewhere in the picture.
  Tensor retouched(const Pairs& pairs, double size) const {
    const NoGrad no_grad;
    const Tensor change = retoucher_(pairs.before, pairs.edits);
    const Tensor power = mean(square(avg_pool2d(change, 3, 1, 1)), 3, true);
    const Tensor kept = change * (power / (power + mask_level * picture_means(power) + 1e-12));
    return clamp(pairs.before + size * kept / sqrt(picture_means(square(kept)) + 1e-12), 0, 1);
  }

  // The mean of a figure over pairs of the edit, which are the same each time.
  double mean_over_pairs(std::int32_t edit, bool of_targets, const auto& figure) const {
    Rng rng = random_stream(state_.network->options().seed, Stream::retouching, 1);
    double total = 0;
    for (std::int64_t batch = 0; batch < batches_to_judge; ++batch) {
      const std::vector<std::uint64_t> seeds = seeds_from(rng);
      total += figure(draw_pairs({&edit, 1}, slice_.of(seeds), of_targets), Rng(rng.bits()));
    }
    return slice_.whole_mean(total / batches_to_judge);
  }

  // The reader's errors on these pictures of the edit's targets, beyond those on real pictures.
  double excess_error(std::int32_t edit,
                      const std::function<Tensor(const Pairs&)>& pictures) const {
    return mean_over_pairs(edit, true, [&](const Pairs& pairs, Rng noise) {
      return reader_.excess_error(pictures(pairs), pairs.combinations,
                                  {noise, slice_.first(), batch_size});
    });
  }

  double size_in_examples(std::int32_t edit) const {
    return std::sqrt(mean_over_pairs(edit, false, [&](const Pairs& pairs, Rng /*noise*/) {
      return mean(square(draw(pairs.codes) - pairs.before)).item();
    }));
  }

  Retouched results(std::span<const std::pair<std::int32_t, double>> kept) {
    Retouched result;
    for (const auto& [edit, size] : kept) {
      std::ranges::copy(edits_[edit].targets, std::back_inserter(result.combinations));
    }
    const std::int64_t each =
        room_for_pictures(state_.network->frame()) / std::ssize(result.combinations);
    std::vector<Tensor> codes, pictures;
    for (const auto& [edit, size] : kept) {
      for (std::int64_t done = 0; done < each * std::ssize(edits_[edit].targets);
           done += batch_size) {
        const Pairs pairs = draw_pairs({&edit, 1}, seeds_from(rng_), true);
        codes.push_back(pairs.codes);
        pictures.push_back(retouched(pairs, size));
      }
    }
    result.codes = concatenate(codes, 0);
    result.pictures = concatenate(pictures, 0);
    return result;
  }

  const detail::VaeState& state_;
  std::span<const LocalEdit> edits_;
  const Reader& reader_;
  Rng rng_;
  Retoucher retoucher_;
  Adam adam_{retoucher_.parameters(), {}};
  BatchSlice slice_;
};

}  // namespace

std::int64_t most_retouched(const Frame& frame) { return room_for_pictures(frame) / least_each; }

Retouched retouch(const detail::VaeState& state, std::span<const LocalEdit> edits,
                  const Reader& reader, const DataParallel& parallel, std::int64_t steps) {
  if (edits.empty()) return {};
  return Retouching(state, edits, reader, parallel).run(steps);
}

}  // namespace polyad
