// MLC-VAE (Georgopoulos, Chrysos, Pantic and Panagakis 2020): learns from labelled pictures, and
// draws combinations of attributes that were missing from them.
//
//   VaeOptions options;
//   options.hold_out = {"object=bag,colour=orange"};
//   Vae model = train_vae(images, labels, options);
//   ImageSet bags = model.sample(model.combination("object=bag,colour=orange"), 16, rng);
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/images.hpp"
#include "polyad/model_file.hpp"
#include "polyad/nn.hpp"
#include "polyad/progress.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// For each attribute, the index of one of its values, or `any_value`.
using Combination = std::vector<std::int32_t>;
inline constexpr std::int32_t any_value = -1;

/// The most pixels that a picture may have along either side.
inline constexpr std::int64_t largest_vae_side = 1024;

/// How the labels shape the distribution of the latent code.
enum class VaePrior {
  tucker,  ///< Its mean has main effects, and interactions in Tucker form.
  cp,      ///< The same in CP form.
  linear,  ///< Main effects only.
  full,    ///< Interactions without factors: one vector for each combination.
  cvae,    ///< A baseline: N(0, I), with the combination given to encoder and decoder.
  vamp,    ///< As `cvae`, but the prior is a mixture of the posteriors of learned pictures.
};

std::string to_string(VaePrior prior);
VaePrior parse_vae_prior(std::string_view name);

/// How much time to spend. It sets the networks' size and the length of training, where those are
/// left to the data.
enum class VaeEffort {
  quick,   ///< Small networks, and no critic. The pictures are right but soft.
  normal,  ///< About three times as long.
  best,    ///< About five times as long again.
};

std::string to_string(VaeEffort effort);
VaeEffort parse_vae_effort(std::string_view name);

/// The encoder maps pictures in [0, 1], of shape [batch, height, width, channels], to [batch,
/// outputs]. The decoder maps [batch, inputs] to the logits of such pictures.
struct VaeNetworkSizes {
  std::int64_t height = 0, width = 0, channels = 0;
  std::int64_t outputs = 0, inputs = 0;
};

/// Networks of your own. To resume exactly, they must keep all their state in Module::state().
struct VaeNetworks {
  std::function<std::shared_ptr<Layer>(const VaeNetworkSizes&, Rng&)> encoder, decoder;
};

/// A setting of 0 is chosen from the data, unless its comment says otherwise.
struct VaeOptions {
  /// Pictures to leave out. Each entry names values, as in "digit=2,colour=orange".
  std::vector<std::string> hold_out;
  /// An attribute to infer from the pictures. Its values are called "1", "2" and so on. If the
  /// labels have an attribute of that name, it is used for `hold_out` and hidden from training.
  std::string unlabelled;
  std::int64_t unlabelled_values = 0;

  /// These four do not affect training. The model records how its pictures were read, so that
  /// later pictures can be read in the same way. See ImageOptions.
  std::int64_t crop_height = 0, crop_width = 0;
  Background background = Background::white;
  std::int64_t white_level = 0;  ///< 0 and 65535 both mean each format's own white.

  VaePrior prior = VaePrior::tucker;
  std::int64_t rank = 4;    ///< The CP or Tucker rank of each interaction.
  std::int64_t order = 0;   ///< The most attributes in one interaction.
  std::int64_t latent = 0;  ///< The length of the code.
  std::int64_t width = 0;   ///< The channels of the outermost convolution.
  bool batch_norm = false;
  VaeNetworks networks;  ///< By default, a DCGAN decoder and its mirror image.

