// The mixtures' passes on a device, against the CPU's.
#include <numeric>

#include "backend/kernels.hpp"
#include "mixture/em.hpp"
#include "mixture/helpers.hpp"
#include "mixture/rows/slabs.hpp"
#include "polyad/moments.hpp"
#include "support/devices.hpp"
#include "support/ranks.hpp"

using namespace polyad;
using namespace polyad::mixture;
using namespace polyad::testing;

namespace {

// Two slabs under small_slabs, the second of which ends in a short and padded block.
constexpr Index some_rows = 3 * block_rows + 37;
constexpr DeviceLimits small_slabs{.least_cells = 0, .most_slab_blocks = 2};

struct Usage {
  Index launches, uploads, uploaded_bytes, downloads, downloaded_bytes, waits, allocations;
};

Usage usage_so_far() {
  const DeviceCounts& all = chosen_device()->counts();
  return {all.launches,         all.uploads, all.uploaded_bytes, all.downloads,
          all.downloaded_bytes, all.waits,   all.allocations};
}

template <class Body>
Usage usage_of(const Body& body) {
  const Usage before = usage_so_far();
  body();
  const Usage after = usage_so_far();
  return {after.launches - before.launches,
          after.uploads - before.uploads,
          after.uploaded_bytes - before.uploaded_bytes,
          after.downloads - before.downloads,
          after.downloaded_bytes - before.downloaded_bytes,
          after.waits - before.waits,
          after.allocations - before.allocations};
}

class OnLimitedDevice {
 public:
  explicit OnLimitedDevice(const DeviceLimits& limits) { device_limits() = limits; }
  ~OnLimitedDevice() { device_limits() = {}; }

 private:
  OnDevice on_device_;
};

// Fails unless the device was given at least this many bytes of rows, and worked on them.
template <class Body>
auto on_device(Index least_bytes, const Body& body, const DeviceLimits& limits = small_slabs) {
  const OnLimitedDevice scope(limits);
  decltype(body()) result;
  const Usage usage = usage_of([&] { result = body(); });
  CHECK(usage.uploaded_bytes >= least_bytes);
  CHECK(usage.launches > 0);
  return result;
}

Index bytes_of(const Tensor& rows) { return rows.size() * Index{sizeof(double)}; }

double distance(const Mixture& actual, const Mixture& expected) {
  return relative_error(actual.weights(), expected.weights()) +
         relative_error(actual.means(), expected.means()) +
         relative_error(actual.covariances(), expected.covariances());
}

// Rows, weights, means and, unless `axes` is 0, covariances with that many axes.
std::vector<Tensor> moment_inputs(Index rows, Index size, Index count, int axes, Rng& rng) {
  const double unit = 1 / std::sqrt(double(size));
  std::vector<Tensor> inputs{unit * randn({rows, size}, rng), rand({count}, rng),
                             unit * randn({count, size}, rng)};
  const Shape shapes[] = {{}, {count}, {count, size}, {count, size, size}};
  if (axes > 0) inputs.push_back(unit * unit * rand(shapes[axes], rng));
  return inputs;
}

MixtureParameters mixture_in(const std::vector<Tensor>& inputs) {
  return {inputs[1], inputs[2], inputs.size() > 3 ? inputs[3] : Tensor()};
}

void check_against_cpu(const Function& function, const std::vector<Tensor>& inputs) {
  const std::vector<Tensor> expected = result_and_gradients(function, inputs, DType::f64);
  for (const DType dtype : {DType::f32, DType::f64}) {
    const OnLimitedDevice scope(small_slabs);
    const std::vector<Tensor> actual = result_and_gradients(function, inputs, dtype);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO(to_string(dtype) << ", output " << i);
      REQUIRE(actual[i].defined() == expected[i].defined());
      if (!expected[i].defined()) continue;
      CHECK(relative_error(actual[i], expected[i]) < (dtype == DType::f32 ? 5e-5 : 1e-12));
    }
  }
}

