// The judges borrow the VAE's encoder, its batches and its learning-rate schedule, so this file
// uses the library's internals.
#include "experiments/vae/judges.hpp"

#include <algorithm>

#include "backend/device.hpp"
#include "experiments/vae/streams.hpp"
#include "polyad/files.hpp"
#include "polyad/model_file.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"
#include "vae/model/dcgan.hpp"
#include "vae/model/priors.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {
namespace {

constexpr std::int64_t levels = 6;  // Of each channel, in the histogram.
constexpr std::int64_t bins = levels * levels * levels;
constexpr double histogram_suffices = 0.99;  // The accuracy at which no convolution is needed.
// How many pictures each network sees in all, unless the options give the epochs.
constexpr std::int64_t convolutional_budget = 360000, histogram_budget = 40000;

enum class Judge { convolutional, histogram };

// The square root keeps the background, which fills most of a picture, from drowning the rest.
// Only the first three channels count.
// images [count, height, width, channels] -> [rows.size(), bins]
Tensor colour_histograms(const ImageSet& images, std::span<const std::int64_t> rows) {
  const OnHost on_host;  // The host does the counting.
  Tensor counts = zeros({std::ssize(rows), bins});
  float* histogram = counts.mutable_values<float>().data();
  for (const std::int64_t row : rows) {
    const std::span<const std::uint8_t> pixels = images.picture(row);
    const auto bin = [&](std::size_t at) { return pixels[at] * levels / 256; };
    for (std::size_t at = 0; at < pixels.size(); at += images.channels()) {
      ++histogram[(bin(at) * levels + bin(at + 1)) * levels + bin(at + 2)];
    }
    histogram += bins;
  }
  return sqrt(counts / static_cast<double>(images.height() * images.width()));
}

std::int64_t epochs_within(std::int64_t budget, const TrainingSet& set) {
  return std::clamp<std::int64_t>(budget / set.size(), 1, 60);
}

}  // namespace

// Each of the two networks gives logits for the values of all attributes.
class Judges::Networks : public Module {
 public:
  Networks(const TrainingSet& set, std::uint64_t seed);

  Judge judge_of(std::size_t attribute) const {
    return by_histogram_.values<float>()[attribute] != 0 ? Judge::histogram : Judge::convolutional;
  }
  std::vector<Combination> classify(const ImageSet& images,
                                    std::span<const std::int64_t> rows) const;

  // Trains the histogram's network, and assigns to it the attributes that it gets right.
  void choose_judges(const LabelledImages& real, const JudgeOptions& options);
  void train(Judge judge, const TrainingSet& set, std::int64_t epochs, const JudgeOptions& options);

  // `identity` stands for the pictures and the options of the training. load() returns false
  // unless the file holds judges with the same one.
  bool load(const std::string& path, const std::string& identity);
  void save(const std::string& path, const std::string& identity) const;

 private:
  // -> [rows.size(), the values of all attributes]
  Tensor logits(Judge judge, const ImageSet& images, std::span<const std::int64_t> rows) const {
    return judge == Judge::histogram ? (*histogram_)(colour_histograms(images, rows))
                                     : (*convolutional_)(frame_.load(images, rows));
  }
  std::size_t attributes() const { return table_.attributes().size(); }

  CombinationTable table_;
  Frame frame_;
  std::shared_ptr<Layer> convolutional_;
  std::shared_ptr<Sequential> histogram_;
  Tensor by_histogram_;  // [attributes], 1 or 0. As a buffer, it is saved with the weights.
};

Judges::Networks::Networks(const TrainingSet& set, std::uint64_t seed)
    : table_(set.table), frame_(Frame::for_dcgan(picture_shape(set.images))) {
  Rng rng = experiment_rng(seed, ExperimentStream::judges);
  convolutional_ = add_module(
      "convolutional",
      dcgan_encoder(frame_, table_.value_count(), {.width = 16, .batch_norm = true}, rng));
  histogram_ = add_module("histogram", std::make_shared<Sequential>());
  histogram_->add(Linear(bins, 64, rng, Activation::relu()))
      .add(Linear(64, table_.value_count(), rng));
  by_histogram_ = add_buffer("by_histogram", zeros({std::ssize(table_.attributes())}));
}

std::vector<Combination> Judges::Networks::classify(const ImageSet& images,
                                                    std::span<const std::int64_t> rows) const {
  const NoGrad no_grad;
  std::vector<Combination> found(rows.size(), Combination(attributes()));
  in_batches(rows, frame_, [&](std::size_t first, std::span<const std::int64_t> batch) {
    Tensor from_pixels, from_histogram;  // Each network runs only if an attribute needs it.
    for (std::size_t attribute = 0; attribute < attributes(); ++attribute) {
      const Judge judge = judge_of(attribute);
      Tensor& all_logits = judge == Judge::histogram ? from_histogram : from_pixels;
      if (!all_logits.defined()) all_logits = logits(judge, images, batch);
      const Tensor values = argmax(logits_of(table_, all_logits, attribute));
      std::size_t index = first;
      for (const std::int32_t value : values.values<std::int32_t>())
        found[index++][attribute] = value;
    }
  });
  return found;
}

