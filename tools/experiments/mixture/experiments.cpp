#include "experiments/mixture/experiments.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "experiments/mixture/problems.hpp"
#include "polyad/moments.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

using Index = std::int64_t;
using Values = std::vector<double>;

// A fit succeeds if it ends within this many nats per row of EM that starts at the true parameters.
constexpr double success_margin = 0.005;

ProblemSpec spec_of(const Json& settings, double noise) {
  const Json* spherical = settings.find("spherical");
  return {settings.at("columns").as_integer(), settings.at("components").as_integer(),
          settings.at("rows").as_integer(), noise, spherical != nullptr && spherical->as_bool()};
}

double median(Values values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The chart's point for one start, moved a little sideways so that a method's points do not
// overlap.
Point beside(Index place, Index start, Index starts, double y) {
  return {static_cast<double>(place) + 0.4 * ((double(start) + 0.5) / double(starts) - 0.5), y};
}

struct Method {
  const char* name;
  FitMethod method;
  int order;
  bool finishes_by_em;
};

constexpr Method methods[] = {{"EM", FitMethod::em, 4, true},
                              {"MM3", FitMethod::moments, 3, false},
                              {"MM4", FitMethod::moments, 4, false},
                              {"MM4+EM", FitMethod::moments, 4, true},
                              {"auto", FitMethod::automatic, 4, true}};

MixtureFit fit_by(const Method& method, const KnownProblem& problem, std::uint64_t seed,
                  MomentStartOptions moments = {}) {
  FitOptions options{.components = problem.truth.components(),
                     .covariances = {Covariance::diagonal},
                     .method = method.method,
                     .moments = std::move(moments),
                     .anomaly_share = 0,
                     .seed = seed};
  options.moments.order = method.order;
  if (!method.finishes_by_em) options.iterations = 0;
  return fit_mixture(problem.sample.rows, options);
}

void compare_on(const ProblemSpec& spec, Index starts, Rng& rng, const std::function<void()>& tick,
                Findings& findings) {
  const KnownProblem problem = make_problem(spec, rng);
  const double reference =
      fit_mixture(problem.sample.rows, {.start = problem.truth}).log_likelihood;
  const std::string name =
      join_text(spec.components, " in ", spec.columns, " columns, noise ", spec.noise);
  Chart errors{.title = name, .y = {.label = "error of the means", .logarithmic = true}};
  Chart gaps{
      .title = name,
      .y = {.label = "nats per row short of EM from the truth (+ 0.001)", .logarithmic = true}};
  for (Index place = 0; const Method& method : methods) {
    Values mean_errors, weight_errors, shortfalls, seconds;
    for (Chart* chart : {&errors, &gaps}) {
      chart->x.categories.emplace_back(method.name);
      chart->series.push_back({.color = series_color(place), .size = 4});
    }
    for (Index start = 0; start < starts; ++start) {
      const auto began = std::chrono::steady_clock::now();
      const MixtureFit fit = fit_by(method, problem, rng.bits());
      seconds.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
      const Errors error = errors_from(problem.truth, fit.mixture.weights(), fit.mixture.means());
      mean_errors.push_back(error.means);
      weight_errors.push_back(error.weights);
      shortfalls.push_back((reference - fit.log_likelihood) / static_cast<double>(spec.rows));
      errors.series.back().points.push_back(beside(place, start, starts, error.means));
      gaps.series.back().points.push_back(
          beside(place, start, starts, std::max(shortfalls.back(), 0.0) + 0.001));
      tick();
    }
    const Index successes =
        std::ranges::count_if(shortfalls, [](double gap) { return gap < success_margin; });
    findings.rows.push_back({name, method.name, median(mean_errors), median(weight_errors),
                             median(shortfalls), join_text(successes, '/', starts),
                             median(seconds)});
    ++place;
  }
  findings.charts.insert(findings.charts.end(), {errors, gaps});
}

enum class Augmentation { none, implicit, recovered };

// Fits the means-only third moment from a random start. The rows have next to no noise, so any
// error comes from the ambiguity of scale.
MixtureParameters fit_third_moment(const KnownProblem& problem, Augmentation kind, double constant,
                                   Rng& rng) {
  const Index count = problem.truth.components();
  Tensor rows = problem.sample.rows;
  Tensor means = problem.truth.means();
  means = mean(means, 0) + 0.2 * randn_like(means, rng);
  if (kind == Augmentation::recovered) {
    rows = concatenate({rows, full({rows.shape()[0], 1}, constant, DType::f64)}, 1);
    means = concatenate({means, full({count, 1}, constant, DType::f64)}, 1);
  }
  Tensor logits = randn({count}, rng, DType::f64) * 0.5;
  const MomentObjective objective(rows, {3, kind == Augmentation::implicit ? constant : 0});
  minimize_lbfgs({logits.set_requires_grad(), means.set_requires_grad()},
                 [&] {
                   return objective({softmax(logits), means});
                 },
                 {.iterations = 1000});
  const MixtureParameters fitted{softmax(logits.detach()), means.detach()};
  return kind == Augmentation::recovered ? recover_scale(fitted, {3, constant}) : fitted;
}

}  // namespace