// A table in its own units, as the fitter's inner steps see it.
class Sample {
 public:
  explicit Sample(const Tensor& values)
      : table_(values),
        scaling_(Scaling::identity(table_.columns())),
        partition_({}, table_.rows()),
        limits_{Values(table_.columns(), 1e-6), Values(table_.columns(), 1.0)} {}

  Rows all(std::size_t memory) const { return Rows::all(source(), memory); }
  Rows in_both_precisions() const {
    std::vector<Index> picks(table_.rows());
    std::iota(picks.begin(), picks.end(), 0);
    return Rows::picked(source(), picks, StoredTypes::both);
  }
  Gaussians gaussians(const Mixture& mixture) const {
    return to_gaussians(mixture.weights(), mixture.means(), mixture.covariances(),
                        mixture.covariance_type(), scaling_);
  }
  EmStep step(const Rows& rows, const Gaussians& model, Accuracy accuracy = Accuracy::exact) const {
    return em_step({rows, limits_}, model, accuracy);
  }
  double distance(const EmStep& actual, const EmStep& expected) const {
    return std::abs(actual.log_likelihood / expected.log_likelihood - 1) +
           ::distance(to_mixture(actual.next, scaling_), to_mixture(expected.next, scaling_));
  }

 private:
  Source source() const { return {&table_, {}, &scaling_, &partition_}; }

  Table table_;
  Scaling scaling_;
  RowPartition partition_;
  Limits limits_;
};

}  // namespace

TEST_CASE("On a device, the moment objective is the distance between explicit tensors",
          "[device]") {
  Rng rng(1);
  for (int order = 1; order <= 6; ++order) {
    for (int axes = 0; axes <= 3; ++axes) {
      INFO("order " << order << ", covariances with " << axes << " axes");
      std::vector<Tensor> inputs = moment_inputs(7, 3, 2, axes, rng);
      for (Tensor& input : inputs) input = cast(input, DType::f64);
      const Tensor data = empirical_moment(inputs[0], order);
      const Tensor error = data - mixture_moment(mixture_in(inputs), order);
      const double norm = inner(data, data).item();
      const auto expected = Approx(inner(error, error).item() - norm).epsilon(1e-11);
      const OnDevice scope;
      CHECK(moment_objective(inputs[0], mixture_in(inputs), {order}).item() == expected);
      CHECK(MomentObjective(inputs[0], {order})(mixture_in(inputs)).item() == expected);
      CHECK(moment_norm_squared(inputs[0], {order}) == Approx(norm).epsilon(1e-11));
    }
  }
}

TEST_CASE("On a device, the moment objective has the CPU's gradients", "[device]") {
  Rng rng(2);
  for (const int order : {1, 2, 3, 4, 5, 6, 15}) {
    // Only the wider rows go through GEMM for their sums.
    const bool is_wide = order == 3;
    const MomentOptions options{order, 0.7};
    for (int axes = 0; axes <= 3; ++axes) {
      INFO("order " << order << ", covariances with " << axes << " axes");
      const std::vector<Tensor> inputs =
          is_wide ? moment_inputs(some_rows, 14, 5, axes, rng) : moment_inputs(70, 3, 2, axes, rng);
      check_against_cpu(
          [&](const auto& in) { return moment_objective(in[0], mixture_in(in), options); }, inputs);
      if (!is_wide || axes != 2) continue;
      check_against_cpu(
          [&](const auto& in) { return MomentObjective(in[0], options)(mixture_in(in)); }, inputs);
    }
    std::vector<Tensor> inputs = moment_inputs(70, 3, 2, 0, rng);
    inputs.push_back(0.1 * rand({3, 3}, rng));
    check_against_cpu(
        [&](const auto& in) {
          return debiased_moment_objective(in[0], in[1], in[2], in[3], options);
        },
        inputs);
  }
}

