// The profiler and the NaN check.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "polyad/autograd.hpp"
#include "polyad/inspect.hpp"
#include "polyad/json.hpp"
#include "polyad/mixture.hpp"
#include "polyad/optim.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

Tensor leaf(std::initializer_list<double> values) {
  return tensor({std::ssize(values)}, values).set_requires_grad();
}

ProfileEntry entry_of(const Profile& profile, const std::string& name, const std::string& pass) {
  for (const ProfileEntry& entry : profile.entries) {
    if (entry.name == name && entry.pass == pass) return entry;
  }
  return {};
}

std::vector<Json> calls_in(const std::string& trace) {
  std::vector<Json> events = Json::parse(trace).at("traceEvents").items();
  std::erase_if(events, [](const Json& event) { return event.at("ph").as_string() != "X"; });
  return events;
}

TEST_CASE("the profile has each op's calls, operations and memory in both passes", "[inspect]") {
  const Tensor a = ones({300, 200}).set_requires_grad(), b = ones({200, 100}).set_requires_grad();
  const Tensor pictures = ones({2, 8, 8, 3}), weight = ones({3, 3, 3, 5}).set_requires_grad();
  const Profiler profiler;
  for (int run = 0; run < 3; ++run) sum(matmul(a, b)).backward();
  sum(conv2d(pictures, weight)).backward();
  const Profile profile = profiler.profile();

  const ProfileEntry forward = entry_of(profile, "matmul", "forward");
  CHECK(forward.calls == 3);
  CHECK(forward.flops == 3 * 2.0 * 300 * 200 * 100);
  CHECK(forward.gflops_per_second() == Approx(0.036 / forward.seconds));
  CHECK(forward.allocated_bytes >= 3 * 300 * 100 * 4);
  CHECK(forward.peak_bytes >= (300 * 200 + 200 * 100 + 300 * 100) * 4);
  // Two products each time, and twice an addition to a's gradient. The product adds to b's itself.
  CHECK(entry_of(profile, "matmul", "backward").flops == 2 * forward.flops + 2 * 60000);
  CHECK(entry_of(profile, "conv2d", "forward").flops == 2.0 * (2 * 6 * 6 * 5) * 27);
  CHECK(entry_of(profile, "conv2d", "backward").flops == 2.0 * (2 * 6 * 6 * 5) * 27);
  CHECK(entry_of(profile, "sum", "forward").allocated_bytes < 10000);
  CHECK_THAT(to_string(profile), ContainsSubstring("GFLOP/s"));
}

TEST_CASE("ops within an op count for it, and all the times add up to the clock's", "[inspect]") {
  const Tensor x = leaf({1, 2, 3});
  Sgd sgd({x});
  const Profiler profiler;
  {
    const ProfileScope scope("mine", 42);
    gaussian_kl(x, x).backward();
    sgd.step();
  }
  const Profile profile = profiler.profile();
  CHECK(entry_of(profile, "gaussian_kl", "forward").calls == 1);
  CHECK(entry_of(profile, "gaussian_kl", "backward").calls == 1);
  CHECK(entry_of(profile, "optimizer step", "").calls == 1);
  for (const char* inner : {"exp", "multiply", "subtract"})
    CHECK(std::ranges::count(profile.entries, inner, &ProfileEntry::name) == 0);
  double total = 0;
  for (const ProfileEntry& entry : profile.entries) total += entry.seconds;
  CHECK(entry_of(profile, "mine", "").flops == 42);
  CHECK(entry_of(profile, "mine", "").inclusive_seconds == Approx(total));
  CHECK(total + profile.outside_seconds == Approx(profile.seconds));
}

TEST_CASE("the trace nests its calls, and is cut short where the profile is not", "[inspect]") {
  const Tensor x = leaf({1, 2, 3});
  const Profiler profiler(3);
  {
    const ProfileScope scope("a \"quoted\" name");
    for (int run = 0; run < 5; ++run) exp(x);
  }
  const std::vector<Json> calls = calls_in(profiler.chrome_trace());
  REQUIRE(calls.size() == 3);
  const auto start = [&](int i) { return calls[i].at("ts").as_number(); };
  const auto end = [&](int i) { return start(i) + calls[i].at("dur").as_number(); };
  CHECK(std::ranges::is_sorted(std::vector{start(0), start(1), end(1), start(2), end(2), end(0)}));
  CHECK(calls[0].at("name").as_string() == "a \"quoted\" name");
  CHECK(calls[1].at("args").at("shape").as_string() == "[3]");
  CHECK(profiler.profile().untraced_calls == 3);
  CHECK(entry_of(profiler.profile(), "exp", "forward").calls == 5);
  CHECK_REJECTS(Profiler(), "only one");
}