  std::int64_t epochs = 0;
  std::int64_t batch = 0;
  double learning_rate = 2e-3;
  double beta = 0;  ///< The weight of the KL term.
  /// Also train on pictures of the missing combinations that are made from seen ones, by analogy or
  /// by retouching, where that is shown to help. It has no effect on `plain` runs or on the
  /// baselines.
  bool analogy = true;
  /// The paper's procedure with nothing added: a constant rate, unweighted losses, and samples
  /// from N(M(y), I). See paper_vae_options().
  bool plain = false;
  std::uint64_t seed = 0;
  /// By default `normal`, or that of the run that is resumed.
  std::optional<VaeEffort> effort;
  /// Also learn from pictures that lack some of their labels, by guessing those. It has no effect
  /// on `plain` runs, or with an `unlabelled` attribute. A picture with no label is always left
  /// out.
  bool guess_labels = true;
  /// Take each pixel as Gaussian, and so sum squared errors, in place of the Bernoulli loss. This
  /// is meant for `plain` runs: the choice of beta and the sharpening assume the Bernoulli scale.
  bool gaussian_pixels = false;
};

/// The options with `plain` set, and with the paper's 50 epochs, learning rate and beta. The paper
/// leaves the likelihood and the layers open. Gaussian pixels and batch norm reach its figure on
/// MNIST.
VaeOptions paper_vae_options();

/// Makes later pictures be read as a model's were. It takes the background and the white level from
/// the model's options, where `options` leave them open.
void read_as_recorded(const VaeOptions& recorded, ImageOptions& options);

/// What the training pictures say about one combination.
struct CombinationReport {
  Combination values;
  std::int64_t pictures = 0;
  /// False if it is missing, and no chain of seen combinations connects its values.
  bool determined = true;
  /// For a missing combination, this is 1 - e / d, and at least 0. e is the expected error of its
  /// pictures, and d is how much the smallest change of an attribute usually changes a picture. It
  /// is 0 for an undetermined combination, and NaN if there is no estimate. A combination with
  /// only a few pictures, where the others have many, is rated in the same way. The rest have 1.
  double trust = 1;
  bool redrawn = false;  ///< See VaeOptions::analogy.
};

/// Drawing a combination with less trust than this deserves a warning.
inline constexpr double low_trust = 0.4;
/// "high" from 0.7, "fair" from `low_trust`, "low" below that, and "unknown" for NaN.
std::string_view trust_in_words(double trust);

/// The loss per picture, averaged over a stretch of training that ends at `epoch`.
struct VaeLoss {
  double epoch = 0;
  double total = 0, reconstruction = 0, divergence = 0;
};

enum class VaeSampling {
  fitted,  ///< The completed table of means, plus a fitted residual, if the model has them.
  prior,   ///< The trained prior alone, as in the paper.
};

namespace detail {
struct VaeState;
}

/// A trained model. It never changes, is cheap to copy, and serves many threads at once.
class Vae {
 public:
  explicit Vae(std::shared_ptr<const detail::VaeState> state) : state_(std::move(state)) {}

  /// The options of its training, with the values that were chosen from the data filled in.
  const VaeOptions& options() const;
  /// The attributes' names and values. Their `labels` are empty.
  const std::vector<Attribute>& attributes() const;
  Shape picture_shape() const;  ///< (height, width, channels)
  /// Every combination, with the last attribute varying fastest.
  std::vector<CombinationReport> combinations() const;
  /// How many training pictures had this combination, which needs a value for every attribute.
  std::int64_t training_pictures(const Combination& combination) const;
  /// How many had the median picture's combination. Many rare combinations do not lower it.
  std::int64_t typical_pictures() const;
  /// At most `count` other combinations without pictures, whose pictures would do most to pin this
  /// one down, best first. It needs a value for every attribute.
  std::vector<Combination> most_helpful(const Combination& combination, std::int64_t count) const;
  const std::vector<VaeLoss>& losses() const;
  bool finished() const;                 ///< False for a checkpoint.
  std::int64_t step() const;             ///< The training steps that are done.
  std::int64_t steps() const;            ///< The training steps of the whole run.
  std::int64_t parameter_count() const;  ///< How many values it has learned.
  /// What save_vae writes beside the tensors. docs/formats.md lists the keys.
  std::map<std::string, std::string> metadata() const;

  /// Reads "digit=2,colour=orange", regardless of case. Attributes not named get `any_value`.
  Combination combination(std::string_view text) const;
  std::string describe(const Combination& combination) const;

