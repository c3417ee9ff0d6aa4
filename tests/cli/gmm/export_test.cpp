// Compiles what `polyad gmm export` writes, runs it, and compares it with the library.
// `make check-cortex-m` sets the three variables below, and so runs all this on that processor.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "polyad/json.hpp"
#include "polyad/mixture.hpp"
#include "polyad/ops.hpp"
#include "polyad/text.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Words = std::vector<std::string>;

std::string setting(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

const std::string compiler = setting("POLYAD_EXPORT_CC", "cc");
const std::string link_flags = setting("POLYAD_EXPORT_LINK", "");
const std::string runner = setting("POLYAD_EXPORT_RUNNER", "");

struct Result {
  double cluster, anomaly, probability, log_density, anomaly_score, tail_probability;
};

struct Exported {
  Exported(const Mixture& mixture, const std::string& type, const std::string& flags = "") {
    save_mixture(folder.path("m"), mixture);
    const RunResult result = export_with({"--type", type, "--json"});
    INFO(result.err);
    REQUIRE(result.status == 0);
    report = Json::parse(result.out);
    // The optimiser has warnings of its own, and firmware is often built with -Werror.
    for (const char* level : {" -O3", " -Os"}) {
      shell(compiler + level + " -std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wvla " +
            "-Wdouble-promotion -Werror -c mixture.c " + flags);
    }
    shell(compiler + " -I. mixture.o '" + source_path("tests/cli/gmm/export_driver.c") +
          "' -lm -o driver " + link_flags);
  }

  RunResult export_with(Words words) const {
    words.insert(words.begin(), {"gmm", "export", "m", "--out", "mixture.c"});
    return run_polyad(words, {.folder = folder.path()});
  }

  std::string shell(const std::string& line) const {
    const RunResult result = run_command({"sh", "-c", line}, {.folder = folder.path()});
    INFO(line << '\n' << result.err);
    REQUIRE(result.status == 0);
    return result.out;
  }

  std::vector<Result> score(const Tensor& rows) const {
    folder.write("rows.bin", as_text(rows.values<double>()));
    shell(runner + " ./driver");
    const std::string bytes = file_bytes(folder.path("results.bin"));
    std::vector<Result> results(rows.shape()[0]);
    REQUIRE(bytes.size() == results.size() * sizeof(Result));
    std::memcpy(results.data(), bytes.data(), bytes.size());
    return results;
  }

  TemporaryFolder folder;
  Json report;
};

// Numbers may differ by the tolerance times their size, or times 1 if they are smaller. Decisions
// may differ only where the library's are close.
void check_agrees(const Exported& code, const Mixture& mixture, const Tensor& rows,
                  double tolerance) {
  const MixturePrediction wanted = mixture.predict(rows);
  const std::vector<Result> results = code.score(rows);
  for (std::int64_t row = 0; row < std::ssize(results); ++row) {
    const Result& found = results[row];
    const double log_density = wanted.log_densities.at({row});
    const double score = wanted.anomaly_scores.at({row}),
                 tail = wanted.tail_probabilities.at({row});
    const double margin = tolerance * std::max(1.0, std::abs(log_density));
    const auto cluster = static_cast<std::int64_t>(wanted.clusters.at({row}));
    const double probability = wanted.probabilities.at({row, cluster});
    const bool agrees =
        std::abs(found.log_density - log_density) <= margin &&
        std::abs(found.anomaly_score - score) <= margin + tolerance * std::abs(score) &&
        std::abs(found.probability - probability) <= margin &&
        (std::isnan(tail) ? std::isnan(found.tail_probability)
                          : std::abs(found.tail_probability - tail) <= 10 * margin) &&
        (found.cluster == cluster || probability < 0.5 + margin) &&
        (found.anomaly == wanted.anomalies.at({row}) ||
         std::abs(tail - mixture.anomaly_share()) < tolerance);
    if (agrees) continue;
    CAPTURE(row, log_density, found.log_density, score, found.anomaly_score, probability,
            found.probability, tail, found.tail_probability, cluster, found.cluster, found.anomaly);
    FAIL("the exported code differs from the library");
  }
  SUCCEED();
}

// Draws from the mixture. Some lie far out, and the later ones lack ever more cells, up to all.
Tensor test_rows(const Mixture& mixture, Rng& rng) {
  constexpr std::int64_t count = 300;
  Tensor rows = mixture.sample(count, rng).rows;
  const std::span<double> cells = rows.mutable_values<double>();
  for (std::int64_t i = 0; i < rows.size(); ++i) {
    const std::int64_t row = i / mixture.dimensions();
    if (row % 10 == 0) cells[i] *= 1 + 2 * rng.normal();
    if (rng.uniform() < (row - 150) / 140.0) cells[i] = NAN;
  }
  return cast(cast(rows, DType::f32), DType::f64);
}

// Five components in two clusters and a background, on columns of very different scales.
Mixture made_up(Covariance type, MixtureFamily family, Rng& rng) {
  const auto normal = [&](const Shape& shape) { return randn(shape, rng, DType::f64); };
  const Tensor scales =
      type == Covariance::spherical ? ones({6}, DType::f64) : exp(4 * normal({6}));
  const Tensor roots = normal({5, 8, 6}) * scales / 3;
  const Tensor dense = matmul(transpose(roots), roots);
  const Tensor covariances = type == Covariance::full        ? dense
                             : type == Covariance::tied      ? mean(dense, 0)
                             : type == Covariance::spherical ? exp(normal({5}))
                                                             : sum(square(roots), 1);
  if (type == Covariance::factor) family.loadings = 2 * normal({5, 3, 6}) * scales;
  for (std::int64_t c = 0; c < std::ssize(family.transforms); ++c)
    family.transforms[c] = {-scales.at({c}), static_cast<double>(c % 3 - 1) * scales.at({c}), 20};
  family.clusters = {0, 1, 0, 1, MixtureFamily::background};
  const std::vector weights{0.4, 0.3, 0.15, 0.05, 0.1};
  Mixture mixture(tensor({5}, std::span(weights)), 2 * normal({5, 6}) * scales, covariances, type,
                  family);
  mixture.set_anomaly_weight(0.07);
  mixture.set_anomaly_threshold(mean(mixture.log_density(mixture.sample(99, rng).rows)).item() - 2);
  return mixture;
}

Mixture one_gaussian(double mean, double deviation) {
  return {ones({1}), full({1, 1}, mean, DType::f64), full({1}, deviation * deviation, DType::f64),
          Covariance::spherical};
}

TEST_CASE("exported code scores every family as the library does", "[cli][export]") {
  const Covariance type = GENERATE(Covariance::full, Covariance::tied, Covariance::diagonal,
                                   Covariance::spherical, Covariance::factor);
  CAPTURE(to_string(type));
  Rng rng(static_cast<int>(type));
  const Mixture plain = made_up(type, {}, rng);
  check_agrees(Exported(plain, "double"), plain, test_rows(plain, rng), 1e-9);
  const Mixture skewed = made_up(type, {4.5, std::vector<ColumnTransform>(6)}, rng);
  check_agrees(Exported(skewed, "double"), skewed, test_rows(skewed, rng), 1e-9);
  check_agrees(Exported(skewed, "float"), skewed, test_rows(skewed, rng), 1e-4);
}

TEST_CASE("exported code flags anomalies as a fitted mixture does", "[cli][export]") {
  // One column has no correlations to judge, and 40 are judged by factors.
  const std::int64_t columns = GENERATE(1, 5, 40);
  CAPTURE(columns);
  Rng rng(columns);
  const Tensor normal = randn({200, columns}, rng, DType::f64);
  const Tensor rows = exp(normal + randn({200, 1}, rng, DType::f64) / 2);
  const Mixture mixture = fit_mixture(rows, {.components = 2, .anomaly_share = 0.2}).mixture;
  check_agrees(Exported(mixture, "float"), mixture, test_rows(mixture, rng), 1e-4);
  const Mixture single = fit_mixture(slice(normal, 0, 0, 30), {.components = 1}).mixture;
  check_agrees(Exported(single, "float"), single, test_rows(single, rng), 1e-4);
}

TEST_CASE("iris in three full components takes 4 KB, and agrees to 1e-5 in float",
          "[cli][export]") {
  NEEDS_PUBLIC_DATA();
  const Tensor rows = read_table(public_data("tables/iris.csv")).to_tensor();
  const Mixture mixture =
      fit_mixture(rows, {.components = 3, .covariances = {Covariance::full}}).mixture;
  const Exported code(mixture, "auto");
  CHECK(code.report.at("type").as_string() == "float");
  check_agrees(code, mixture, rows, 1e-5);

  std::istringstream sizes(code.shell("size mixture.o | tail -n 1"));
  int constant = 0, initialised = -1, zeroed = -1;
  sizes >> constant >> initialised >> zeroed;
  CHECK(constant <= 4096);
  CHECK(initialised + zeroed == 0);
  // Names with an underscore in front are the compiler's own arithmetic.
  CHECK(code.shell("nm -u mixture.o | awk '$2 !~ /^_/ { printf \"%s \", $2 }'") ==
        "expf hypotf log1pf logf ");
}

TEST_CASE("exported code takes wild cells for anomalies, and bounds the missing ones",
          "[cli][export]") {
  Rng rng(1);
  const Mixture mixture = made_up(Covariance::full, {}, rng);
  std::vector<double> cells(24, 0.0);
  cells[0] = 3e38;
  cells[6] = -INFINITY;
  cells[12] = cells[18] = cells[19] = NAN;
  const Tensor rows = tensor({4, 6}, std::span<const double>(cells));
  const std::vector<Result> results =
      Exported(mixture, "float", "-DMIXTURE_MOST_MISSING=1").score(rows);
  for (const Result& wild : std::span(results).first(2)) {
    CHECK(wild.anomaly == 1);
    CHECK(wild.cluster >= 0);
    CHECK(wild.log_density < -1e30);
  }
  CHECK(results[2].log_density / mixture.log_density(slice(rows, 0, 2, 3)).item() > 0.9999);
  CHECK(results[3].cluster == -1);
  CHECK(std::isnan(results[3].log_density));
}

TEST_CASE("column names reach exported code as inert text", "[cli][export]") {
  Rng rng(2);
  Mixture mixture = made_up(Covariance::diagonal, {}, rng);
  const Words names{"*/ oops /*",        "a\"b\\",  "what?\?/",
                    "two\n#error lines", "größe 7", "@name@ %s \t1"};
  mixture.set_columns(names);
  const Exported code(mixture, "float");
  code.score(mixture.means());
  std::string expected;
  for (const std::string& name : names) expected += name + '\0';
  CHECK(file_bytes(code.folder.path("names.bin")) == expected);
}

TEST_CASE("export uses double where float would give wrong scores", "[cli][export]") {
  const Mixture timestamps = one_gaussian(1.7e9, 30);
  const Exported code(timestamps, "auto");
  CHECK(code.report.at("type").as_string() == "double");
  Rng rng;
  check_agrees(code, timestamps, timestamps.sample(20, rng).rows, 1e-7);
  const RunResult coarse = code.export_with({"--type", "float"});
  CHECK(coarse.status == 0);
  CHECK_THAT(coarse.err, ContainsSubstring("--type double avoids that"));

  save_mixture(code.folder.path("m"), one_gaussian(0, 1e-45));
  const RunResult tiny = code.export_with({"--type", "float"});
  CHECK(tiny.status == 2);
  CHECK_THAT(tiny.err, ContainsSubstring("beyond the range of float"));
}

TEST_CASE("export replaces its own files, but not an edited header", "[cli][export]") {
  const Exported code(one_gaussian(0, 1), "float");
  CHECK(code.export_with({"--type", "double"}).status == 0);
  const std::string source = file_bytes(code.folder.path("mixture.c"));
  code.folder.write("mixture.h", file_bytes(code.folder.path("mixture.h")) + "int mine;\n");
  const RunResult refused = code.export_with({});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("mixture.h") && ContainsSubstring("--force"));
  CHECK(file_bytes(code.folder.path("mixture.c")) == source);

  const auto export_as = [&](const std::string& name) {
    return run_polyad({"gmm", "export", "m", "--out", name}, {.folder = code.folder.path()});
  };
  CHECK_THAT(export_as("x.cpp").err, ContainsSubstring("must end in .c"));
  CHECK_THAT(export_as("a\"b.c").err, ContainsSubstring("becomes part of the C code"));
  CHECK_THAT(export_as("new/2-pumps.c").out, ContainsSubstring("mixture_2_pumps_score()"));
  code.shell(compiler + " -c new/2-pumps.c");
}

}  // namespace
}  // namespace polyad::testing
