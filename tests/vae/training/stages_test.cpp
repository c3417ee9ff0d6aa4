// Runs that are long enough to rehearse, learn and sharpen.
#include <algorithm>
#include <cmath>
#include <set>

#include "backend/kernels.hpp"
#include "support/files.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("a run resumes to the same bytes within each stage and at its borders", "[vae]") {
  LabelledImages data = staged_set();
  VaeOptions options = staged_options();
  bool rehearses = true, at_borders = false;
  SECTION("with stand-ins") { at_borders = true; }
  SECTION("with batch norm, and labels to guess") {
    options.batch_norm = true;
    for (const int row : {0, 13, 27}) data.labels.attributes[1].labels[row] = any_value;
  }
  SECTION("with an unlabelled attribute") {
    options.unlabelled = "b";
    rehearses = false;
  }

  // The unbroken run shows where the borders are.
  std::set<std::int64_t> stops;
  std::string stage, stages;
  const auto note_borders = [&](const Progress& now) {
    const std::string word(now.detail.substr(0, now.detail.find_first_of(" ,")));
    if (word == stage) return;
    stages += (stage = word) + ' ';
    stops.insert(now.done + 30);
    if (at_borders) stops.insert({now.done - 1, now.done, now.total - 1});
  };
  const RuntimeScope one_thread(std::string(active_kernels()), 1);
  const Vae unbroken = train_vae(data.images, data.labels, options, {.progress = note_borders});
  REQUIRE(stages == (rehearses ? "rehearsing epoch sharpening " : "epoch sharpening "));
  if (at_borders) CHECK(unbroken.combinations().back().redrawn);

  const TemporaryFolder folder;
  std::int64_t done = 0;
  VaeRun run{.path = folder.path("model"), .resume = true};
  run.progress = [&](const Progress& now) { done = now.done; };
  for (const std::int64_t stop : stops) {
    CAPTURE(stop);
    // The first step of each stage sets it up, and gets another thread count.
    set_thread_count(stop == done + 1 ? 2 : 1);
    run.stop = [&] { return done == stop; };
    CHECK_FALSE(train_vae(data.images, data.labels, options, run).finished());
    const Vae saved = load_vae(run.path);
    REQUIRE(saved.step() == stop);
    Rng rng;
    CHECK(saved.sample(saved.combination(""), 1, rng).count() == 1);
  }
  run.stop = {};
  set_thread_count(at_borders ? 2 : 1);
  train_vae(data.images, data.labels, options, run);
  CHECK((file_bytes(run.path) == bytes_of(unbroken)));
  for (const auto& [name, values] : read_model_file(run.path).tensors) {
    CHECK_FALSE((name.starts_with("sharpening.") || name.starts_with("optimizer.")));
  }
}

TEST_CASE("awkward pictures and networks of one's own pass through all stages", "[vae]") {
  const auto [shape, own_networks] = GENERATE(table<Shape, bool>({{{1, 1, 1}, false},
                                                                  {{9, 1, 3}, false},
                                                                  {{5, 7, 4}, false},
                                                                  {{1, 1, 3}, true},
                                                                  {{1, 9, 1}, true},
                                                                  {{70, 2, 1}, true},
                                                                  {{7, 3, 4}, true}}));
  CAPTURE(to_string(shape), own_networks);
  const auto [images, labels] = staged_set(shape);
  VaeOptions options = staged_options();
  options.width = 2;
  if (own_networks) options.networks = dense_networks();
  const Vae model = train_vae(images, labels, options);
  REQUIRE(model.finished());
  CHECK(model.steps() > staged_training_steps);
  CHECK_FALSE(model.state().rehearsal.errors.empty());
  const Vae loaded = load_vae(to_model_file(model.state()), options.networks);
  const double trust = loaded.combinations().back().trust;
  CHECK((trust >= 0 && trust <= 1));
  Rng rng;
  CHECK(loaded.sample({3, 2}, images.count(), rng).shape() == images.shape());
}

TEST_CASE("pictures that are all alike pass through all stages", "[vae]") {
  const auto [images, labels] =
      set_of({4, 3}, 5, [](const Combination&) { return Picture(4, 4, 1); });
  const Vae model = train_vae(images, labels, staged_options());
  CHECK(all_finite(to_model_file(model.state()).tensors));
  Rng rng;
  CHECK(std::ranges::max(model.sample({3, 2}, 4, rng).pixels()) < 10);
}

TEST_CASE("quick runs, baselines and the paper's procedure have no critic", "[vae]") {
  const auto [images, labels] = staged_set();
  VaeOptions options = staged_options();
  bool rehearses = false;
  SECTION("quick") {
    options.effort = VaeEffort::quick;
    rehearses = true;
  }
  SECTION("a baseline") { options.prior = VaePrior::cvae; }
  SECTION("plain") { options.plain = true; }
  const Vae model = train_vae(images, labels, options, {.stop = [] { return true; }});
  CHECK(model.steps() == staged_training_steps);
  CHECK(model.state().rehearsal.hidden.empty() != rehearses);
}
