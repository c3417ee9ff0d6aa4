// Files that a release wrote. Every later one must open them, so they are never written anew.
#include <filesystem>

#include "experiments/vae/datasets.hpp"
#include "support/files.hpp"
#include "testing.hpp"
#include "vae/state.hpp"

using namespace polyad;

namespace {

// Plain arithmetic, since a change to a generator of pictures must not disown the checkpoints.
LabelledImages stripes() {
  std::vector<std::uint8_t> pixels;
  Attribute row{"row", {"a", "b", "c"}, {}}, shade{"shade", {"dim", "bright"}, {}};
  for (int picture = 0; picture < 48; ++picture) {
    row.labels.push_back(picture % 3);
    shade.labels.push_back(picture % 2);
    for (int at = 0; at < 16; ++at) {
      pixels.push_back(picture % 2 * 120 + (at / 4 == picture % 3 ? 80 + picture : 0));
    }
  }
  return {{{48, 4, 4, 1}, pixels}, {{row, shade}, {}}};
}

// The runs also set the latent size, the batch, the epochs and beta, which resuming must find.
VaeOptions options_of(const std::string& name) {
  VaeOptions options;
  options.hold_out = {"row=c,shade=dim"};
  options.prior = parse_vae_prior(name);
  options.batch_norm = name == "cp";
  if (name == "linear") options.unlabelled = "shade";
  options.width = 2;
  options.learning_rate = 0.02;
  return options;
}

std::string saved(const std::string& name) {
  return testing::source_path("tests/vae/format_1/" + name + ".safetensors");
}

}  // namespace

TEST_CASE("a checkpoint of format version 1 resumes, and ends as its unbroken run did", "[vae]") {
  const auto [name, last_loss] = GENERATE(table<std::string, double>({{"tucker", 14.1077},
                                                                      {"cp", 12.6292},
                                                                      {"linear", 12.2194},
                                                                      {"full", 12.2253},
                                                                      {"cvae", 11.2016},
                                                                      {"vamp", 12.6610}}));
  CAPTURE(name);
  const testing::TemporaryFolder folder;
  const VaeRun run{.path = folder.path("model"), .resume = true};
  std::filesystem::copy_file(saved(name + "_checkpoint"), run.path);
  REQUIRE(load_vae(run.path).state().step == 10);
  const auto [images, labels] = stripes();
  const Vae model = train_vae(images, labels, options_of(name), run);
  CHECK(model.finished());
  CHECK(model.state().step == 20);
  CHECK(model.losses().back().total == Approx(last_loss).epsilon(1e-3));
}

TEST_CASE("a long run from before there were stages resumes, and keeps its length", "[vae]") {
  const testing::TemporaryFolder folder;
  LabelledImages data = stripes();
  Labels& labels = data.labels;
  // The program wrote this one, and it sorts the values.
  labels.attributes[1].values = {"bright", "dim"};
  for (std::int32_t& label : labels.attributes[1].labels) label = 1 - label;
  const auto resume = [&](const std::string& name, int steps) {
    const VaeRun run{
        .path = folder.path(name), .resume = true, .stop = [&] { return steps-- == 0; }};
    if (!path_exists(run.path)) std::filesystem::copy_file(saved("long_checkpoint"), run.path);
    return train_vae(data.images, labels, options_of("tucker"), run);
  };
  const Vae model = resume("once", 1000);
  CHECK(model.finished());
  CHECK(model.step() == 300);
  CHECK(model.state().rehearsal.hidden.empty());
  CHECK(model.losses().back().total < 9);  // An untrained model has over 11.
  CHECK(resume("twice", 10).step() == 54);
  resume("twice", 1000);
  CHECK((testing::file_bytes(folder.path("twice")) == testing::file_bytes(folder.path("once"))));
}

TEST_CASE("a model of format version 1 knows what was redrawn", "[vae]") {
  const Vae model = load_vae(saved("redrawn"));
  for (const CombinationReport& report : model.combinations()) {
    CHECK(report.redrawn == (model.describe(report.values) == "row=c,shade=dim"));
  }
}

TEST_CASE("a checkpoint of format version 2 draws, and resumes its sharpening", "[vae]") {
  const testing::TemporaryFolder folder;
  const VaeRun run{.path = folder.path("model"), .resume = true};
  std::filesystem::copy_file(
      testing::source_path("tests/vae/format_2/sharpening_checkpoint.safetensors"), run.path);
  const Vae stored = load_vae(run.path);
  REQUIRE(stored.step() == 300);
  CHECK(stored.state().rehearsal.errors.size() == 1);
  const auto [images, labels] = stripes();
  VaeOptions options = options_of("tucker");
  options.width = 0;
  const Vae resumed = train_vae(images, labels, options, run);
  CHECK(resumed.finished());
  CHECK(resumed.step() == 320);
  for (const Vae& model : {stored, resumed}) {
    Rng rng(1);
    const ImageSet drawn = model.sample(model.combination("row=a,shade=bright"), 1, rng);
    CHECK(drawn.pixels()[1] > drawn.pixels()[13] + 40);  // The stripe is in the first line.
  }
}
