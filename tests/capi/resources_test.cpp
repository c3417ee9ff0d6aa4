// The C API's promises about memory and threads.
#include <algorithm>
#include <array>
#include <cmath>
#include <latch>
#include <thread>

#include "backend/kernels.hpp"
#include "capi/helpers.hpp"
#include "experiments/vae/datasets.hpp"
#include "polyad/vae.hpp"
#include "support/allocations.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

struct Unbounded {
  ~Unbounded() {
    polyad_set_memory_limit(0);
    polyad_set_memory_buffer(nullptr, 0);
  }
};

polyad_memory_use memory_now() {
  polyad_memory_use use{sizeof use};
  REQUIRE_OK(polyad_get_memory_use(&use));
  return use;
}

// Loads, draws, transfers, fits and scores, until one of them fails.
struct Tour {
  Pixels pixels = Pixels(20 * picture_bytes);
  std::vector<double> densities = std::vector<double>(90);
  std::vector<double> rows = three_clusters(90);

  polyad_status run() {
    polyad_vae* vae = nullptr;
    polyad_mixture* mixture = nullptr;
    const std::array<std::int32_t, 3> target{0, 1, 0};
    const polyad_fit_options options{.size = sizeof options,
                                     .components = 3,
                                     .covariance = POLYAD_COVARIANCE_FULL,
                                     .method = POLYAD_METHOD_EM};
    const polyad_scores scores{sizeof scores, densities.data()};
    polyad_status status = polyad_vae_load(vae_path().c_str(), &vae);
    if (!status) status = polyad_mixture_fit(rows.data(), 90, 2, &options, &mixture, nullptr);
    if (!status) status = polyad_mixture_score(mixture, rows.data(), 90, 2, &scores);
    if (!status) status = polyad_vae_sample(vae, nullptr, 20, 1, pixels.data(), pixels.size());
    if (!status) {
      status = polyad_vae_transfer(vae, pixels.data(), 1, nullptr, target.data(), pixels.data(),
                                   picture_bytes);
    }
    polyad_vae_free(vae);
    polyad_mixture_free(mixture);
    return status;
  }

  bool operator==(const Tour&) const = default;
};

}  // namespace

TEST_CASE("Under any limit or in any buffer, a call succeeds or says why not", "[capi]") {
  const bool in_buffer = GENERATE(false, true);
  const RuntimeScope scope(std::string(active_kernels()), 2);
  Tour expected;
  REQUIRE_OK(expected.run());
  polyad_release_cached_memory();
  const polyad_memory_use before = memory_now();

  int refusals = 0;
  for (std::size_t bytes = 1000;; bytes += bytes / 8, ++refusals) {
    REQUIRE(bytes < 4 << 20);
    std::vector<char> buffer(bytes + 2, 'x');
    const Unbounded restorer;
    REQUIRE_OK(in_buffer ? polyad_set_memory_buffer(&buffer[1], bytes)
                         : polyad_set_memory_limit(before.held_bytes + bytes));
    Tour tour;
    const polyad_status status = tour.run();
    CHECK(memory_now().live_bytes == before.live_bytes);
    CHECK(memory_now().held_bytes <= before.held_bytes + bytes);
    CHECK((buffer.front() == 'x' && buffer.back() == 'x'));
    if (status == POLYAD_OK) {
      CHECK(tour == expected);
      break;
    }
    CHECK_FAILS(status, POLYAD_OUT_OF_MEMORY, in_buffer ? "memory buffer of" : "memory limit of");
  }
  CHECK(refusals > 30);
}

TEST_CASE("Memory that is in use can be neither limited away nor taken back", "[capi]") {
  std::vector<char> buffer(1 << 20), other(1 << 20);
  const Unbounded restorer;
  VaeHandle on_heap = open_vae();
  CHECK_FAILS(polyad_set_memory_limit(1000), POLYAD_BAD_INPUT, "are in use");
  CHECK_FAILS(polyad_set_memory_buffer(buffer.data(), 10), POLYAD_BAD_INPUT, "too small");
  CHECK_FAILS(polyad_set_memory_buffer(nullptr, 1000), POLYAD_BAD_INPUT, "NULL");

  REQUIRE_OK(polyad_set_memory_buffer(buffer.data(), buffer.size()));
  on_heap.reset();
  MixtureHandle inside = fit(three_clusters(30), {.components = 1});
  polyad_mixture_info info{sizeof info};
  REQUIRE_OK(polyad_mixture_get_info(inside.get(), &info));
  const auto offset = reinterpret_cast<std::uintptr_t>(info.means) -
                      reinterpret_cast<std::uintptr_t>(buffer.data());
  CHECK(offset < buffer.size());
  CHECK_FAILS(polyad_set_memory_buffer(nullptr, 0), POLYAD_BAD_INPUT, "still in use");
  CHECK_FAILS(polyad_set_memory_buffer(other.data(), other.size()), POLYAD_BAD_INPUT,
              "still in use");
  inside.reset();
  REQUIRE_OK(polyad_set_memory_buffer(nullptr, 0));
}

