// polyad data check, and how other commands treat the files that they are given.
#include "io/helpers.hpp"
#include "polyad/json.hpp"
#include "support/program.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Json run_json(Strings arguments, const RunOptions& options = {}) {
  arguments.push_back("--json");
  const RunResult result = run_polyad(arguments, options);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return Json::parse(result.out);
}

}  // namespace

TEST_CASE("data check reports on a table from standard input", "[cli][io]") {
  const RunOptions piped{.input = "junk;1\nid;x;y\n7;1,000;-9\n8;3,000;4\n"};
  const Json report = run_json(
      {"data", "check", "-", "--skip-lines", "1", "--decimal", "comma", "--missing=-9"}, piped);
  CHECK(report.at("columns").as_strings() == Strings{"x", "y"});
  CHECK(report.at("left_out").dump() == R"([{"name":"id","reason":"ids"}])");
  CHECK(report.at("missing_cells").as_integer() == 1);
  CHECK(report.at("statistics").items()[0].dump() ==
        R"({"name":"x","missing":0,"mean":2.0,"deviation":1.0,"least":1.0,"greatest":3.0})");

  const RunResult refused = run_polyad({"data", "check", "-", "--skip-lines", "1"}, piped);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("standard input, line 3, column 'x'"));
}

TEST_CASE("data check reports on pictures and their labels", "[cli][io]") {
  const TemporaryFolder folder, cache;
  for (const char* name : {"cat/1.jpg", "cat/2.jpg", "dog/1.jpg"})
    folder.write(name, sample("pictures/turned_6.jpg"));
  folder.write("dog/2.jpg", "");
  const RunOptions options{.environment = {"POLYAD_CACHE=" + cache.path()}};
  const RunResult refused = run_polyad({"data", "check", folder.path()}, options);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("dog/2.jpg is empty"));

  const Json report =
      run_json({"data", "check", folder.path(), "--skip-corrupt", "--size", "4x6"}, options);
  CHECK(report.at("height").as_integer() == 6);
  CHECK(report.at("skipped").as_strings() == Strings{"dog/2.jpg"});
  CHECK(report.at("attributes").dump() ==
        R"([{"name":"label","values":["cat","dog"],"counts":[2,1],"unlabelled":0}])");
  CHECK(cache.names().size() == 1);
}

TEST_CASE("inspect lists any safetensors file, and refuses other files", "[cli][io]") {
  const Json report = run_json({"inspect", sample_path("python.safetensors")});
  CHECK(report.at("tensors").items().size() == 11);
  CHECK(report.at("parameters").as_integer() == 37);
  const RunResult refused = run_polyad({"inspect", sample_path("matrix.npy")});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("not a model"));
}

TEST_CASE("a mixture saved in format version 1 keeps opening", "[cli][io]") {
  const TemporaryFolder folder;
  const std::string model = sample_path("gmm_format_1.safetensors"), out = folder.path("out.csv");
  run_json({"gmm", "predict", model, folder.write("in.csv", "height,width\n10,0\n12,4\n"), "--out",
            out});
  const std::vector<double> scores = read_table(out, {{"log_density"}}).to_tensor().to_vector();
  const std::vector<double> from_scipy{-2.0781510553, -4.38961142738};
  REQUIRE(scores.size() == 2);
  CHECK(scores[0] == Approx(from_scipy[0]).epsilon(1e-6));
  CHECK(scores[1] == Approx(from_scipy[1]).epsilon(1e-6));
  CHECK(run_json({"inspect", model}).at("kind").as_string() == "gmm");
}

TEST_CASE("an output may not replace a picture or the labels that lie with it", "[cli][io]") {
  const TemporaryFolder folder;
  const std::string picture = sample("pictures/mode_rgb.png");
  for (const std::string& input :
       {folder.write("a.png", picture), folder.write("labels.csv", "c\nx\n")}) {
    const RunResult refused =
        run_polyad({"vae", "train", folder.path(), "--no-cache", "--out", input});
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring("also an input"));
  }
  CHECK(file_bytes(folder.path("a.png")) == picture);
}