void Judges::Networks::choose_judges(const LabelledImages& real, const JudgeOptions& options) {
  const auto [training, validation] = split_off_test(real, options.seed);
  const TrainingSet set = select_pictures(training.images, training.labels);
  require(set.size() > 0, "no pictures are left for the judges: each lacks a label");
  train(Judge::histogram, set, epochs_within(histogram_budget, set), options);

  by_histogram_.assign(ones(by_histogram_.shape()));
  const std::vector<std::int64_t> rows = labelled_rows(validation);
  const std::vector<Combination> found = classify(validation.images, rows);
  Tally tally(attributes());
  for (std::size_t index = 0; index < rows.size(); ++index)
    tally.add(found[index], combination_at(validation.labels, rows[index]));
  std::ranges::transform(
      tally.accuracy(), by_histogram_.mutable_values<float>().begin(),
      [](double accuracy) { return accuracy >= histogram_suffices ? 1.0F : 0.0F; });
}

void Judges::Networks::train(Judge judge, const TrainingSet& set, std::int64_t epochs,
                             const JudgeOptions& options) {
  const bool is_histogram = judge == Judge::histogram;
  const std::int64_t batch = std::min<std::int64_t>(set.size(), set.size() < 8192 ? 32 : 128);
  BatchOrder order(set, batch, options.seed);
  Adam adam(is_histogram ? histogram_->parameters() : convolutional_->parameters(),
            {.weight_decay = 0.05});
  const std::int64_t steps = epochs * order.steps_per_epoch();
  set_training(true);
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto [rows, combinations] = order.batch(step);
    const Tensor all_logits = logits(judge, set.images, rows);
    const LabelBatch labels = label_batch(table_, combinations);
    Tensor loss = zeros({});
    for (std::size_t attribute = 0; attribute < attributes(); ++attribute) {
      // The histogram's network tries every attribute, and the other learns those that are left.
      if (!is_histogram && judge_of(attribute) == Judge::histogram) continue;
      loss = loss + cross_entropy(logits_of(table_, all_logits, attribute), labels[attribute]);
    }
    if (!loss.requires_grad()) break;  // No attribute is left.
    loss.backward();
    adam.set_learning_rate((is_histogram ? 1e-2 : 3e-3) * rate_schedule(step, steps));
    adam.step();
    if (options.progress && !is_histogram)
      options.progress({"training the judges", step + 1, steps, ""});
  }
  set_training(false);
}

bool Judges::Networks::load(const std::string& path, const std::string& identity) try {
  const ModelFile file = read_model_file(path);
  file.require_kind("judges");
  if (file.text("trained_on") != identity) return false;
  load_state(file.tensors);
  set_training(false);
  return true;
} catch (const InputError&) {
  return false;  // The caller has already decided that the file may be replaced.
}

void Judges::Networks::save(const std::string& path, const std::string& identity) const {
  ModelFile file = ModelFile::of_kind("judges");
  file.metadata["trained_on"] = identity;
  file.tensors = state();
  write_model_file(path, file);
}

Judges::Judges(const LabelledImages& real, const JudgeOptions& options) {
  const TrainingSet set = select_pictures(real.images, real.labels);
  const auto networks = std::make_shared<Networks>(set, options.seed);
  networks_ = networks;
  const std::int64_t epochs =
      options.epochs > 0 ? options.epochs : epochs_within(convolutional_budget, set);
  const std::string identity = join_text(set.fingerprint(), ' ', epochs, ' ', options.seed);
  const bool has_file = !options.path.empty();
  if (has_file && networks->load(options.path, identity)) return;

  if (has_file) require_writable(options.path);
  if (real.images.channels() >= 3 && set.size() > 1) networks->choose_judges(real, options);
  networks->train(Judge::convolutional, set, epochs, options);
  if (has_file) networks->save(options.path, identity);
}

bool Judges::uses_histogram(std::size_t attribute) const {
  return networks_->judge_of(attribute) == Judge::histogram;
}

std::vector<Combination> Judges::classify(const ImageSet& images,
                                          std::span<const std::int64_t> rows) const {
  return networks_->classify(images, rows);
}

void Tally::add(const Combination& found, const Combination& wanted) {
  ++pictures_;
  for (std::size_t attribute = 0; attribute < right_.size(); ++attribute) {
    if (found[attribute] == wanted[attribute]) ++right_[attribute];
  }
}

std::vector<double> Tally::accuracy() const {
  std::vector<double> fractions = right_;
  for (double& fraction : fractions) fraction /= static_cast<double>(pictures_);
  return fractions;
}

}  // namespace polyad
