// What the C API computes, and how it refuses wrong calls.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <numbers>

#include "capi/helpers.hpp"
#include "polyad/mixture.hpp"
#include "polyad/runtime.hpp"
#include "polyad/vae.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Pixels pixels_of(const ImageSet& images) {
  return {images.pixels().begin(), images.pixels().end()};
}

polyad_mixture_info info_of(const MixtureHandle& model) {
  polyad_mixture_info info{sizeof info};
  REQUIRE_OK(polyad_mixture_get_info(model.get(), &info));
  return info;
}

}  // namespace

TEST_CASE("A VAE describes itself, and draws the same from a file and from memory", "[capi]") {
  std::string bytes = '#' + file_bytes(vae_path());  // Out of alignment.
  polyad_vae* loaded = nullptr;
  REQUIRE_OK(polyad_vae_load_memory(&bytes[1], bytes.size() - 1, &loaded));
  const VaeHandle from_memory(loaded, polyad_vae_free);
  std::ranges::fill(bytes, 0);

  polyad_vae_info info{sizeof info};
  REQUIRE_OK(polyad_vae_get_info(loaded, &info));
  CHECK(std::array{info.height, info.width, info.channels, info.picture_bytes} ==
        std::array<std::size_t, 4>{8, 8, 3, 192});
  REQUIRE(info.attribute_count == 3);
  CHECK(info.attributes[1].name == std::string("colour"));
  CHECK(info.attributes[1].value_count == 3);
  CHECK(info.attributes[1].values[2] == std::string("purple"));

  Combination wanted(3);
  REQUIRE_OK(polyad_vae_parse_combination(loaded, "Colour=purple,shape=ring", wanted.data(), 3));
  CHECK(wanted == Combination{2, 2, POLYAD_ANY_VALUE});
  constexpr std::size_t count = 300;  // More than one batch.
  Rng rng = vae_sampling_rng(7);
  Pixels expected = pixels_of(load_vae(vae_path()).sample(wanted, count, rng));
  expected.push_back(77);
  const VaeHandle from_file = open_vae();
  for (const polyad_vae* model : {loaded, from_file.get()}) {
    Pixels pixels(expected.size(), 77);
    REQUIRE_OK(polyad_vae_sample(model, wanted.data(), count, 7, pixels.data(), pixels.size()));
    CHECK(pixels == expected);
  }
}

TEST_CASE("Transfer changes the colour, with labels or without, and in place", "[capi]") {
  const VaeHandle model = open_vae();
  const Combination orange_square{3, 1, 0}, green{POLYAD_ANY_VALUE, 0, POLYAD_ANY_VALUE};
  Pixels before(picture_bytes), after(picture_bytes);
  REQUIRE_OK(polyad_vae_sample(model.get(), orange_square.data(), 1, 0, before.data(), 192));
  REQUIRE_OK(polyad_vae_transfer(model.get(), before.data(), 1, orange_square.data(), green.data(),
                                 after.data(), 192));
  constexpr std::size_t middle = 108;
  CHECK(before[middle] > before[middle + 1]);
  CHECK(after[middle] < after[middle + 1]);

  const Vae vae = load_vae(vae_path());
  const ImageSet images({1, 8, 8, 3}, before);
  CHECK(after == pixels_of(vae.transfer(images, {&orange_square, 1}, green)));
  REQUIRE_OK(polyad_vae_transfer(model.get(), before.data(), 1, nullptr, green.data(),
                                 before.data(), 192));
  CHECK(before == pixels_of(vae.transfer(images, vae.label(images), green)));
}

