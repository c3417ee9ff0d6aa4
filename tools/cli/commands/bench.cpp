// polyad bench step and sample
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "backend/device.hpp"
#include "cli/vae/options.hpp"
#include "experiments/vae/datasets.hpp"
#include "polyad/runtime.hpp"
#include "vae/training/trainer.hpp"

namespace polyad::cli {
namespace {

constexpr std::int64_t warm_up_runs = 3;
constexpr std::int64_t least_pictures = 512;

VaeOptions bench_defaults() {
  VaeOptions options;
  options.width = 32;
  options.latent = 32;
  options.batch = 128;
  options.beta = 1;
  options.learning_rate = 5e-4;
  return options;
}

struct Setup {
  explicit Setup(const Arguments& arguments)
      : options(with_network_flags(arguments, bench_defaults())),
        runs(arguments.number<std::int64_t>("--steps", 20, 1, 100000)),
        size(arguments.number<std::int64_t>("--size", 32, 1, Frame::largest_side)),
        channels(arguments.choice("--channels", "3") == "1" ? 1 : 3),
        data(draw_noise({std::max(least_pictures, options.batch), size, size, channels},
                        arguments.seed())) {
    options.epochs = warm_up_runs + runs;
  }

  VaeOptions options;
  std::int64_t runs, size, channels;
  LabelledImages data;
};

template <class Work>
double median_ms(std::int64_t runs, const Work& work) {
  std::vector<double> times;
  times.reserve(runs);
  for (std::int64_t run = -warm_up_runs; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    if (Device* const device = chosen_device()) device->synchronize();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run >= 0) times.push_back(time.count());
  }
  std::ranges::sort(times);
  return (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}

Json report(const Setup& setup, const std::string& what, double milliseconds, Console& console) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double peak_mib = static_cast<double>(usage.ru_maxrss) / 1024;
  const double rate = 1000 * static_cast<double>(setup.options.batch) / milliseconds;
  console.print(fixed(milliseconds, 3), " ms a ", what, ", ", fixed(rate, 0),
                " pictures a second, ", fixed(peak_mib, 0),
                " MiB at the peak (threads: ", thread_count(), ", kernels: ", active_kernels(),
                ", device: ", active_device(), ")");
  return Json::object({{what + "_ms", milliseconds},
                       {"peak_mib", peak_mib},
                       {"pictures_per_second", rate},
                       {"size", setup.size},
                       {"channels", setup.channels},
                       {"width", setup.options.width},
                       {"latent", setup.options.latent},
                       {"batch", setup.options.batch},
                       {"batch_norm", setup.options.batch_norm},
                       {"steps", setup.runs},
                       {"threads", thread_count()},
                       {"kernels", active_kernels()},
                       {"device", active_device()}});
}

Json bench_step(const Arguments& arguments, Console& console) {
  const Setup setup(arguments);
  Trainer trainer(setup.data.images, setup.data.labels, setup.options);
  return report(setup, "step", median_ms(setup.runs, [&] { trainer.step(); }), console);
}

Json bench_sample(const Arguments& arguments, Console& console) {
  const Setup setup(arguments);
  const Vae model = Trainer(setup.data.images, setup.data.labels, setup.options).finish();
  const Combination any = model.combination("");
  Rng rng(arguments.seed());
  return report(setup, "sample",
                median_ms(setup.runs, [&] { model.sample(any, setup.options.batch, rng); }),
                console);
}

std::vector<Flag> bench_flags() {
  return all_of({{{"--size", "N", "the pictures' side (default 32)"},
                  {"--channels", "1|3", "grey or colour (default 3)"}},
                 network_flags(bench_defaults()),
                 {{"--steps", "N", "timed runs, after three that warm up (default 20)"}}});
}

const Registration step_command({
    .name = "bench step",
    .summary = "Time the training step that 'vae train' runs",
    .flags = bench_flags(),
    .details = "Reports the median time on random pictures, from assembling the batch to the "
               "optimizer's update.",
    .examples = {"polyad bench step --size 64 --latent 64 --batch-norm --json"},
    .run = bench_step,
    .position = 1,
});

const Registration sample_command({
    .name = "bench sample",
    .summary = "Time drawing a batch of pictures as 'vae sample' does",
    .flags = bench_flags(),
    .details = "Reports the median time from drawing the codes to having the pictures as bytes.",
    .examples = {"polyad bench sample --batch 1"},
    .run = bench_sample,
    .position = 2,
});

}  // namespace
}  // namespace polyad::cli
