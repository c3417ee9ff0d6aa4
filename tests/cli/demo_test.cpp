#include "polyad/json.hpp"
#include "polyad/polyad.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

TEST_CASE("the demo leaves two pictures, and the models that made them", "[cli]") {
  const TemporaryFolder folder;
  const RunResult run =
      run_polyad({"demo", "--shapes", "300", "--epochs", "1", "--json"}, {.folder = folder.path()});
  REQUIRE(run.status == 0);
  CHECK_THAT(run.err, ContainsSubstring("built-in shapes"));
  const Json result = Json::parse(run.out);
  const auto path_of = [&](const char* job, const char* key) {
    return folder.path(result.at(job).at(key).as_string());
  };
  CHECK(read_images(path_of("vae", "picture")).width() > 600);
  CHECK(read_images(path_of("gmm", "picture")).width() > 600);

  const Vae model = load_vae(path_of("vae", "model"));
  for (const CombinationReport& report : model.combinations()) {
    const bool held_out = model.describe(report.values).starts_with("shape=triangle,colour=orange");
    CHECK((report.pictures == 0) == held_out);
  }
  const Mixture mixture = load_mixture(path_of("gmm", "model"));
  CHECK(mixture.components() == 4);
  CHECK(sum(mixture.log_density(read_table(path_of("gmm", "table")).to_tensor())).item() ==
        Approx(result.at("gmm").at("log_likelihood").as_number()));
}

TEST_CASE("the demo finds an unusable folder before it trains", "[cli]") {
  const TemporaryFolder folder;
  const RunResult run = run_polyad({"demo", "--out", folder.write("file", "")});
  CHECK(run.status == 2);
  CHECK_THAT(run.err, ContainsSubstring(folder.path("file")) && !ContainsSubstring("Training"));
}

}  // namespace
}  // namespace polyad::testing