TEST_CASE("A network's rows stay on the device for the moment objective", "[device]") {
  const OnLimitedDevice scope(small_slabs);
  const auto usage_for = [](Index count) {
    Rng rng(3);
    std::vector<Tensor> inputs = moment_inputs(count, 3, 2, 2, rng);
    for (Tensor& input : inputs) input.set_requires_grad();
    const Tensor rows = tanh(inputs[0]);
    return usage_of([&] { moment_objective(rows, mixture_in(inputs)).backward(); });
  };
  const Usage few = usage_for(10);
  const Usage many = usage_for(some_rows);
  CHECK(many.launches > few.launches);
  CHECK(many.uploaded_bytes == few.uploaded_bytes);
  CHECK(many.downloaded_bytes == few.downloaded_bytes);
  CHECK(many.waits == few.waits);

  const MixtureParameters mixture{reals({1}, {1}), reals({1, 2}, {0, 0})};
  CHECK_REJECTS(moment_objective(reals({1, 2}, {1, NAN}), mixture), "NaN");
  CHECK_REJECTS(moment_objective(reals({1, 2}, {1, HUGE_VAL}), mixture), "column 2", "infinite");
}

TEST_CASE("On a device, an EM step is the CPU's, in f32 and in f64", "[device]") {
  Rng rng(4);
  for (const Covariance type : all_types) {
    for (const auto& [size, count] : {std::pair(1, 2), {3, 1}, {17, 5}}) {
      INFO(to_string(type) << ", " << size << " columns");
      const Mixture start = random_mixture(type, count, size, 0.4, rng);
      const Tensor values = 1.2 * start.sample(some_rows, rng).rows + 0.1;
      const Sample sample(values);
      const Gaussians model = sample.gaussians(start);
      const auto error = [&, expected = sample.step(sample.in_both_precisions(), model)](
                             Accuracy accuracy) {
        const auto step = [&] { return sample.step(sample.in_both_precisions(), model, accuracy); };
        return sample.distance(on_device(bytes_of(values) / 2, step), expected);
      };
      CHECK(error(Accuracy::exact) < 1e-12);
      const double rough = error(Accuracy::rough);
      CHECK(rough < 2e-5);
      CHECK(rough > 1e-11);  // So it was taken in f32.
    }
  }
}

TEST_CASE("On a device, EM takes weights, gaps and streamed tables", "[device]") {
  Rng rng(5);
  constexpr std::size_t too_little = 16'000;
  DeviceLimits one_slab = small_slabs;
  one_slab.most_kept_bytes = sizeof(double) * 2 * block_rows * 5;
  for (const Covariance type : all_types) {
    for (const double missing : {0.0, 0.05}) {
      const Mixture start = random_mixture(type, 2, 4, 1, rng);
      const Tensor rows = with_gaps(start.sample(some_rows, rng).rows, missing, rng);
      // The search's sample is too small for the device, so that only the last EM counts.
      FitOptions options{.start = start,
                         .iterations = 2,
                         .search_rows = 100,
                         .row_weights = relu(3 * rand({some_rows}, rng, DType::f64) - 0.3)};
      const MixtureFit expected = fit_mixture(rows, options);
      const auto fit = [&] { return fit_mixture(rows, options); };
      const MixtureFit held = on_device(bytes_of(rows), fit);
      INFO(to_string(type) << ", missing " << missing);
      CHECK(distance(held.mixture, expected.mixture) < 1e-12);
      CHECK(held.log_likelihood == Approx(expected.log_likelihood).epsilon(1e-13));

      options.memory = too_little;
      const MixtureFit streamed = on_device(bytes_of(rows), fit, one_slab);
      CHECK(distance(streamed.mixture, held.mixture) < 1e-13);
    }
  }
}

