#include <cmath>
#include <set>

#include "polyad/runtime.hpp"
#include "support/files.hpp"
#include "testing.hpp"
#include "vae/small_run.hpp"
#include "vae/training/trainer.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

VaeRun stopping_after(int steps, const std::string& path) {
  VaeRun run;
  run.path = path;
  run.resume = true;
  run.stop = [steps]() mutable { return steps-- == 0; };
  return run;
}

}  // namespace

TEST_CASE("an epoch meets every picture, in an order that depends only on the step", "[vae]") {
  const auto [images, labels] = small_set();
  const TrainingSet set =
      select_pictures(images, labels, {"shape=ring", "colour=green,size=small"});
  REQUIRE(set.size() == 60);
  BatchOrder order(set, 16, 3), jumping(set, 16, 3);
  REQUIRE(order.steps_per_epoch() == 4);
  const std::int64_t first_of_first_epoch = order.batch(0).rows[0];
  std::set<std::int64_t> met;
  for (int step = 4; step < 8; ++step) {
    const auto [rows, combinations] = order.batch(step);
    REQUIRE(rows.size() == 16);
    met.insert(rows.begin(), rows.end());
    CHECK(set.table.value(combinations[5], 0) == labels.attributes[0].labels[rows[5]]);
  }
  CHECK(met == std::set(set.rows.begin(), set.rows.end()));
  CHECK(order.batch(4).rows[0] != first_of_first_epoch);
  CHECK(std::ranges::equal(order.batch(6).rows, jumping.batch(6).rows));
}

TEST_CASE("a run that is stopped and resumed ends in the same bytes", "[vae]") {
  const auto [images, labels] = small_set();
  VaeOptions options = small_options();
  SECTION("with batch norm") { options.batch_norm = true; }
  SECTION("with the VampPrior") { options.prior = VaePrior::vamp; }
  SECTION("with an unlabelled attribute") { options.unlabelled = "colour"; }
  const TemporaryFolder folder;
  const std::string path = folder.path("model");
  for (const int steps : {0, 5, 3}) {
    CHECK_FALSE(train_vae(images, labels, options, stopping_after(steps, path)).finished());
  }
  CHECK(load_vae(path).state().step == 8);
  CHECK(train_vae(images, labels, options, stopping_after(99, path)).finished());
  const bool same = file_bytes(path) == bytes_of(train_vae(images, labels, options));
  CHECK(same);
  CHECK(train_vae(images, labels, options, stopping_after(0, path)).finished());
  CHECK(folder.names() == std::vector<std::string>{"model"});
}

TEST_CASE("a finished model stays until its successor is finished", "[vae]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  const std::string path = folder.path("model");
  VaeOptions options = small_options();
  save_vae(path, train_vae(images, labels, options));
  const std::string earlier = file_bytes(path);

  options.seed = 1;
  VaeRun run = stopping_after(3, path);
  CHECK_THROWS_WITH(train_vae(images, labels, options, run), ContainsSubstring("with seed"));
  run.resume = false;
  train_vae(images, labels, options, run);
  CHECK((file_bytes(path) == earlier));
  CHECK(load_vae(path + ".checkpoint").state().step == 3);

  const auto other = draw_shapes({.count = 90, .size = 8, .seed = 2});
  CHECK_THROWS_WITH(train_vae(other.images, labels, options, stopping_after(99, path)),
                    ContainsSubstring("other pictures"));
  train_vae(images, labels, options, stopping_after(99, path));
  CHECK(load_vae(path).options().seed == 1);
  CHECK(folder.names() == std::vector<std::string>{"model"});
}

TEST_CASE("starting anew loses no checkpoint", "[vae]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  VaeOptions options = small_options();
  for (const std::uint64_t seed : {0, 0, 1, 2}) {
    options.seed = seed;
    VaeRun run = stopping_after(3, folder.path("model"));
    run.resume = false;
    train_vae(images, labels, options, run);
  }
  CHECK(load_vae(folder.path("model.earlier")).state().step == 6);
  CHECK(load_vae(folder.path("model.earlier.2")).options().seed == 1);
  CHECK(load_vae(folder.path("model")).state().step == 3);
}

TEST_CASE("an interrupted run loses no finished model, whatever its name", "[vae]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  VaeOptions options = small_options();
  const std::string finished = bytes_of(train_vae(images, labels, options));
  for (const char* name : {"model", "model.checkpoint", "model.earlier"})
    folder.write(name, finished);
  options.seed = 1;
  VaeRun run = stopping_after(3, folder.path("model"));
  run.resume = false;
  CHECK_FALSE(train_vae(images, labels, options, run).finished());
  for (const char* name : {"model", "model.earlier", "model.earlier.2"})
    CHECK((file_bytes(folder.path(name)) == finished));
}

