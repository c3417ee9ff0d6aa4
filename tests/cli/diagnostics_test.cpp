// --profile, --check-nan, --kernels and polyad inspect.
#include <cmath>
#include <map>

#include "polyad/json.hpp"
#include "polyad/mixture.hpp"
#include "polyad/runtime.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"
#include "vae/small_run.hpp"

namespace polyad::testing {
namespace {

using Words = std::vector<std::string>;

const char* const table_text = "a,b\n0,1\n0.3,1.2\n0.1,0.7\n5,8\n5.2,8.1\n4.9,7.7\n0.2,\n5.5,8.4\n";

Json named(const Json& list, const std::string& name) {
  for (const Json& item : list.items()) {
    if (item.at("name").as_string() == name) return item;
  }
  return Json::object();
}

TEST_CASE("--profile reports beside the result, and writes a trace if one is named", "[cli]") {
  const TemporaryFolder folder;
  folder.write("t.csv", table_text);
  const auto run = [&](const Words& words) { return run_polyad(words, {.folder = folder.path()}); };
  const RunResult fit = run({"--profile", "trace.json", "gmm", "fit", "t.csv", "-k", "2", "--out",
                             "m.safetensors", "--json", "--check-nan"});
  REQUIRE(fit.status == 0);
  const Json report = Json::parse(fit.out);
  CHECK(named(report.at("profile").at("entries"), "EM step").at("flops").as_number() > 0);
  CHECK(named(Json::parse(file_bytes(folder.path("trace.json"))).at("traceEvents"), "read a table")
            .at("ph")
            .as_string() == "X");

  // The word after a bare --profile stays an operand.
  const RunResult bare = run({"gmm", "predict", "m.safetensors", "--profile", "t.csv", "--quiet"});
  CHECK(bare.out == run({"gmm", "predict", "m.safetensors", "t.csv"}).out);
  CHECK_THAT(bare.err, ContainsSubstring("score rows"));
  CHECK(folder.names() == Words{"m.safetensors", "t.csv", "trace.json"});

  folder.write("t.json", table_text);
  const std::pair<Words, const char*> refusals[] = {
      {{"data", "check", "t.csv", "--profile=t.csv"}, "must end in .json"},
      {{"data", "check", "t.json", "--profile", "./t.json"}, "also an input"},
      {{"gmm", "fit", "t.csv", "--out", "m.json", "--profile", "m.json"},
       "two of the command's outputs"},
      {{"data", "check", "t.csv", "--kernels", "quantum"}, "one of reference"}};
  for (const auto& [words, message] : refusals) {
    const RunResult refused = run(words);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring(message));
  }
  CHECK(file_bytes(folder.path("t.json")) == table_text);
}

TEST_CASE("--kernels chooses the plain loops, whatever the environment says", "[cli]") {
  const RunResult run =
      run_polyad({"bench", "step", "--size", "4", "--width", "2", "--batch", "2", "--steps", "1",
                  "--kernels", "reference", "--json"},
                 {.environment = {"POLYAD_KERNELS=" + available_kernels().back()}});
  CHECK(Json::parse(run.out).at("kernels").as_string() == "reference");
}

TEST_CASE("--check-nan names the op where a run blows up, and the profile survives", "[cli]") {
  const TemporaryFolder folder;
  const auto run = [&](const Words& words) { return run_polyad(words, {.folder = folder.path()}); };
  run({"data", "shapes", "--count", "90", "--size", "8", "--out", "set"});
  const RunResult failed =
      run({"vae", "train", "set/images.npy", "--labels", "set/labels.csv", "--lr", "1e30", "--out",
           "m.safetensors", "--check-nan", "--profile", "--effort", "quick"});
  CHECK(failed.status == 1);
  CHECK_THAT(failed.err, ContainsSubstring(" produced a NaN at ["));
  CHECK_THAT(failed.err, ContainsSubstring("optimizer step"));
}

TEST_CASE("inspect shows a VAE's layers, and where its attributes interact", "[cli]") {
  const TemporaryFolder folder;
  const LabelledImages data = small_set();
  VaeOptions options = small_options();
  options.prior = VaePrior::full;
  ModelFile file = to_model_file(train_vae(data.images, data.labels, options).state());
  // A prior of zeros, but for one vector of length 5 in the table of shapes by colours.
  for (auto& [name, values] : file.tensors) {
    if (name.starts_with("network.prior.")) values = zeros(values.shape());
  }
  const std::vector<std::string>& shapes = data.labels.attributes[0].values;
  const std::vector<std::string>& colours = data.labels.attributes[1].values;
  const auto weights =
      file.tensors.at("network.prior.interaction_0_1.weight").mutable_values<float>();
  weights[(2 * colours.size() + 1) * options.latent] = 5;
  const std::string path = folder.path("m.safetensors");
  write_model_file(path, file);

  const Json learned = Json::parse(run_polyad({"inspect", path, "--json"}).out).at("learned");
  const Json pair = learned.at("effects").items().at(data.labels.attributes.size());
  const double kept = (1 - 1.0 / shapes.size()) * (1 - 1.0 / colours.size());
  CHECK(pair.at("size").as_number() ==
        Approx(5 * std::sqrt(kept / shapes.size() / colours.size())));
  const Json strongest = pair.at("strongest").items().at(0);
  CHECK(strongest.at("combination").as_string() == "shape=" + shapes[2] + ",colour=" + colours[1]);
  CHECK(strongest.at("size").as_number() == Approx(5 * kept));

  const Json first = named(learned.at("layers"), "encoder.0");
  CHECK(first.at("type").as_string() == "Conv2d");
  CHECK(first.at("parameters").as_integer() == 4 * 4 * 3 * 4 + 4);
  CHECK(first.at("output").dump() == "[4,4,4]");
  CHECK(named(learned.at("layers"), "decoder").at("output").dump() == "[8,8,3]");
  const std::string text = run_polyad({"inspect", path}).out;
  CHECK_THAT(text, ContainsSubstring("3 -> 4, kernel 4x4, stride 2, padding 1, leaky relu 0.2"));
  CHECK_THAT(text, ContainsSubstring("shape x colour"));
}

TEST_CASE("inspect shows the components of a mixture that has no names", "[cli]") {
  const TemporaryFolder folder;
  const std::string path = folder.path("m.safetensors");
  save_mixture(path,
               Mixture(tensor({2}, {3, 1}), zeros({2, 7}), full({2}, 4), Covariance::spherical));
  const std::string text = run_polyad({"inspect", path, "--tensors"}).out;
  for (const char* part : {"75.0%", "column_1 = 0.0 ± 2.0", "17 free parameters", "[2, 7]"})
    CHECK_THAT(text, ContainsSubstring(part));
}

}  // namespace
}  // namespace polyad::testing