TEST_CASE("A pass sends the parameters and fetches the sums, however many rows there are",
          "[device]") {
  Rng rng(6);
  for (const Covariance type : all_types) {
    INFO(to_string(type));
    const Mixture start = random_mixture(type, 2, 3, 1, rng);
    const auto later_pass = [&](Index count, std::size_t memory, const DeviceLimits& limits) {
      const Sample sample(start.sample(count, rng).rows);
      const Gaussians model = sample.gaussians(start);
      const OnLimitedDevice scope(limits);
      const Rows rows = sample.all(memory);
      const EmStep first = sample.step(rows, model);
      EmStep second;
      const Usage usage = usage_of([&] { second = sample.step(rows, model); });
      CHECK(sample.distance(second, first) == 0);
      return usage;
    };
    const Usage few = later_pass(100, SIZE_MAX, small_slabs);
    for (const std::size_t memory : {SIZE_MAX, std::size_t{0}}) {
      const Usage many = later_pass(2 * some_rows, memory, small_slabs);
      CHECK(many.launches > few.launches);
      CHECK(many.uploads <= 4);
      CHECK(many.uploaded_bytes == few.uploaded_bytes);
      CHECK(many.downloaded_bytes == few.downloaded_bytes);
      CHECK(many.waits == 1);
    }
    DeviceLimits full = small_slabs;
    full.most_kept_bytes = 0;
    CHECK(later_pass(some_rows, 0, full).uploads == few.uploads + 2);
  }
}

TEST_CASE("Small tables, and those that are mostly gaps, stay on the CPU", "[device]") {
  Rng rng(7);
  const Mixture start = random_mixture(Covariance::diagonal, 2, 4, 1, rng);
  const auto launches = [&](const Tensor& values, std::size_t memory, const DeviceLimits& limits) {
    const Sample sample(values);
    const Gaussians model = sample.gaussians(start);
    const OnLimitedDevice scope(limits);
    return usage_of([&] { sample.step(sample.all(memory), model); }).launches;
  };
  const Tensor rows = start.sample(200, rng).rows;
  CHECK(launches(rows, SIZE_MAX, {}) == 0);
  CHECK(launches(rows, SIZE_MAX, {.least_cells = 801}) == 0);
  CHECK(launches(rows, SIZE_MAX, {.least_cells = 800}) > 0);
  CHECK(launches(with_gaps(rows, 0.4, rng), SIZE_MAX, small_slabs) == 0);
  CHECK(launches(with_gaps(rows, 0.05, rng), 0, small_slabs) == 0);
}

TEST_CASE("On a device, predictions are the CPU's", "[device]") {
  Rng rng(8);
  for (const Covariance type : all_types) {
    INFO(to_string(type));
    Mixture mixture = random_mixture(type, 3, 4, 1, rng);
    mixture.set_anomaly_threshold(-8);
    Tensor rows = cast(mixture.sample(some_rows, rng).rows, DType::f32);
    rows.mutable_values<float>()[4 * block_rows + 5] = NAN;
    rows.mutable_values<float>()[3] = 1e30F;
    const MixturePrediction expected = mixture.predict(rows);
    const MixturePrediction actual =
        on_device(bytes_of(rows), [&] { return mixture.predict(rows); });
    CHECK(max(abs(actual.log_densities / expected.log_densities - 1)).item() < 1e-13);
    // The far row's components are told apart by rounding alone, if they share a covariance.
    const auto near = [](const Tensor& x) { return slice(x, 0, 1, some_rows); };
    CHECK(relative_error(near(actual.probabilities), near(expected.probabilities)) < 1e-13);
    CHECK(identical(near(actual.clusters), near(expected.clusters)));
    CHECK(identical(actual.anomalies, expected.anomalies));
  }
}

TEST_CASE("On a device, whole fits end where the CPU's do, at any thread count", "[device]") {
  Rng rng(9);
  const FitOptions all_options[] = {
      {.components = 3, .covariances = {Covariance::diagonal}, .moments = {.iterations = 10}},
      {.components = 3, .covariances = {Covariance::tied}, .method = FitMethod::em},
      {.components = 3,
       .covariances = {Covariance::full},
       .method = FitMethod::moments,
       .moments = {.order = 3, .iterations = 30}},
      {.components = 3,
       .covariances = {Covariance::spherical},
       .method = FitMethod::moments,
       .moments = {.iterations = 60, .batch = 40}}};
  for (const FitOptions& options : all_options) {
    INFO(to_string(options.covariances[0]));
    const Mixture truth = random_mixture(options.covariances[0], 3, 3, 5, rng);
    const Tensor rows = truth.sample(150, rng).rows;
    const MixtureFit expected = fit_mixture(rows, options);
    const auto fit_with = [&](int threads) {
      const RuntimeScope runtime(std::string(active_kernels()), threads);
      return on_device(bytes_of(rows), [&] { return fit_mixture(rows, options); });
    };
    const MixtureFit fit = fit_with(1);
    CHECK(fit.log_likelihood == Approx(expected.log_likelihood).epsilon(1e-8));
    CHECK(agreement(fit.mixture.predict(rows).clusters, expected.mixture.predict(rows).clusters) ==
          1);
    if (options.method == FitMethod::automatic)
      CHECK(distance(fit_with(3).mixture, fit.mixture) == 0);
  }
}

