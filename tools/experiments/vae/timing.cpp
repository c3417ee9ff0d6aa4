// The public API only trains whole runs. To time single steps, this file uses the library's
// internals.
#include "experiments/vae/timing.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "backend/device.hpp"
#include "experiments/vae/datasets.hpp"
#include "vae/training/trainer.hpp"

namespace polyad {
namespace {

constexpr std::int64_t warm_up_runs = 3;
constexpr std::int64_t least_pictures = 512;

LabelledImages pictures_for(const TimingOptions& options) {
  const std::int64_t count = std::max(least_pictures, options.model.batch);
  return draw_noise({count, options.size, options.size, options.channels}, options.model.seed);
}

// An epoch has at least one step, so this plans enough of them.
VaeOptions with_enough_epochs(const TimingOptions& options) {
  VaeOptions model = options.model;
  model.epochs = warm_up_runs + options.runs;
  return model;
}

template <class Work>
Timing time_runs(std::int64_t runs, const Work& work) {
  Timing timing;
  std::vector<double> times;
  times.reserve(runs);
  for (std::int64_t run = -warm_up_runs; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    if (Device* const device = chosen_device()) {
      const DeviceCounts& counts = device->counts();
      const Index launches = counts.launches, waits = counts.waits;
      work();
      timing.launches = counts.launches - launches;
      timing.waits = counts.waits - waits;
      device->synchronize();
    } else {
      work();
    }
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run >= 0) times.push_back(time.count());
  }
  std::ranges::sort(times);
  timing.milliseconds = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
  return timing;
}

}  // namespace

Timing time_training_step(const TimingOptions& options) {
  const LabelledImages data = pictures_for(options);
  Trainer trainer(data.images, data.labels, with_enough_epochs(options));
  return time_runs(options.runs, [&] { trainer.step(); });
}

Timing time_sampling(const TimingOptions& options) {
  const LabelledImages data = pictures_for(options);
  // Untrained weights take as long as trained ones.
  const Vae model = Trainer(data.images, data.labels, with_enough_epochs(options)).finish();
  const Combination any = model.combination("");
  Rng rng(options.model.seed);
  return time_runs(options.runs, [&] { model.sample(any, options.model.batch, rng); });
}

double peak_resident_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace polyad
