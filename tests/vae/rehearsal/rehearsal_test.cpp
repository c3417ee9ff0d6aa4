// What a rehearsal hides, which analogies it allows, and the trust that follows.
#include "vae/rehearsal/rehearsal.hpp"

#include <algorithm>
#include <cmath>

#include "testing.hpp"
#include "vae/completion/design.hpp"
#include "vae/scenes.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

const Shape shape{12, 12, 1};

// No combination's picture has anything to do with another's.
Picture unrelated_spots(const Combination& values) {
  return spots(shape, 10 * values[0] + values[1]);
}

TrainingSet selected(const LabelledImages& data, const std::vector<std::string>& hold_out) {
  return select_pictures(data.images, data.labels, hold_out);
}

double error_of_stand_ins(const TrainingSet& set, const std::vector<Redrawn>& plan,
                          std::int64_t combination, const Scene& scene) {
  const TrainingSet more = with_stand_ins(set, plan);
  return error_of_mean(more.pictures(more.rows_by_combination().at(combination)),
                       scene(set.table.values(combination)));
}

}  // namespace

TEST_CASE("a combination is lacking if it is missing, or rare among common ones", "[vae]") {
  CHECK(lacking_combinations({50, 0, 1, 60, 20, 70, 80}) == std::vector<std::int64_t>{1, 2});
  CHECK(lacking_combinations({1, 1, 0, 2}) == std::vector<std::int64_t>{2});
}

TEST_CASE("the combinations that stay in view determine the hidden ones", "[vae]") {
  // Two blocks of the table are joined by (0, 3) alone, and (6, 0) is the only one of its thing.
  const LabelledImages data = set_of({7, 6}, 1, [](const Combination& values) {
    return spots({1, 1, 1}, values[0]);
  });
  const TrainingSet all = selected(data, {});
  TrainingSet set = all.cleared();
  for (std::int64_t row = 0; row < all.size(); ++row) {
    const std::int64_t a = row / 6, b = row % 6;
    if (a / 3 == b / 3 || row == 3 || row == 36) set.add(row, row);
  }
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<std::int64_t> hidden = choose_hidden(set, statistics_table(set), seed);
    REQUIRE_FALSE(hidden.empty());
    CHECK(std::ranges::is_sorted(hidden));
    const AdditiveDesign design(set.table, set.without(hidden).counts());
    for (const std::int64_t combination : hidden) {
      CHECK(set.counts()[combination] == 1);
      CHECK(design.determines(combination));
    }
  }
}

TEST_CASE("a rehearsal allows analogies only if they beat the decoder", "[vae]") {
  const bool related = GENERATE(true, false);
  const Scene scene = related ? turned_spots(shape) : unrelated_spots;
  const TrainingSet set = selected(set_of({5, 3}, 6, scene), {"a=4,b=2"});
  const StatisticsTable seen = statistics_table(set);

  // This decoder draws the average picture, whatever it is asked for.
  Rehearsal rehearsal{{1, 5, 6}, {}};
  const PixelStatistics average = pixel_statistics(set.pictures(set.rows));
  for (const std::int64_t hidden : rehearsal.hidden) {
    rehearsal.errors.push_back(mean_squared_difference(average.mean, seen[hidden]->mean));
  }
  const std::vector<Redrawn> plan = plan_analogies(set, seen, rehearsal);
  REQUIRE(plan.size() == (related ? 1 : 0));
  if (!related) return;
  CHECK(plan[0].combination == 14);
  CHECK(set.table.value(plan[0].forecast.source, 0) == 4);
  CHECK(error_of_stand_ins(set, plan, 14, scene) < 0.15);

  // This one is perfect.
  rehearsal.errors.assign(3, 1e-8);
  CHECK(plan_analogies(set, seen, rehearsal).empty());
}

TEST_CASE("a change of the mean is not stamped on pictures that vary by more", "[vae]") {
  const float deviation = GENERATE(0.F, 0.5F);
  // Each value adds a pattern of its own, which no warp or colour map can make.
  const Scene scene = [](const Combination& values) {
    Picture picture(shape[0], shape[1], 1);
    Rng first(values[0], 1), second(values[1], 2);
    for (float& value : picture.values) {
      value = static_cast<float>(first.uniform() + second.uniform()) / 2;
    }
    return picture;
  };
  const TrainingSet set = selected(set_of({4, 2}, 4, scene), {"a=3,b=1"});
  StatisticsTable seen = statistics_table(set);
  for (const std::int64_t known : known_combinations(seen)) {
    PixelStatistics varied = *seen[known];
    std::ranges::fill(varied.deviation.values, deviation);
    varied.count = 1000;
    seen[known] = std::make_shared<PixelStatistics>(varied);
  }
  const Rehearsal decoder_failed{{1}, {1.0}};
  CHECK(plan_analogies(set, seen, decoder_failed).size() == (deviation == 0 ? 1 : 0));
}

TEST_CASE("a table of two by two hides nothing, and takes only an exact edit", "[vae]") {
  const bool related = GENERATE(true, false);
  const Scene scene = related ? turned_spots(shape) : unrelated_spots;
  const TrainingSet set = selected(set_of({2, 2}, 12, scene), {"a=1,b=1"});
  const StatisticsTable seen = statistics_table(set);
  CHECK(choose_hidden(set, seen, 0).empty());
  const std::vector<Redrawn> plan = plan_analogies(set, seen, {});
  REQUIRE(plan.size() == (related ? 1 : 0));
  if (!related) return;
  const std::array quarter_turn{0, -1, 0, 1, 0, 0};
  for (int term = 0; term < 6; ++term) {
    CHECK(plan[0].forecast.edit.warp.terms[term] == Approx(quarter_turn[term]).margin(0.02));
  }
  CHECK(error_of_stand_ins(set, plan, 3, scene) < 0.1);
}

