// The part of the C API that reads typed arrays, and the flag that stops any call.
#include <algorithm>
#include <array>

#include "capi/helpers.hpp"
#include "polyad/decompose.hpp"
#include "polyad/ops.hpp"
#include "polyad/runtime.hpp"
#include "polyad/vae.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

using PicturesHandle = std::unique_ptr<polyad_pictures, decltype(&polyad_pictures_free)>;
constexpr auto bad = POLYAD_BAD_INPUT;

// Pictures of noise. Their tones are listed out of order, and the first picture has none.
struct LabelledNoise {
  LabelledNoise() {
    Rng rng(1);
    std::ranges::generate(pixels, [&] { return rng.below(256); });
    for (std::size_t i = 0; i < count; ++i) cells[i] = i % 2, cells[count + i] = i / 2 % 2;
    cells[0] = POLYAD_ANY_VALUE;
  }

  PicturesHandle open(const polyad_vae* model = nullptr) const {
    const polyad_picture_options options{.size = sizeof options,
                                         .column_count = 2,
                                         .columns = columns,
                                         .cells = cells.data(),
                                         .model = model};
    polyad_pictures* set = nullptr;
    REQUIRE_OK(polyad_pictures_create(&array, &options, &set));
    return {set, polyad_pictures_free};
  }

  static constexpr std::size_t count = 1100;
  static constexpr std::size_t shape[] = {count, 4, 8};
  static constexpr const char* tones[] = {"light", "dark"};
  static constexpr const char* digits[] = {"9", "10"};
  static constexpr polyad_attribute columns[] = {{"tone", 2, tones}, {"digit", 2, digits}};
  Pixels pixels = Pixels(count * 32);
  std::vector<std::int32_t> cells = std::vector<std::int32_t>(2 * count);
  polyad_array array{sizeof array, pixels.data(), "u1", 3, shape};
};

// Raises the stop flag at the progress report of this number.
struct Stopper {
  explicit Stopper(int at) : reports_left(at) { polyad_set_stop_flag(&flag); }
  ~Stopper() { polyad_set_stop_flag(nullptr); }
  Stopper(const Stopper&) = delete;
  Stopper& operator=(const Stopper&) = delete;

  static int report(void* context, const char* /*stage*/, int64_t /*done*/, int64_t /*total*/) {
    auto& self = *static_cast<Stopper*>(context);
    if (--self.reports_left == 0) __atomic_store_n(&self.flag, 1, __ATOMIC_RELAXED);
    return 0;
  }

  int reports_left;
  int flag = 0;
};

}  // namespace

