// A warm training step must not call malloc, and must give the same weights on any thread count.
#include "backend/kernels.hpp"
#include "experiments/vae/datasets.hpp"
#include "support/allocations.hpp"
#include "vae/training/trainer.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

VaeOptions small_options(bool batch_norm) {
  VaeOptions options;
  options.width = 8;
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
      const auto allocations_in_epoch = [&] {
        return allocations_in([&] {
          for (int step = 0; step < trainer.steps_per_epoch(); ++step) trainer.step();
        });
      };
      INFO(threads << " threads" << (batch_norm ? ", batch norm" : ""));
      CHECK(allocations_in_epoch() > 0);
      CHECK(allocations_in_epoch() + allocations_in_epoch() == 0);
    }
  }
}

#endif