TEST_CASE("Slabs of the usual size give the CPU's EM step", "[device]") {
  Rng rng(10);
  const auto [count, size] =
      large_case_device() == "cpu" ? std::pair(600, 9) : std::pair(300'000, 24);
  for (const Covariance type : all_types) {
    INFO(to_string(type));
    const Mixture start = random_mixture(type, 6, size, 0.4, rng);
    const Tensor values = start.sample(count, rng).rows;
    const Sample sample(values);
    const Gaussians model = sample.gaussians(start);
    const EmStep expected = sample.step(sample.in_both_precisions(), model);
    for (const Accuracy accuracy : {Accuracy::exact, Accuracy::rough}) {
      const auto step = [&] { return sample.step(sample.in_both_precisions(), model, accuracy); };
      CHECK(sample.distance(on_device(bytes_of(values) / 2, step, {.least_cells = 0}), expected) <
            (accuracy == Accuracy::exact ? 1e-11 : 2e-5));
    }
  }
}

TEST_CASE("Ranks with devices find the CPU's mixture", "[device][ranks]") {
  Rng rng(11);
  // The search's sample is large enough for its passes to be collective, and one rank has no gaps.
  const Tensor complete =
      random_mixture(Covariance::diagonal, 2, 50, 1, rng).sample(1400, rng).rows;
  const Tensor parts[] = {slice(complete, 0, 0, 500),
                          with_gaps(slice(complete, 0, 500, 1400), 0.002, rng)};
  const Tensor rows = concatenate({parts[0], parts[1]}, 0);
  const auto fit = [](const Tensor& own, const Ranks& ranks) {
    FitOptions options{.components = 2,
                       .covariances = {Covariance::diagonal},
                       .method = FitMethod::moments,
                       .moments = {.iterations = 2},
                       .iterations = 3,
                       .search_rows = 1000};
    options.ranks = ranks;
    return fit_mixture(own, options);
  };
  const MixtureFit expected = fit(rows, {});
  const MixtureFit alone = on_device(bytes_of(rows), [&] { return fit(rows, {}); });
  const std::vector<MixtureFit> fits = on_device(bytes_of(rows), [&] {
    return on_ranks(2, [&](const Ranks& ranks) { return fit(parts[ranks.rank()], ranks); });
  });
  CHECK(distance(alone.mixture, expected.mixture) < 1e-4);
  CHECK(distance(fits[0].mixture, alone.mixture) < 1e-11);
  CHECK(distance(fits[1].mixture, fits[0].mixture) == 0);
}

TEST_CASE("On a device, heavy tails and factors give the CPU's EM step", "[device]") {
  Rng rng(9);
  for (const Covariance type :
       {Covariance::full, Covariance::tied, Covariance::diagonal, Covariance::factor}) {
    INFO(to_string(type));
    const Mixture start = random_family(type, 5, 6, rng);
    const Tensor rows =
        with_gaps(start.sample(some_rows, rng).rows, type == Covariance::tied ? 0 : 0.02, rng);
    const auto step = [&] { return fit_mixture(rows, {.start = start, .iterations = 1}).mixture; };
    CHECK(relative_error(on_device(bytes_of(rows), step).log_density(rows),
                         step().log_density(rows)) < 1e-10);
  }
}