Findings compare_methods(const Json& settings, std::uint64_t seed,
                         const ProgressCallback& progress) {
  Findings findings{
      .heading = {"problem", "method", "mean error", "weight error", "shortfall", "successes",
                  "seconds"},
      .legend =
          "Medians over the starts. EM begins from k-means; MM3 and MM4 are moments alone. "
          "The shortfall is in nats per row from EM started at the truth, and a success has "
          "less than 0.005."};
  const Index starts = settings.at("starts").as_integer();
  const std::vector<Json>& problems = settings.at("problems").items();
  Progress state{"fitting", 0, std::ssize(problems) * std::ssize(methods) * starts};
  const auto tick = [&] {
    ++state.done;
    if (progress) progress(state);
  };
  for (std::uint64_t stream = 0; const Json& problem : problems) {
    Rng rng(seed, stream++);
    compare_on(spec_of(problem, problem.at("noise").as_number()), starts, rng, tick, findings);
  }
  return findings;
}

Findings measure_bias(const Json& settings, std::uint64_t seed, const ProgressCallback& progress) {
  Findings findings{
      .heading = {"noise", "moment", "distance at the truth", "mean error"},
      .charts = {{.title = "Distance from the data's third moment",
                  .y = {.label = "distance at the true parameters", .logarithmic = true}},
                 {.title = "Means fitted by moments alone",
                  .y = {.label = "error of the means", .logarithmic = true}}},
      .legend =
          "The means-only moment ignores the noise, and strays in step with it. The debiased "
          "one is told the noise, and the exact one fits it; they stray only by sampling."};
  constexpr const char* names[] = {"exact", "means only", "debiased"};
  for (Chart& chart : findings.charts) {
    chart.x = {.label = "noise variance", .logarithmic = true};
    for (Index i = 0; i < 3; ++i) {
      chart.series.push_back({Mark::line_and_dots, {}, series_color(i), names[i]});
    }
  }
  const std::vector<Json>& levels = settings.at("noise").items();
  for (Index done = 0; const Json& level : levels) {
    const double noise = level.as_number();
    Rng rng(seed);
    const KnownProblem problem = make_problem(spec_of(settings, noise), rng);
    const Mixture& truth = problem.truth;
    const Tensor& rows = problem.sample.rows;
    const Tensor data = empirical_moment(rows, 3);
    const Tensor of_means = mixture_moment({truth.weights(), truth.means()}, 3);
    const Tensor identity = eye(truth.dimensions(), DType::f64);
    const Tensor differences[] = {
        data - mixture_moment({truth.weights(), truth.means(), truth.covariances()}, 3),
        data - of_means, data - 3 * noise * symmetrize(outer(mean(rows, 0), identity)) - of_means};
    for (int i = 0; i < 3; ++i) {
      MomentStartOptions moments{.model = static_cast<MomentModel>(i), .iterations = 1000};
      if (moments.model == MomentModel::debiased) moments.known_covariance = noise * identity;
      const Mixture fitted = fit_by(methods[1], problem, seed, moments).mixture;
      const double distance = std::sqrt(inner(differences[i], differences[i]).item());
      const double error = errors_from(truth, fitted.weights(), fitted.means()).means;
      findings.rows.push_back({noise, names[i], distance, error});
      findings.charts[0].series[i].points.push_back({noise, distance});
      findings.charts[1].series[i].points.push_back({noise, error});
    }
    if (progress) progress({"fitting", ++done, std::ssize(levels)});
  }
  return findings;
}

Findings show_scale_ambiguity(const Json& settings, std::uint64_t seed,
                              const ProgressCallback& progress) {
  Findings findings{
      .heading = {"augmentation", "third-moment distance", "weight error", "mean error"},
      .charts = {{.title = "Weights from the third moment",
                  .x = {"true weight"},
                  .y = {"fitted weight"}},
                 {.title = "Lengths of the means",
                  .x = {"true weight"},
                  .y = {"fitted length (truly 1)"}}},
      .legend =
          "Medians over the starts. All three match the third moment equally well, but "
          "without augmentation each weight trades against its mean's length."};
  constexpr const char* names[] = {"not augmented", "implicit", "explicit, scale recovered"};
  const Index starts = settings.at("starts").as_integer();
  Rng rng(seed);
  const KnownProblem problem =
      make_problem(spec_of(settings, settings.at("noise").as_number()), rng);
  const Tensor data = empirical_moment(problem.sample.rows, 3);
  for (int kind = 0; kind < 3; ++kind) {
    for (Chart& chart : findings.charts) {
      chart.series.push_back(
          {.color = series_color(kind), .label = names[kind], .size = kind == 1 ? 7.0 : 3.5});
    }
    Values distances, weight_errors, mean_errors;
    for (Index start = 0; start < starts; ++start) {
      const MixtureParameters fitted = fit_third_moment(
          problem, static_cast<Augmentation>(kind), settings.at("augmentation").as_number(), rng);
      const Errors errors = errors_from(problem.truth, fitted.weights, fitted.means);
      distances.push_back(std::sqrt(sum(square(data - mixture_moment(fitted, 3))).item()));
      weight_errors.push_back(errors.weights);
      mean_errors.push_back(errors.means);
      const Tensor lengths = sqrt(sum(square(fitted.means), 1));
      for (Index i = 0; const Index j : match_components(problem.truth.means(), fitted.means)) {
        const double weight = problem.truth.weights().at({i++});
        findings.charts[0].series.back().points.push_back({weight, fitted.weights.at({j})});
        findings.charts[1].series.back().points.push_back({weight, lengths.at({j})});
      }
      if (progress) progress({"fitting", kind * starts + start + 1, 3 * starts});
    }
    findings.rows.push_back(
        {names[kind], median(distances), median(weight_errors), median(mean_errors)});
  }
  return findings;
}

}  // namespace polyad::mixture