  /// Draws new pictures. Where the combination has `any_value`, each picture gets a random value.
  ImageSet sample(const Combination& combination, std::int64_t count, Rng& rng,
                  VaeSampling sampling = VaeSampling::fitted) const;
  /// The same into the caller's memory, for as many pictures as that holds. Once the pool is warm,
  /// it allocates nothing.
  void sample(std::span<const std::int32_t> combination, std::span<std::uint8_t> pixels, Rng& rng,
              VaeSampling sampling = VaeSampling::fitted) const;

  /// Each picture's combination. Values come from `known` where it has them, and are otherwise
  /// the likeliest ones.
  std::vector<Combination> label(const ImageSet& images, const Labels& known = {}) const;
  /// The posterior means, [count, latent].
  Tensor embed(const ImageSet& images, std::span<const Combination> labels) const;
  /// The pictures with their attributes changed to the target's values. Where the target has
  /// `any_value`, each picture keeps its own.
  ImageSet transfer(const ImageSet& images, std::span<const Combination> labels,
                    const Combination& target) const;
  /// The same into the caller's memory, which may be the pictures' own.
  void transfer(const ImageSet& images, std::span<const Combination> labels,
                const Combination& target, std::span<std::uint8_t> pixels) const;
  /// `steps` pictures of one random style, along the line from one combination to another.
  ImageSet interpolate(const Combination& from, const Combination& to, std::int64_t steps,
                       Rng& rng) const;

  const detail::VaeState& state() const { return *state_; }  ///< For the library's own use.

 private:
  std::shared_ptr<const detail::VaeState> state_;
};

/// The generator that `polyad vae sample --seed` and the C API's polyad_vae_sample use. With it,
/// Vae::sample draws the same pictures as they do for a combination that fixes every attribute.
Rng vae_sampling_rng(std::uint64_t seed);

/// How a training run reports and keeps its work. None of this affects the result.
struct VaeRun {
  /// Where to save the model, and checkpoints on the way. If it is empty, nothing is saved.
  /// A finished model that is already there stays until the new one is finished.
  std::string path;
  double checkpoint_seconds = 20;
  /// Continue from the checkpoint, if there is one. The model gets the bytes of an unbroken run's.
  bool resume = false;
  /// Asked at every step. If true, a checkpoint is saved and the unfinished model is returned.
  std::function<bool()> stop;
  /// Called before the first step, and now and then. The model is valid during the call only.
  std::function<void(const Vae&)> observe;
  ProgressCallback progress;
  /// Each rank passes its own pictures and their labels. All get the model that one process would
  /// learn from those pictures in the ranks' order, to within rounding. Only rank 0 reads and
  /// writes `path`. Any rank can `stop`.
  Ranks ranks;

  /// Where checkpoints would go if the run started now. Usually that is `path` itself, so that it
  /// always holds a model that opens. It is `path` plus ".checkpoint" if that file exists, or if
  /// `path` holds anything but a checkpoint. It is empty unless `path` can be an ordinary file.
  std::string checkpoint_path() const;
  /// If the run finds another run's file where its checkpoints go, it keeps a copy under this name:
  /// `path` plus ".earlier", ".earlier.2" and so on, whichever is the first that is free.
  std::string set_aside_path() const;
  /// With `resume`, the options of the saved run, if there is one. They say how to read the
  /// pictures again. Like train_vae, it throws InputError if `path` cannot be written. It is
  /// collective.
  std::optional<VaeOptions> options_to_resume(const VaeNetworks& networks = {}) const;
};

/// Throws Error, with advice, if the run diverges.
Vae train_vae(const ImageSet& images, const Labels& labels, const VaeOptions& options = {},
              const VaeRun& run = {});

void save_vae(const std::string& path, const Vae& model);
/// A model with networks of your own needs the same ones again.
Vae load_vae(const std::string& path, const VaeNetworks& networks = {});
Vae load_vae(const ModelFile& file, const VaeNetworks& networks = {});

}  // namespace polyad
#pragma GCC visibility pop