TEST_CASE("Wrong calls on a VAE give a status and a message", "[capi]") {
  const VaeHandle handle = open_vae();
  polyad_vae* model = handle.get();
  Pixels pixels(picture_bytes);
  std::uint8_t* const out = pixels.data();
  Combination values{0, 3, 0};
  const Combination fine{0, 0, 0};
  const auto bad = POLYAD_BAD_INPUT;
  CHECK_FAILS(polyad_vae_sample(nullptr, nullptr, 1, 0, out, 192), bad, "`model` is NULL");
  CHECK_FAILS(polyad_vae_sample(model, nullptr, 1, 0, nullptr, 192), bad, "`pixels` is NULL");
  CHECK_FAILS(polyad_vae_sample(model, nullptr, 2, 0, out, 192), bad, "need 384 bytes");
  CHECK_FAILS(polyad_vae_sample(model, nullptr, SIZE_MAX / 192 + 1, 0, out, 192), bad, "cannot");
  CHECK_FAILS(polyad_vae_sample(model, values.data(), 1, 0, out, 192), bad, "'colour'");
  CHECK_FAILS(polyad_vae_transfer(model, out, 1, values.data(), fine.data(), out, 192), bad,
              "`labels[1]` is 3");
  CHECK_FAILS(polyad_vae_transfer(model, out, 1, nullptr, values.data(), out, 192), bad, "colour");
  CHECK_FAILS(polyad_vae_transfer(model, out, 1, nullptr, nullptr, out, 192), bad, "`target`");
  CHECK_FAILS(polyad_vae_parse_combination(model, "shape=rnig", values.data(), 3), bad, "ring");
  CHECK_FAILS(polyad_vae_parse_combination(model, "", values.data(), 2), bad, "3 attributes");
  CHECK(pixels == Pixels(picture_bytes));
  REQUIRE_OK(polyad_vae_sample(model, nullptr, 0, 0, nullptr, 0));
  REQUIRE_OK(polyad_vae_transfer(model, nullptr, 0, nullptr, fine.data(), nullptr, 0));

  CHECK_FAILS(polyad_vae_load("absent.safetensors", &model), bad, "absent.safetensors");
  CHECK(model == nullptr);
  CHECK_FAILS(polyad_vae_load(nullptr, &model), bad, "`path`");
  CHECK_FAILS(polyad_vae_load(vae_path().c_str(), nullptr), bad, "`model`");
  CHECK_FAILS(polyad_vae_load_memory(file_bytes(vae_path()).data(), 20'000, &model), bad,
              "cut short");
  CHECK_FAILS(polyad_vae_load_memory(nullptr, 0, &model), bad, "empty");
  CHECK_FAILS(polyad_set_threads(-1), bad, "thread count");
  polyad_vae_free(nullptr);

  for (std::string path : {"", "x"}) {
    for (int i = 0; i < 900; ++i) path += "é";
    CHECK(polyad_vae_load(path.c_str(), &model) == bad);
    CHECK(std::string(polyad_last_error()).ends_with("é..."));
  }
}

TEST_CASE("A mixture is fitted, and scores rows by the Gaussian formula", "[capi]") {
  const std::vector<double> rows = three_clusters(600);
  polyad_fit_report report{sizeof report};
  const MixtureHandle model = fit(rows, {.covariance = POLYAD_COVARIANCE_DIAGONAL}, &report);
  const polyad_mixture_info info = info_of(model);
  REQUIRE(info.components == 3);
  REQUIRE(info.covariance == POLYAD_COVARIANCE_DIAGONAL);
  CHECK(info.column_names == nullptr);
  CHECK(report.converged == 1);

  std::vector<double> densities(600), probabilities(1800), tails(600);
  std::vector<std::int32_t> clusters(600), anomalies(600);
  const polyad_scores scores{sizeof scores,   densities.data(), probabilities.data(),
                             clusters.data(), anomalies.data(), nullptr,
                             nullptr,         tails.data()};
  REQUIRE_OK(polyad_mixture_score(model.get(), rows.data(), 600, 2, &scores));
  double total = 0;
  for (std::size_t row = 0; row < 600; ++row) {
    std::array<double, 3> terms{info.weights[0], info.weights[1], info.weights[2]};
    for (std::size_t at = 0; at < 6; ++at) {
      const double square = std::pow(rows[2 * row + at % 2] - info.means[at], 2);
      terms[at / 2] *= std::exp(-square / info.covariances[at] / 2) /
                       std::sqrt(2 * std::numbers::pi * info.covariances[at]);
    }
    const double density = terms[0] + terms[1] + terms[2];
    total += std::log(density);
    REQUIRE(densities[row] == Approx(std::log(density)));
    REQUIRE(probabilities[3 * row + 1] == Approx(terms[1] / density).margin(1e-12));
    REQUIRE(info.means[2L * clusters[row]] == Approx(10 * (row % 3)).margin(0.3));
    REQUIRE(anomalies[row] == (tails[row] < info.anomaly_share));
  }
  CHECK(std::ranges::count(anomalies, 1) == Approx(5).margin(3));
  CHECK(report.log_likelihood == Approx(total));
  CHECK(report.bic == Approx(-2 * total + 14 * std::log(600)));
}

TEST_CASE("The C API gives a default fit's family, and fills and explains rows", "[capi]") {
  const std::vector<double> rows = three_clusters(300);
  const MixtureHandle model =
      fit(rows, {.components = 3, .covariance = POLYAD_COVARIANCE_FACTOR, .rank = 1});
  const polyad_mixture_info info = info_of(model);
  CHECK(info.clusters == 3);
  CHECK(info.component_clusters[0] == 0);
  CHECK(info.rank == 1);
  CHECK(info.loadings != nullptr);
  CHECK(info.degrees_of_freedom > 2);

  std::array<double, 4> filled{rows[2], NAN, rows[4], rows[5]}, drawn = filled, deviations{};
  REQUIRE_OK(polyad_mixture_impute(model.get(), filled.data(), 2, 2, deviations.data()));
  REQUIRE_OK(polyad_mixture_draw_missing(model.get(), drawn.data(), 2, 2, 1));
  CHECK(filled[1] == Approx(rows[3]).margin(4 * deviations[1]));
  CHECK(drawn[1] == Approx(filled[1]).margin(5 * deviations[1]));
  CHECK(drawn[1] != filled[1]);
  CHECK((filled[0] == rows[2] && drawn[3] == rows[5] && deviations[0] == 0));

  const double strange[] = {rows[0], 500};
  std::size_t columns[2] = {}, found = 0;
  REQUIRE_OK(polyad_mixture_explain(model.get(), strange, 2, columns, 2, &found));
  CHECK(found == 1);
  CHECK(columns[0] == 1);
}

TEST_CASE("A mixture keeps its options when saved, and samples as in C++", "[capi]") {
  std::vector<double> rows = three_clusters(90), weights(90, 1);
  for (std::size_t row = 0; row < 90; row += 3) weights[row] = 2;
  rows[1] = NAN;
  const char* const names[] = {"x", "y"};
  const MixtureHandle model = fit(rows, {.components = 3,
                                         .covariance = POLYAD_COVARIANCE_TIED,
                                         .method = POLYAD_METHOD_EM,
                                         .restarts = 4,
                                         .iterations = 50,
                                         .seed = 9,
                                         .tolerance = 0.25,
                                         .regularization = 0.001,
                                         .anomaly_share = 0.5,
                                         .row_weights = weights.data(),
                                         .column_names = names});
  CHECK(info_of(model).weights[0] == Approx(0.5).margin(0.03));
  const MixtureHandle lenient = fit(rows, {.components = 3, .anomaly_share = POLYAD_NONE});
  CHECK(info_of(lenient).anomaly_threshold <
        info_of(fit(rows, {.components = 3})).anomaly_threshold);

  const TemporaryFolder folder;
  const std::string path = folder.path("mixture.safetensors");
  REQUIRE_OK(polyad_mixture_save(model.get(), path.c_str()));
  CHECK(
      read_model_file(path).text("settings") ==
      R"({"anomaly_share":"0.5","covariance":"tied","iterations":"50","least_variance":"0",)"
      R"("method":"em",)"
      R"("moments":"exact","order":"4",)"
      R"("regularization":"0.001","restarts":"4","seed":"9","tolerance":"0.25","weighted":"true"})");
  std::size_t size = 0;
  REQUIRE_OK(polyad_mixture_save_memory(model.get(), nullptr, 0, &size));
  std::string bytes(size, 0);
  CHECK_FAILS(polyad_mixture_save_memory(model.get(), bytes.data(), size - 1, &size),
              POLYAD_BAD_INPUT, "capacity");
  REQUIRE_OK(polyad_mixture_save_memory(model.get(), bytes.data(), size, &size));
  CHECK(bytes == file_bytes(path));

  Rng rng(5);
  const MixtureSample expected = load_mixture(path).sample(5000, rng);
  for (const bool from_memory : {false, true}) {
    polyad_mixture* loaded = nullptr;
    REQUIRE_OK(from_memory ? polyad_mixture_load_memory(bytes.data(), size, &loaded)
                           : polyad_mixture_load(path.c_str(), &loaded));
    const MixtureHandle again(loaded, polyad_mixture_free);
    CHECK(info_of(again).column_names[1] == std::string("y"));
    std::vector<double> drawn(10'000);
    std::vector<std::int32_t> clusters(5000);
    REQUIRE_OK(polyad_mixture_sample(loaded, 5000, 2, 5, drawn.data(), clusters.data()));
    CHECK(drawn == expected.rows.to_vector());
    CHECK(std::ranges::equal(clusters, expected.clusters.values<std::int32_t>()));
  }
}

TEST_CASE("Wrong calls on a mixture, and callbacks that stop it, give a status", "[capi]") {
  std::vector<double> rows = three_clusters(30);
  const MixtureHandle fitted = fit(rows, {.components = 1});
  polyad_mixture* model = nullptr;
  const auto fit_with = [&](polyad_fit_options options) {
    options.size = sizeof options;
    return polyad_mixture_fit(rows.data(), 30, 2, &options, &model, nullptr);
  };
  const auto bad = POLYAD_BAD_INPUT;
  CHECK_FAILS(fit_with({.components = 31}), bad, "30 distinct rows");
  CHECK_FAILS(fit_with({.components = SIZE_MAX}), bad, "`components`");
  CHECK_FAILS(fit_with({.covariance = 6}), bad, "`covariance`");
  CHECK_FAILS(fit_with({.method = -1}), bad, "`method`");
  CHECK_FAILS(fit_with({.tolerance = NAN}), bad, "tolerance");
  CHECK_FAILS(polyad_mixture_fit(rows.data(), 0, 2, nullptr, &model, nullptr), bad, "0 rows");
  CHECK_FAILS(polyad_mixture_load(vae_path().c_str(), &model), bad, "'vae'");
  CHECK_FAILS(polyad_mixture_save(fitted.get(), "/dev/full"), POLYAD_FAILED, "/dev/full");

  int calls = 0;
  const auto stop = [](void* count, const char*, int64_t, int64_t) {
    return ++*static_cast<int*>(count) / 3;
  };
  CHECK_FAILS(fit_with({.progress = stop, .context = &calls}), POLYAD_CANCELLED, "cancelled");
  CHECK(calls >= 3);
  const auto throws = [](void*, const char*, int64_t, int64_t) -> int { throw 7; };
  CHECK_FAILS(fit_with({.progress = throws}), POLYAD_FAILED, "exception");
  CHECK(model == nullptr);

  const polyad_scores scores{sizeof scores};
  CHECK_FAILS(polyad_mixture_score(fitted.get(), rows.data(), 20, 3, &scores), bad, "2 columns");
  CHECK_FAILS(polyad_mixture_score(fitted.get(), rows.data(), 30, 2, nullptr), bad, "`scores`");
  rows[3] = INFINITY;
  CHECK_FAILS(polyad_mixture_score(fitted.get(), rows.data(), 30, 2, &scores), bad, "infinite");
  CHECK_FAILS(fit_with({}), bad, "row 2");
}

TEST_CASE("Structs from older and newer headers are understood", "[capi]") {
  const std::vector<double> rows = three_clusters(30);
  polyad_mixture* model = nullptr;
  const auto fit_with = [&](const polyad_fit_options* options) {
    return polyad_mixture_fit(rows.data(), 30, 2, options, &model, nullptr);
  };
  const polyad_fit_options unset{};
  CHECK_FAILS(fit_with(&unset), POLYAD_BAD_INPUT, "`options->size` is 0");

  struct {
    polyad_fit_options known;
    std::size_t added;
  } newer{{.size = sizeof newer, .components = 1}, 1};
  CHECK_FAILS(fit_with(&newer.known), POLYAD_BAD_INPUT, "newer than this library");
  newer.added = 0;
  REQUIRE_OK(fit_with(&newer.known));
  polyad_mixture_free(model);

  const polyad_fit_options older{
      .size = offsetof(polyad_fit_options, covariance), .components = 2, .method = 99};
  REQUIRE_OK(fit_with(&older));
  const MixtureHandle handle(model, polyad_mixture_free);
  polyad_mixture_info short_info{.size = offsetof(polyad_mixture_info, columns), .columns = 99};
  REQUIRE_OK(polyad_mixture_get_info(model, &short_info));
  CHECK(short_info.components == 2);
  CHECK(short_info.columns == 99);
  struct {
    polyad_mixture_info known;
    std::size_t added;
  } long_info{{.size = sizeof long_info}, 99};
  REQUIRE_OK(polyad_mixture_get_info(model, &long_info.known));
  CHECK(long_info.known.size == sizeof long_info);
  CHECK(long_info.added == 0);
}

// A field that is added later must not fall into what older callers saw as padding.
#define ENDS_WITH(type, field) \
  (offsetof(type, field) + sizeof(decltype(type::field)) == sizeof(type))
static_assert(ENDS_WITH(polyad_memory_use, held_bytes) && ENDS_WITH(polyad_vae_info, finished) &&
              ENDS_WITH(polyad_fit_options, least_variance) &&
              ENDS_WITH(polyad_fit_report, notes) &&
              ENDS_WITH(polyad_mixture_info, free_parameters) &&
              ENDS_WITH(polyad_scores, tail_probabilities) &&
              ENDS_WITH(polyad_array, column_major) && ENDS_WITH(polyad_picture_options, model) &&
              ENDS_WITH(polyad_train_options, context) && ENDS_WITH(polyad_encoding, context) &&
              ENDS_WITH(polyad_decompose_options, symmetric) &&
              ENDS_WITH(polyad_decompose_report, converged));

TEST_CASE("The version is the same in every form", "[capi]") {
  constexpr int number = POLYAD_VERSION_NUMBER;
  CHECK(polyad_version() == version());
  CHECK(version() == std::to_string(number / 10000) + '.' + std::to_string(number / 100 % 100) +
                         '.' + std::to_string(number % 100));
}