TEST_CASE("things that each have one colour take the others, if their palettes agree", "[vae]") {
  const std::string change = GENERATE("colour", "size", "negative", "colour of a single thing");
  const int variants = GENERATE(1, 2);  // Two of one thing must not pass for two things.
  const Scene scene = [&](const Combination& values) {
    const bool changed = values[1] == 1;
    const double zoom = changed && change == "size" ? 2 : 1;
    const Picture grey = spots({16, 16, 1}, values[0], {zoom, 0, 1.0 * values[2], 0, zoom, 0});
    Picture tinted(16, 16, 3);
    for (std::int64_t at = 0; at < grey.size(); ++at) {
      tinted.values[3 * at + (changed && change.starts_with("colour") ? 2 : 0)] =
          changed && change == "negative" ? 1 - grey.values[at] : grey.values[at];
    }
    return tinted;
  };
  const int changed_things = change == "colour of a single thing" ? 1 : 3;
  const TrainingSet all = selected(set_of({6, 2, variants}, 6, scene), {});
  TrainingSet set = all.cleared();
  for (std::int64_t row = 0; row < all.size(); ++row) {
    const Combination values = all.table.values(all.combinations[row]);
    if ((values[0] < changed_things) == (values[1] == 1)) set.add(row, all.combinations[row]);
  }
  const std::vector<Redrawn> plan = plan_analogies(set, statistics_table(set), {});
  CAPTURE(change, variants);
  REQUIRE(std::ssize(plan) == (change == "colour" ? 6 * variants : 0));
  for (const Redrawn& redrawn : plan) {
    CHECK(error_of_stand_ins(set, plan, redrawn.combination, scene) < 0.25);
  }
}

TEST_CASE("trust is high for right pictures and low for wrong ones, at any table size", "[vae]") {
  const bool smallest = GENERATE(true, false);
  const Combination last = smallest ? Combination{1, 1} : Combination{3, 2};
  const LabelledImages data =
      set_of({last[0] + 1, last[1] + 1}, smallest ? 16 : 5, turned_spots(shape));
  VaeOptions options = staged_options();
  options.hold_out = {table_of({4, 3}).describe(last)};
  options.effort = VaeEffort::quick;
  options.width = options.latent = 8;
  options.epochs = 70;
  const auto trust_and_error = [&] {
    const Vae model = train_vae(data.images, data.labels, options);
    CHECK(model.combinations().front().trust == 1);
    return std::pair(model.combinations().back().trust,
                     error_of_samples(model, last, turned_spots(shape)));
  };
  CAPTURE(smallest);
  const auto [trust, error] = trust_and_error();
  CHECK(error < 0.3);
  CHECK(trust > 0.6);

  options.analogy = false;
  const auto [direct_trust, direct_error] = trust_and_error();
  CHECK(direct_error > 2 * error);
  CHECK(direct_trust < trust - 0.15);

  options.epochs = 1;
  const auto [untrained_trust, untrained_error] = trust_and_error();
  CHECK(untrained_error > direct_error);
  CHECK(untrained_trust < low_trust / 2);
}

TEST_CASE("trust orders the errors of one model's missing combinations", "[vae]") {
  // The value b = 1 only dims a thing. The value b = 2 replaces it by something unrelated.
  const Scene scene = [](const Combination& values) {
    if (values[1] == 2) return unrelated_spots({values[0] + 1, 2});
    Picture picture = spots(shape, values[0]);
    for (float& value : picture.values) value *= values[1] == 1 ? 0.6F : 1;
    return picture;
  };
  const LabelledImages data = set_of({12, 3}, 3, scene);
  VaeOptions options = staged_options();
  options.hold_out = {"a=0,b=1", "a=1,b=1", "a=2,b=2", "a=3,b=2"};
  options.effort = VaeEffort::quick;
  options.width = options.latent = 8;
  options.epochs = 50;
  const Vae model = train_vae(data.images, data.labels, options);
  const std::vector<CombinationReport> reports = model.combinations();
  for (const auto& [easy, hard] : {std::pair(1, 8), {4, 11}}) {
    CHECK(error_of_samples(model, reports[easy].values, scene) <
          error_of_samples(model, reports[hard].values, scene));
    CHECK(reports[easy].trust > reports[hard].trust + 0.1);
  }
}

TEST_CASE("rare combinations are lacking, even where they are the majority", "[vae]") {
  CHECK(lacking_combinations({200, 200, 1, 1, 3, 1, 0, 4}) ==
        std::vector<std::int64_t>{2, 3, 4, 5, 6});
  CHECK(lacking_combinations({1, 1, 2, 0, 3}) == std::vector<std::int64_t>{3});
}

TEST_CASE("one picture among many is no reason for full trust", "[vae]") {
  LabelledImages data = set_of({2, 2}, 8, unrelated_spots);
  std::vector<std::int32_t>&first = data.labels.attributes[0].labels,
  &second = data.labels.attributes[1].labels;
  int met = 0;
  for (std::size_t row = 0; row < first.size(); ++row) {
    if (first[row] == 1 && second[row] == 1 && met++ > 0) first[row] = second[row] = any_value;
  }
  const Vae model = train_vae(data.images, data.labels, {.latent = 2, .width = 2, .epochs = 1});
  CHECK(model.combinations().back().pictures == 1);
  CHECK(model.combinations().back().trust < low_trust);
  CHECK(model.combinations().front().trust == 1);
}
