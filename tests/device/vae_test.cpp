// The VAE on a device, against the CPU.
#include <algorithm>

#include "backend/cuda/instances.hpp"
#include "experiments/vae/timing.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"
#include "vae/training/trainer.hpp"

namespace polyad::testing {
namespace {

struct Variant {
  const char* name;
  void (*change)(VaeOptions& options);
};

const std::vector<Variant> variants = {
    {"tucker", [](VaeOptions&) {}},
    {"cp with batch norm", [](VaeOptions& o) { o.prior = VaePrior::cp, o.batch_norm = true; }},
    {"full", [](VaeOptions& o) { o.prior = VaePrior::full; }},
    {"cvae", [](VaeOptions& o) { o.prior = VaePrior::cvae; }},
    {"vamp", [](VaeOptions& o) { o.prior = VaePrior::vamp; }},
    {"unlabelled", [](VaeOptions& o) { o.unlabelled = "size"; }},
};

VaeOptions next_variant() {
  const Variant variant = GENERATE(from_range(variants));
  UNSCOPED_INFO(variant.name);
  VaeOptions options = small_options();
  variant.change(options);
  return options;
}

std::vector<double> losses_of(Trainer& trainer, int steps) {
  std::vector<double> losses(steps);
  std::ranges::generate(losses, [&] { return trainer.step(); });
  return losses;
}

int largest_difference(const ImageSet& first, const ImageSet& second) {
  REQUIRE(first.shape() == second.shape());
  int largest = 0;
  for (std::size_t i = 0; i < first.pixels().size(); ++i)
    largest = std::max(largest, std::abs(first.pixels()[i] - second.pixels()[i]));
  return largest;
}

TEST_CASE("every kind of VAE trains to the CPU's losses", "[device][vae]") {
  const LabelledImages data = small_set();
  const VaeOptions options = next_variant();
  const auto train = [&](const std::string& device) {
    const OnDevice on_device(device);
    Trainer trainer(data.images, data.labels, options);
    return losses_of(trainer, 10);
  };
  CHECK(relative_error(train(test_device()), train("cpu")) < 1e-4);
}

TEST_CASE("a warm step uploads its batch, reads its losses, and allocates nothing",
          "[device][vae]") {
  const OnDevice on_device;
  const LabelledImages data = small_set();
  const VaeOptions options = next_variant();
  Trainer trainer(data.images, data.labels, options);
  losses_of(trainer, 2);
  const DeviceCounts& counts = chosen_device()->counts();
  const Index uploaded = counts.uploaded_bytes, downloaded = counts.downloaded_bytes;
  const Index waits = counts.waits, allocations = counts.allocations;
  trainer.step();
  const Index pictures = options.batch * 8 * 8 * 3, labels = options.batch * 3 * 4;
  CHECK(counts.uploaded_bytes - uploaded > pictures);
  CHECK(counts.uploaded_bytes - uploaded <= pictures + labels);
  CHECK(counts.downloaded_bytes - downloaded == 3 * 4);
  CHECK(counts.waits - waits == 1);
  CHECK(counts.allocations == allocations);
}

TEST_CASE("a step of the benchmark makes few launches, and waits once", "[device][vae]") {
  const OnDevice on_device("emulated");
  struct DryRun {
    DryRun() { emulated::set_dry_run(true); }
    ~DryRun() { emulated::set_dry_run(false); }
  } const dry_run;
  const auto [size, ceiling] = GENERATE(table<int, int>({{32, 100}, {64, 180}}));
  TimingOptions options{.runs = 1, .size = size};
  options.model.width = 32;
  options.model.latent = size;
  options.model.batch = 128;
  options.model.batch_norm = size == 64;
  const Timing timing = time_training_step(options);
  CHECK(timing.launches > 20);
  CHECK(timing.launches <= ceiling);
  CHECK(timing.waits == 1);
}

TEST_CASE("a run repeats exactly on a device, and resumes on either side", "[device][vae]") {
  const LabelledImages data = small_set();
  VaeOptions options = small_options();
  options.batch_norm = true;
  const auto train = [&](const std::string& first, const std::string& second) {
    const OnDevice on_device(first);
    Trainer before(data.images, data.labels, options);
    losses_of(before, 2);
    const ModelFile checkpoint = before.checkpoint();
    use_device(second);
    Trainer after(data.images, data.labels, options);
    after.restore(checkpoint);
    return losses_of(after, 3);
  };
  const std::string device = test_device();
  const std::vector<double> expected = train(device, device);
  CHECK(train(device, device) == expected);
  CHECK(relative_error(train("cpu", device), expected) < 1e-4);
  CHECK(relative_error(train(device, "cpu"), expected) < 1e-4);
}

TEST_CASE("a VAE is finished, and draws, as on the CPU", "[device][vae]") {
  const LabelledImages data = small_set();
  const auto train = [&](const std::string& device) {
    const OnDevice on_device(device);
    return train_vae(data.images, data.labels, small_options());
  };
  const Vae expected = train("cpu"), actual = train(test_device());
  REQUIRE(actual.finished());
  CHECK(relative_error(actual.state().fit->means, expected.state().fit->means) < 1e-3);
  CHECK(actual.state().fit->redrawn == expected.state().fit->redrawn);

  const Combination missing = expected.combination("shape=ring,colour=orange");
  const auto draw = [&](const Vae& model, const std::string& device) {
    const OnDevice on_device(device);
    Rng rng(1);
    const ImageSet drawn = model.sample(missing, 5, rng);
    const std::vector labels(5, model.combination("shape=ring,colour=orange,size=large"));
    return std::pair(drawn, model.transfer(drawn, labels, model.combination("colour=green")));
  };
  const auto [samples, transfers] = draw(expected, "cpu");
  for (const auto& [model, device] : {std::pair(expected, test_device()), {actual, "cpu"}}) {
    const auto [other_samples, other_transfers] = draw(model, device);
    CHECK(largest_difference(other_samples, samples) <= 1);
    CHECK(largest_difference(other_transfers, transfers) <= 1);
  }
}

// The emulation is slow, so the CPU takes most steps. The device takes those around each border.
TEST_CASE("every stage of a long run goes on a device as on the CPU", "[device][vae]") {
  const LabelledImages data = staged_set();
  const OnDevice on_cpu("cpu");
  Trainer expected(data.images, data.labels, staged_options());
  const std::int64_t steps = expected.state().steps;
  REQUIRE(steps > staged_training_steps);
  for (const std::int64_t border : {staged_training_steps / 4, staged_training_steps, steps}) {
    CAPTURE(border);
    while (expected.state().step < border - 2) expected.step();
    const ModelFile checkpoint = parse_model_file(serialize_model_file(expected.checkpoint()), "");
    const auto go_on = [&](Trainer& trainer) {
      losses_of(trainer, border == steps ? 2 : 4);
      const Vae model = border == steps ? trainer.finish() : trainer.model();
      Rng rng(1);
      return model.sample({3, 2}, 4, rng, VaeSampling::prior);
    };
    const ImageSet pictures = go_on(expected);
    const OnDevice on_device;
    Trainer actual(data.images, data.labels, staged_options());
    actual.restore(checkpoint);
    CHECK(largest_difference(go_on(actual), pictures) <= 2);
    CHECK(relative_error(actual.state().rehearsal.errors, expected.state().rehearsal.errors) < 0.2);
    if (border < steps) continue;
    const CombinationReport report = actual.model().combinations().back();
    CHECK(report.redrawn);
    CHECK(report.trust == Approx(expected.model().combinations().back().trust).margin(0.01));
  }
}

}  // namespace
}  // namespace polyad::testing
