// A warm training step must not call malloc, and must give the same weights on any thread count.
#include "backend/kernels.hpp"
#include "experiments/vae/datasets.hpp"
#include "support/allocations.hpp"
#include "vae/scenes.hpp"
#include "vae/training/trainer.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

VaeOptions small_options(bool batch_norm) {
  VaeOptions options;
  options.width = 8;
  options.latent = 32;
  options.batch = 36;
  options.epochs = 10;
  options.batch_norm = batch_norm;
  return options;
}

}  // namespace

TEST_CASE("One seed gives the same weights on 1, 2 and 5 threads", "[training]") {
  const LabelledImages data = draw_noise({100, 32, 32, 3}, 0);
  for (const bool batch_norm : {false, true}) {
    const auto train = [&](int threads) {
      const RuntimeScope scope(std::string(active_kernels()), threads);
      Trainer trainer(data.images, data.labels, small_options(batch_norm));
      for (int step = 0; step < 4; ++step) trainer.step();
      return trainer.checkpoint().tensors;
    };
    const NamedTensors expected = train(1);
    for (const int threads : {2, 5}) {
      for (const auto& [name, values] : train(threads)) {
        INFO(name << " on " << threads << " threads");
        CHECK(identical(values, expected.at(name)));
      }
    }
  }
}

#ifdef POLYAD_COUNTS_ALLOCATIONS

TEST_CASE("A warm training step never calls malloc", "[training]") {
  const LabelledImages data = draw_noise({100, 32, 32, 3}, 0);
  for (const bool batch_norm : {false, true}) {
    for (const int threads : {1, 2}) {
      const RuntimeScope scope(std::string(active_kernels()), threads);
      release_cached_memory();
      Trainer trainer(data.images, data.labels, small_options(batch_norm));
      const std::int64_t steps_per_epoch = trainer.state().steps / 10;
      const auto allocations_in_epoch = [&] {
        return allocations_in([&] {
          for (int step = 0; step < steps_per_epoch; ++step) trainer.step();
        });
      };
      INFO(threads << " threads" << (batch_norm ? ", batch norm" : ""));
      CHECK(allocations_in_epoch() > 0);
      CHECK(allocations_in_epoch() + allocations_in_epoch() == 0);
    }
  }
}

TEST_CASE("A warm step never calls malloc in any stage, unless it reviews the pictures",
          "[training]") {
  const LabelledImages data = staged_set();
  const RuntimeScope scope(std::string(active_kernels()), 1);
  release_cached_memory();
  Trainer trainer(data.images, data.labels, staged_options());
  // The last of these falls between the start of sharpening and its first review.
  for (const std::int64_t first :
       {std::int64_t{10}, std::int64_t{150}, staged_training_steps + 3}) {
    while (trainer.state().step < first) trainer.step();
    INFO(trainer.status());
    CHECK(allocations_in([&] {
            for (int step = 0; step < 8; ++step) trainer.step();
          }) == 0);
  }
  CHECK(trainer.status() == "sharpening");
}

#endif
