// polyad bench step and sample
#include "cli/vae/options.hpp"
#include "experiments/vae/timing.hpp"
#include "polyad/runtime.hpp"

namespace polyad::cli {
namespace {

VaeOptions bench_defaults() {
  VaeOptions options;
  options.width = options.latent = 32;
  options.batch = 128;
  options.beta = 1;
  options.learning_rate = 5e-4;
  return options;
}

TimingOptions timing_options(const Arguments& arguments) {
  TimingOptions options{.model = with_network_flags(arguments, bench_defaults())};
  options.runs = arguments.number("--steps", options.runs, 1, 100000);
  options.size = arguments.number("--size", options.size, 1, largest_vae_side);
  options.channels = arguments.choice("--channels", "3") == "1" ? 1 : 3;
  return options;
}

Json report(const TimingOptions& setup, const std::string& what, const Timing& timing,
            Console& console) {
  const double milliseconds = timing.milliseconds;
  const double peak_mib = peak_resident_mib();
  const double rate = 1000 * static_cast<double>(setup.model.batch) / milliseconds;
  console.print(fixed(milliseconds, 3), " ms a ", what, ", ", fixed(rate, 0),
                " pictures a second, ", fixed(peak_mib, 0),
                " MiB at the peak (threads: ", thread_count(), ", kernels: ", active_kernels(),
                ", device: ", active_device(), ")");
  Json result = Json::object({{what + "_ms", milliseconds},
                              {"peak_mib", peak_mib},
                              {"pictures_per_second", rate},
                              {"size", setup.size},
                              {"channels", setup.channels},
                              {"width", setup.model.width},
                              {"latent", setup.model.latent},
                              {"batch", setup.model.batch},
                              {"batch_norm", setup.model.batch_norm},
                              {"steps", setup.runs},
                              {"threads", thread_count()},
                              {"kernels", active_kernels()},
                              {"device", active_device()}});
  if (active_device() == "cpu") return result;
  console.print("Launches: ", timing.launches, ", waits: ", timing.waits);
  result["launches"] = timing.launches;
  result["waits"] = timing.waits;
  return result;
}

Json bench_step(const Arguments& arguments, Console& console) {
  const TimingOptions setup = timing_options(arguments);
  return report(setup, "step", time_training_step(setup), console);
}

Json bench_sample(const Arguments& arguments, Console& console) {
  const TimingOptions setup = timing_options(arguments);
  return report(setup, "sample", time_sampling(setup), console);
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