TEST_CASE("Rows of any type and order fit and score like doubles", "[capi]") {
  constexpr std::size_t count = 700, shape[] = {count, 2};
  std::vector<double> rows = three_clusters(count);
  std::vector<std::int16_t> by_columns(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    by_columns[i % 2 * count + i / 2] = rows[i] = std::round(100 * rows[i]);
  const std::vector<float> floats(rows.begin(), rows.end());
  const polyad_fit_options options{
      .size = sizeof options, .components = 3, .method = POLYAD_METHOD_EM};
  std::vector<double> wanted(3 * count), found(3 * count);
  const polyad_scores first{.size = sizeof first, .probabilities = wanted.data()};
  const polyad_scores second{.size = sizeof second, .probabilities = found.data()};
  const MixtureHandle plain = fit(rows, options);
  REQUIRE_OK(polyad_mixture_score(plain.get(), rows.data(), count, 2, &first));

  for (const polyad_array& array :
       {polyad_array{sizeof(polyad_array), floats.data(), "f4", 2, shape},
        polyad_array{sizeof(polyad_array), by_columns.data(), "i2", 2, shape, 1}}) {
    polyad_mixture* model = nullptr;
    REQUIRE_OK(polyad_mixture_fit_array(&array, &options, &model, nullptr));
    const MixtureHandle handle(model, polyad_mixture_free);
    std::ranges::fill(found, -1);
    REQUIRE_OK(polyad_mixture_score_array(model, &array, &second));
    CHECK(found == wanted);
  }

  const auto score = [&](const char* type, std::size_t axes, const std::size_t* extents) {
    const polyad_array array{sizeof array, floats.data(), type, axes, extents};
    return polyad_mixture_score_array(plain.get(), &array, &second);
  };
  constexpr std::size_t huge[] = {SIZE_MAX / 64, 1024};
  CHECK_FAILS(score("f3", 2, shape), bad, "unknown type 'f3'");
  CHECK_FAILS(score("f4", 1, shape), bad, "[count, columns]");
  CHECK_FAILS(score("f4", 99, shape), bad, "99 axes");
  CHECK_FAILS(score("f4", 2, huge), bad, "cannot have");
}

TEST_CASE("The C API trains and encodes as the C++ API does", "[capi]") {
  LabelledNoise data;
  const char* const held = "tone=dark,digit=10";
  const polyad_train_options options{.size = sizeof options,
                                     .hold_out_count = 1,
                                     .hold_out = &held,
                                     .epochs = 1,
                                     .latent = 2,
                                     .width = 2,
                                     .seed = 3};
  polyad_vae* model = nullptr;
  REQUIRE_OK(polyad_vae_train(data.open().get(), &options, &model));
  const VaeHandle handle(model, polyad_vae_free);

  const ImageSet images({data.count, 4, 8, 1}, data.pixels);
  Labels labels{{{"tone", {"dark", "light"}}, {"digit", {"9", "10"}}}};
  for (std::size_t i = 0; i < data.count; ++i) {
    labels.attributes[0].labels.push_back(i == 0 ? -1 : 1 - data.cells[i]);
    labels.attributes[1].labels.push_back(data.cells[data.count + i]);
  }
  const Vae wanted = train_vae(
      images, labels, {.hold_out = {held}, .latent = 2, .width = 2, .epochs = 1, .seed = 3});
  const TemporaryFolder folder;
  save_vae(folder.path("wanted"), wanted);
  REQUIRE_OK(polyad_vae_save(model, folder.path("found").c_str()));
  CHECK((file_bytes(folder.path("found")) == file_bytes(folder.path("wanted"))));

  std::array<std::int64_t, 4> pictures{};
  std::array<double, 4> trust{};
  REQUIRE_OK(polyad_vae_get_combinations(model, pictures.data(), trust.data(), 4));
  CHECK((pictures[1] == 0 && pictures[3] == 275 && trust[3] == 1));
  CHECK_FAILS(polyad_vae_get_combinations(model, pictures.data(), trust.data(), 3), bad,
              "capacity");

  const Combination target{any_value, 1};
  std::vector<std::int32_t> own(2 * data.count);
  std::vector<float> codes(2 * data.count);
  Pixels changed(data.pixels.size());
  const polyad_encoding out{sizeof out, own.data(), codes.data(), target.data(), changed.data()};
  REQUIRE_OK(polyad_vae_encode(model, data.open(model).get(), &out));
  const std::vector<Combination> known = wanted.label(images, labels);
  CHECK(Combination(own.end() - 2, own.end()) == known.back());
  const Tensor found = tensor({data.count, 2}, std::span<const float>(codes));
  CHECK(max(abs(found - wanted.embed(images, known))).item() < 1e-5);
  CHECK(std::ranges::equal(changed, wanted.transfer(images, known, target).pixels(),
                           [](int a, int b) { return std::abs(a - b) <= 1; }));

  data.cells[5] = 2;
  const polyad_picture_options wrong{sizeof wrong, 2, LabelledNoise::columns, data.cells.data()};
  polyad_pictures* set = nullptr;
  CHECK_FAILS(polyad_pictures_create(&data.array, &wrong, &set), bad, "has 2 values");
}

TEST_CASE("The C API decomposes the caller's tensor where it lies", "[capi]") {
  Rng rng(2);
  const Tensor x = randn({3, 4, 5}, rng, DType::f64);
  const std::vector<double> values = x.to_vector();
  constexpr std::size_t shape[] = {3, 4, 5}, ranks[] = {2, 2, 2};
  polyad_array array{sizeof array, values.data(), "f8", 3, shape};
  std::vector<double> weights(2), core(8), first(6), second(8), third(10);
  void* const factors[] = {first.data(), second.data(), third.data()};
  polyad_decompose_report report{sizeof report};

  REQUIRE_OK(polyad_cp_decompose(&array, 2, nullptr, weights.data(), factors, &report));
  const CpDecomposition cp = cp_decompose(x, 2);
  CHECK(weights == cp.weights.to_vector());
  CHECK(third == cp.factors[2].to_vector());
  CHECK(report.error == cp.report.error);
  REQUIRE_OK(polyad_tucker_decompose(&array, ranks, nullptr, core.data(), factors, nullptr));
  CHECK(core == tucker_decompose(x, {2, 2, 2}).core.to_vector());
  CHECK(values == x.to_vector());

  CHECK_FAILS(polyad_cp_decompose(&array, 2, nullptr, nullptr, factors, nullptr), bad, "`weights`");
  array.column_major = 1;
  CHECK_FAILS(polyad_cp_decompose(&array, 2, nullptr, weights.data(), factors, nullptr), bad,
              "column-major");
}

TEST_CASE("The stop flag ends a fit or a training wherever it is, and nothing leaks", "[capi]") {
  const std::vector<double> rows = three_clusters(900);
  const LabelledNoise data;
  const PicturesHandle set = data.open();
  const std::size_t before = memory_use().live_bytes;
  for (const int at : {1, 2, 5, 11}) {
    CAPTURE(at);
    {
      Stopper stopper(at);
      const polyad_fit_options options{
          .size = sizeof options, .progress = Stopper::report, .context = &stopper};
      polyad_mixture* model = nullptr;
      CHECK_FAILS(polyad_mixture_fit(rows.data(), 900, 2, &options, &model, nullptr),
                  POLYAD_CANCELLED, "stop flag");
    }
    Stopper stopper(at);
    const polyad_train_options options{.size = sizeof options,
                                       .epochs = 2,
                                       .width = 2,
                                       .progress = Stopper::report,
                                       .context = &stopper};
    polyad_vae* model = nullptr;
    CHECK_FAILS(polyad_vae_train(set.get(), &options, &model), POLYAD_CANCELLED, "stop flag");
  }
  CHECK(memory_use().live_bytes == before);

  const MixtureHandle mixture = fit(rows, {.components = 1});
  Stopper stopper(0);
  stopper.flag = 1;
  double row[2] = {NAN, 0};
  const polyad_scores scores{sizeof scores};
  const auto stopped = POLYAD_CANCELLED;
  CHECK_FAILS(polyad_mixture_sample(mixture.get(), 1, 2, 0, row, nullptr), stopped, "stop flag");
  CHECK_FAILS(polyad_mixture_score(mixture.get(), row, 1, 2, &scores), stopped, "stop flag");
  CHECK_FAILS(polyad_mixture_impute(mixture.get(), row, 1, 2, nullptr), stopped, "stop flag");
  CHECK_FAILS(polyad_mixture_draw_missing(mixture.get(), row, 1, 2, 0), stopped, "stop flag");
}