TEST_CASE("One model serves many threads, and each keeps its own error", "[capi]") {
  const RuntimeScope scope(std::string(active_kernels()), GENERATE(1, 2));
  const VaeHandle vae = open_vae();
  std::vector<double> rows = three_clusters(600);
  rows[1] = NAN;
  const MixtureHandle mixture = fit(rows, {.components = 3, .method = POLYAD_METHOD_EM});

  struct Work {
    Pixels pixels = Pixels(30 * picture_bytes);
    std::vector<double> densities = std::vector<double>(600), drawn = densities;
    Tour tour;
    int failures = 0;
    std::string error;
    bool operator==(const Work&) const = default;
  };
  const auto work = [&](int number, Work& out) {
    const std::array<std::int32_t, 3> target{number % 5, 0, 0};
    const polyad_scores scores{sizeof scores, out.densities.data()};
    std::uint8_t* const pixels = out.pixels.data();
    polyad_set_threads(-1 - number);
    for (int round = 0; round < 5; ++round) {
      out.failures += polyad_vae_sample(vae.get(), nullptr, 30, number, pixels, out.pixels.size());
      out.failures +=
          polyad_vae_transfer(vae.get(), pixels, 1, nullptr, target.data(), pixels, picture_bytes);
      out.failures += polyad_mixture_score(mixture.get(), rows.data(), 600, 2, &scores);
      out.failures +=
          polyad_mixture_sample(mixture.get(), 300, 2, number, out.drawn.data(), nullptr);
      polyad_release_cached_memory();
    }
    out.failures += out.tour.run();
    out.error = polyad_last_error();
  };

  constexpr int count = 8;
  std::vector<Work> together(count);
  std::latch start(count);
  std::vector<std::thread> threads;
  for (int number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      work(number, together[number]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int number = 0; number < count; ++number) {
    Work alone;
    work(number, alone);
    CHECK(alone.failures == 0);
    CHECK(together[number].error.ends_with("not " + std::to_string(-1 - number)));
    CHECK(together[number] == alone);
  }
}

#ifdef POLYAD_COUNTS_ALLOCATIONS

namespace {

// Checks a call that is repeated with other seeds. Threads overlap differently each time, so on the
// heap the pool can still grow after the first call. In a buffer it cannot.
template <class Call>
void check_warm_calls(const Call& call) {
  for (const int threads : {1, 2}) {
    INFO(threads << " threads");
    const RuntimeScope scope(std::string(active_kernels()), threads);
    std::vector<char> buffer(threads == 1 ? 0 : 8 << 20);
    const Unbounded restorer;
    polyad_release_cached_memory();
    REQUIRE_OK(polyad_set_memory_buffer(buffer.data(), buffer.size()));
    int failures = 0;
    const long cold = allocations_in([&] { failures += call(0); });
    if (threads == 1) CHECK(cold > 0);
    CHECK(allocations_in([&] {
            for (int seed = 1; seed < 6; ++seed) failures += call(seed);
          }) == 0);
    CHECK(failures == 0);
  }
}

}  // namespace

TEST_CASE("Warm sampling never calls malloc, whatever the prior", "[capi]") {
  const LabelledImages data = draw_shapes({.count = 90, .size = 16});
  const TemporaryFolder folder;
  const std::string path = folder.path("model.safetensors");
  for (const VaePrior prior :
       {VaePrior::tucker, VaePrior::cp, VaePrior::full, VaePrior::cvae, VaePrior::vamp}) {
    for (const bool plain : {false, true}) {
      INFO(to_string(prior) << (plain ? ", plain" : ""));
      save_vae(path, train_vae(data.images, data.labels,
                               {.prior = prior,
                                .latent = 4,
                                .width = 8,
                                .batch_norm = plain,
                                .epochs = 1,
                                .plain = plain}));
      const VaeHandle model = open_vae(path);
      Pixels pixels(std::size_t{40} * 16 * 16 * 3);
      check_warm_calls([&](int seed) {
        return polyad_vae_sample(model.get(), nullptr, 40, seed, pixels.data(), pixels.size());
      });
    }
  }
}

TEST_CASE("Warm scoring and drawing of rows never call malloc, whatever the covariance", "[capi]") {
  std::vector<double> rows = three_clusters(900), drawn(1800), densities(900), shares(2700);
  std::vector<std::int32_t> clusters(900), anomalies(900);
  const polyad_scores scores{sizeof scores, densities.data(), shares.data(), clusters.data(),
                             anomalies.data()};
  for (std::size_t cell = 0; cell < 500; cell += 7) rows[cell] = NAN;
  for (int type = POLYAD_COVARIANCE_FULL; type <= POLYAD_COVARIANCE_SPHERICAL; ++type) {
    INFO("covariance " << type);
    const MixtureHandle model =
        fit(rows, {.components = 3, .covariance = type, .method = POLYAD_METHOD_EM});
    check_warm_calls([&](int seed) {
      return polyad_mixture_score(model.get(), rows.data(), 900, 2, &scores) +
             polyad_mixture_sample(model.get(), 900, 2, seed, drawn.data(), clusters.data());
    });
  }
}

#endif
