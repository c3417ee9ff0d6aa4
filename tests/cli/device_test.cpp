// --device and POLYAD_DEVICE.
#include "polyad/json.hpp"
#include "support/devices.hpp"
#include "support/program.hpp"

namespace polyad::testing {
namespace {

RunResult bench(const std::vector<std::string>& flags, const std::string& environment = "") {
  std::vector<std::string> words{"bench",   "step", "--size",  "8", "--width", "2",
                                 "--batch", "2",    "--steps", "1", "--json"};
  words.insert(words.end(), flags.begin(), flags.end());
  return run_polyad(words, {.environment = {"POLYAD_DEVICE=" + environment}});
}

std::string device_of(const RunResult& run) {
  REQUIRE(run.status == 0);
  return Json::parse(run.out).at("device").as_string();
}

TEST_CASE("--device wins over POLYAD_DEVICE, and a wrong one is named", "[cli]") {
  CHECK(device_of(bench({})) == "cpu");
  CHECK(device_of(bench({}, "emulated")) == "emulated");
  CHECK(device_of(bench({"--device", "emulated"}, "nonsense")) == "emulated");

  const RunResult unknown = bench({}, "gpu");
  CHECK(unknown.status == 2);
  CHECK_THAT(unknown.err, ContainsSubstring("POLYAD_DEVICE: there is no device called 'gpu'"));
}

TEST_CASE("bench step counts a device's launches and waits", "[cli]") {
  const Json report = Json::parse(bench({"--device", test_device(), "--tf32"}).out);
  CHECK(report.at("launches").as_number() > 10);
  CHECK(report.at("waits").as_number() == 1);
}

TEST_CASE("--device cuda works, or says what is missing", "[cli]") {
  const RunResult run = bench({"--device", "cuda"});
  if (available_devices()[1] == "cuda") {
    CHECK(device_of(run) == "cuda");
  } else {
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("cannot use the cuda device: "));
  }
}

}  // namespace
}  // namespace polyad::testing
