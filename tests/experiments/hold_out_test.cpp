#include "experiments/vae/hold_out.hpp"

#include "experiments/vae/datasets.hpp"
#include "testing.hpp"

using namespace polyad;

TEST_CASE("random hold-outs stay determined for as long as they can", "[vae]") {
  const auto [images, labels] = draw_noise({30, 2, 2, 1}, 0);  // Attributes of 10 and 3 values.
  Rng rng(GENERATE(1, 2));
  for (const int count : {18, 20}) {  // Twelve combinations are the fewest that connect 13 values.
    VaeOptions options = paper_vae_options();
    options.epochs = options.width = options.latent = 1;
    options.hold_out = random_hold_out(labels.attributes, count, rng);
    int missing = 0, determined = 0;
    for (const CombinationReport& report : train_vae(images, labels, options).combinations()) {
      missing += report.pictures == 0;
      determined += report.pictures == 0 && report.determined;
    }
    CHECK(missing == count);
    CHECK(determined == (count == 18 ? 18 : 0));
  }
  CHECK_THROWS_WITH(random_hold_out(labels.attributes, 21, rng),
                    ContainsSubstring("could be left out"));
}
