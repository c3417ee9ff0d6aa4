#include "experiments/vae/judges.hpp"

#include <algorithm>

#include "backend/device.hpp"
#include "polyad/files.hpp"
#include "polyad/model_file.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"
#include "vae/dcgan.hpp"
#include "vae/priors.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr std::int64_t levels = 6;  // Of each channel, in the histogram.
constexpr std::int64_t bins = levels * levels * levels;
constexpr std::int64_t pictures_to_meet = 360000, histograms_to_meet = 40000;
constexpr double histogram_suffices = 0.99;

Tensor colour_histograms(const ImageSet& images, std::span<const std::int64_t> rows) {
  const OnHost on_host;  // The host does the counting.
  Tensor counts = zeros({std::ssize(rows), bins});
  float* histogram = counts.mutable_values<float>().data();
  for (const std::int64_t row : rows) {
    const std::span<const std::uint8_t> pixels = images.picture(row);
    const auto bin = [&](std::size_t at) { return pixels[at] * levels / 256; };
    for (std::size_t at = 0; at < pixels.size(); at += 3) {
      ++histogram[(bin(at) * levels + bin(at + 1)) * levels + bin(at + 2)];
    }
    histogram += bins;
  }
  return sqrt(counts / static_cast<double>(images.height() * images.width()));
}

std::int64_t epochs_to_meet(std::int64_t pictures, const TrainingSet& set) {
  return std::clamp<std::int64_t>(pictures / set.size(), 1, 60);
}

}  // namespace

Judges::Judges(const TrainingSet& set, const JudgeOptions& options)
    : table_(set.table), frame_(Frame::for_dcgan(picture_shape(set.images))) {
  Rng rng = random_stream(options.seed, Stream::judges);
  convolutional_ = add_module(
      "convolutional",
      dcgan_encoder(frame_, table_.value_count(), {.width = 16, .batch_norm = true}, rng));
  histogram_ = add_module("histogram", std::make_shared<Sequential>());
  histogram_->add(Linear(bins, 64, rng, Activation::relu()))
      .add(Linear(64, table_.value_count(), rng));
  by_histogram_ = add_buffer("by_histogram", zeros({std::ssize(table_.extents())}));

  const std::int64_t epochs =
      options.epochs > 0 ? options.epochs : epochs_to_meet(pictures_to_meet, set);
  const std::string identity = join_text(set.fingerprint(), ' ', epochs, ' ', options.seed);
  if (load(options.path, identity)) return;
  if (set.images.channels() == 3 && set.size() > 1) choose_histograms(set, options);
  train(false, set, epochs, options);
  if (options.path.empty()) return;
  ModelFile file = ModelFile::of_kind("judges");
  file.metadata["trained_on"] = identity;
  file.tensors = state();
  write_model_file(options.path, file);
}

bool Judges::load(const std::string& path, const std::string& identity) {
  if (path.empty()) return false;
  try {
    const ModelFile file = read_model_file(path);
    file.require_kind("judges");
    if (file.text("trained_on") == identity) {
      load_state(file.tensors);
      set_training(false);
      return true;
    }
  } catch (const InputError&) {
    // There are no judges to use again. The caller has decided that the file may be replaced.
  }
  require_writable(path);
  return false;
}

void Judges::choose_histograms(const TrainingSet& set, const JudgeOptions& options) {
  const auto [learning, checking] = split_off_test(set, options.seed);
  train(true, learning, epochs_to_meet(histograms_to_meet, learning), options);
  by_histogram_.assign(ones(by_histogram_.shape()));
  const std::vector<double> accuracy =
      agreement(table_, classify(set.images, checking.rows), checking.cells);
  std::ranges::transform(accuracy, by_histogram_.mutable_values<float>().begin(),
                         [](double share) { return share >= histogram_suffices ? 1.0F : 0.0F; });
}

Tensor Judges::logits(bool histogram, const ImageSet& images,
                      std::span<const std::int64_t> rows) const {
  return histogram ? (*histogram_)(colour_histograms(images, rows))
                   : (*convolutional_)(frame_.load(images, rows));
}

void Judges::train(bool histogram, const TrainingSet& set, std::int64_t epochs,
                   const JudgeOptions& options) {
  const std::int64_t batch = std::min<std::int64_t>(set.size(), set.size() < 8192 ? 32 : 128);
  BatchOrder order(set, batch, options.seed);
  Adam adam(histogram ? histogram_->parameters() : convolutional_->parameters(),
            {.weight_decay = 0.05});
  const std::int64_t steps = epochs * order.steps_per_epoch();
  set_training(true);
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto [rows, cells] = order.batch(step);
    const Tensor all_logits = logits(histogram, set.images, rows);
    const LabelBatch labels = label_batch(table_, cells);
    Tensor loss = zeros({});
    for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
      if (!histogram && uses_histogram(mode)) continue;
      loss = loss + cross_entropy(logits_of(table_, all_logits, mode), labels[mode]);
    }
    if (!loss.requires_grad()) break;
    loss.backward();
    adam.set_learning_rate((histogram ? 1e-2 : 3e-3) * rate_schedule(step, steps));
    adam.step();
    if (options.progress && !histogram)
      options.progress({"training the judges", step + 1, steps, ""});
  }
  set_training(false);
}

std::vector<std::int64_t> Judges::classify(const ImageSet& images,
                                           std::span<const std::int64_t> rows) const {
  const NoGrad no_grad;
  std::vector<std::int64_t> cells(rows.size());
  in_batches(rows, frame_, [&](std::size_t first, std::span<const std::int64_t> part) {
    Tensor from_pixels, from_histogram;
    for (std::size_t mode = 0; mode < table_.modes(); ++mode) {
      Tensor& all_logits = uses_histogram(mode) ? from_histogram : from_pixels;
      if (!all_logits.defined()) all_logits = logits(uses_histogram(mode), images, part);
      const Tensor values = argmax(logits_of(table_, all_logits, mode));
      std::size_t index = first;
      for (const std::int32_t value : values.values<std::int32_t>()) {
        cells[index++] += value * table_.stride(mode);
      }
    }
  });
  return cells;
}

std::vector<double> agreement(const CombinationTable& table, std::span<const std::int64_t> found,
                              std::span<const std::int64_t> wanted) {
  std::vector<double> shares(table.modes());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (table.value(found[index], mode) == table.value(wanted[index], mode)) ++shares[mode];
    }
    shares[mode] /= static_cast<double>(found.size());
  }
  return shares;
}

TrainTest split_off_test(const TrainingSet& set, std::uint64_t seed) {
  require(set.size() > 1, "judging needs more than one labelled picture");
  TrainTest parts{{set.images, set.table, {}, {}}, {set.images, set.table, {}, {}}};
  const std::vector<std::int64_t> order =
      random_stream(seed, Stream::split).permutation(set.size());
  for (std::size_t index = 0; index < order.size(); ++index) {
    (order[index] % 6 == 0 ? parts.test : parts.train).add(set.rows[index], set.cells[index]);
  }
  return parts;
}

}  // namespace polyad