TEST_CASE("one seed gives the same model at any thread count", "[vae]") {
  const auto [images, labels] = draw_shapes({.count = 150, .size = 16});
  VaeOptions options = small_options();
  options.batch_norm = true;
  options.batch = 50;
  std::set<std::string> models;
  for (const int threads : {1, 2, 5}) {
    set_thread_count(threads);
    models.insert(bytes_of(train_vae(images, labels, options)));
  }
  set_thread_count(0);
  CHECK(models.size() == 1);
}

TEST_CASE("a diverging run stops with advice and keeps a sound checkpoint", "[vae]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  VaeOptions options = small_options();
  options.learning_rate = GENERATE(30.0, 1e30);
  VaeRun run;
  run.path = folder.path("model");
  run.checkpoint_seconds = 0;
  CHECK_THROWS_WITH(train_vae(images, labels, options, run),
                    ContainsSubstring("lower --learning-rate"));
  const Vae kept = load_vae(run.path);
  CHECK_FALSE(kept.finished());
  CHECK(max(abs(kept.embed(images, kept.label(images, labels)))).item() < 100);
}

TEST_CASE("an output that cannot be written is found before the first step", "[vae]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  VaeRun run;
  run.path = folder.write("file", "") + "/model";
  run.progress = [](const Progress&) { FAIL("training began"); };
  CHECK_THROWS_AS(train_vae(images, labels, small_options(), run), InputError);
}

TEST_CASE("a device gets no checkpoints beside it", "[vae]") {
  CHECK(VaeRun{.path = "/dev/null"}.checkpoint_path().empty());
}

TEST_CASE("a huge encoder output leaves the KL term finite", "[vae]") {
  const auto [images, labels] = small_set();
  const Trainer trainer(images, labels, small_options());
  const Autoencoder& network = *trainer.state().network;
  const Posterior code = network.posterior(tensor({1, 8}, {0, 0, 0, 0, 1e30, -1e30, 500, 0}),
                                           label_batch(network.table(), all_rows(1)));
  CHECK(std::isfinite(gaussian_kl(code.mean, code.log_var).item()));
}

TEST_CASE("awkward sets train", "[vae]") {
  VaeOptions options = small_options();
  options.hold_out = {};
  options.batch_norm = true;
  // One picture over a whole batch, one in all, grey and not square, and a single pixel.
  const Shape shape =
      GENERATE(Shape{17, 8, 8, 3}, Shape{1, 8, 8, 3}, Shape{20, 7, 22, 1}, Shape{40, 1, 1, 1});
  auto [images, labels] = draw_noise(shape, 0);
  SECTION("as they are") {}
  SECTION("all black") { images = ImageSet(shape, std::vector<std::uint8_t>(shape.size())); }
  SECTION("with one attribute") { labels.attributes.pop_back(); }
  const Vae model = train_vae(images, labels, options);
  Rng rng;
  CHECK(model.sample(model.combination(""), shape[0], rng).shape() == shape);
  CHECK(all_finite(to_model_file(model.state()).tensors));
}

TEST_CASE("wrong training options are refused by name", "[vae]") {
  LabelledImages set = small_set();
  Labels& labels = set.labels;
  const auto refused = [&](const auto& change, const std::string& words) {
    VaeOptions options = small_options();
    change(options);
    CHECK_THROWS_WITH(train_vae(set.images, labels, options), ContainsSubstring(words));
  };
  refused([](VaeOptions& o) { o.hold_out = {"coluor=green"}; }, "did you mean 'colour'");
  refused([](VaeOptions& o) { o.hold_out = {"colour=grene"}; }, "did you mean 'green'");
  refused([](VaeOptions& o) { o.hold_out = {"green"}; }, "ATTRIBUTE=VALUE");
  refused([](VaeOptions& o) { o.hold_out = {"size=small,SIZE=large"}; }, "twice");
  refused([](VaeOptions& o) { o.hold_out = {" "}; }, "empty");
  refused([](VaeOptions& o) { o.hold_out = {"size=small", "size=large"}; }, "no pictures are left");
  refused([](VaeOptions& o) { o.rank = 0; }, "rank");
  refused([](VaeOptions& o) { o.unlabelled = "mood"; }, "mood:2");
  labels.attributes.resize(17, labels.attributes.back());
  refused([](VaeOptions&) {}, "--attributes");
}