TEST_CASE("the profiler counts all threads, and may come and go while they work", "[inspect]") {
  const auto work = [] { sum(exp(leaf({1, 2}))).backward(); };
  std::vector<std::thread> threads(3);
  {
    const Profiler profiler;
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (int run = 0; run < 200; ++run) work();
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(entry_of(profiler.profile(), "exp", "backward").calls == 600);
    CHECK_THAT(profiler.chrome_trace(), ContainsSubstring("\"tid\":3"));
  }
  std::atomic<bool> stop = false;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (!stop) work();
    });
  }
  for (int round = 0; round < 200; ++round) {
    const Profiler profiler;
    const NanCheck nan_check;
    work();
    CHECK(entry_of(profiler.profile(), "exp", "forward").calls >= 1);
  }
  stop = true;
  for (std::thread& thread : threads) thread.join();
}

TEST_CASE("a mixture's fit is profiled, and the tools change nothing in it", "[inspect]") {
  Rng rng(1);
  Tensor rows = randn({500, 3}, rng, DType::f64);
  rows.mutable_values<double>()[4] = NAN;
  FitOptions options{.components = 2,
                     .covariances = {Covariance::diagonal},
                     .method = FitMethod::moments,
                     .iterations = 7,
                     .tolerance = 0};
  const MixtureFit plain = fit_mixture(rows, options);
  const Profiler profiler;
  const NanCheck nan_check;
  const MixtureFit watched = fit_mixture(rows, options);
  const Profile profile = profiler.profile();
  CHECK(identical(watched.mixture.means(), plain.mixture.means()));
  CHECK(entry_of(profile, "moment_objective", "forward").flops > 0);

  options.start = plain.mixture;
  options.anomaly_share = 0;  // The calibration has steps of its own.
  fit_mixture(rows, options);
  const ProfileEntry before = entry_of(profile, "EM step", "");
  const ProfileEntry after = entry_of(profiler.profile(), "EM step", "");
  CHECK(after.calls - before.calls == 7);
  // For each row, component and column: two multiply-adds for the distance, and two for the sums.
  CHECK(after.flops - before.flops == 7 * 500 * 2 * (3 * 8 + 7));
}

std::string first_nan_in(const std::function<void()>& work) try {
  const NanCheck nan_check;
  work();
  return "none";
} catch (const Error& error) {
  return error.what();
}

TEST_CASE("the NaN check names the first op that produced one", "[inspect]") {
  CHECK(first_nan_in([] {
          exp(log(tensor({2, 2}, {1, 2, -3, 4})));
        }) == "log produced a NaN at [1, 0] of f32 [2, 2]. Input 0 is f32 [2, 2], from -3 to 4");
  CHECK_THAT(first_nan_in([] {
               softmax(cast(leaf({1, INFINITY}), DType::f64));
             }),
             ContainsSubstring("softmax (in its divide) produced a NaN at [1]"));
  CHECK_THAT(first_nan_in([] {
               mean(leaf({-INFINITY, INFINITY}));
             }),
             ContainsSubstring("mean produced a NaN in f32 []"));
  CHECK_THAT(first_nan_in([] {
               record("mine", full({}, NAN), {ones({})}, [](const Tensor&, InputGradients&) {});
             }),
             ContainsSubstring("mine produced"));
  CHECK_THAT(first_nan_in([] {
               leaf({1, 2}) * (tensor({2}, {0, NAN}) + 1);
             }),
             ContainsSubstring("multiply was given a NaN that no op produced, as input 1, at [1]"));
  std::string elsewhere;
  first_nan_in([&] {
    std::thread([&] {
      try {
        sqrt(-ones({}));
      } catch (const Error& error) {
        elsewhere = error.what();
      }
    }).join();
  });
  CHECK_THAT(elsewhere, ContainsSubstring("sqrt produced"));
  CHECK(std::isnan(sqrt(-ones({})).item()));
}

TEST_CASE("the NaN check follows gradients and the optimizer", "[inspect]") {
  CHECK(first_nan_in([] {
          sum(0 * sqrt(leaf({1, 0}))).backward();
        }) == "backward of sqrt produced a NaN in the gradient of input 0, at [1] of f32 [2]");
  Tensor x = leaf({0});
  CHECK_THAT(first_nan_in([&] { (sqrt(x) - sqrt(x)).backward(); }),
             ContainsSubstring("backward of sqrt added to the gradient"));
  x.clear_grad();
  CHECK_THAT(
      first_nan_in([&] {
        sqrt(x).backward();
        Adam({x}).step();
      }),
      ContainsSubstring("step produced a NaN in parameter 0, at [0] of f32 [1]. Its gradient "
                        "is f32 [1], equal to inf"));
  // Infinities that never turn into a NaN are no fault.
  CHECK(first_nan_in([] {
          cross_entropy(reshape(leaf({1, -INFINITY}), {1, 2}), zeros({1}, DType::i32)).backward();
          sqrt(clamp(leaf({-1}), 0, 1)).backward();
        }) == "none");
}

}  // namespace
}  // namespace polyad::testing
