#include "core/fail.hpp"
#include "io/helpers.hpp"
#include "io/picture_files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

TEST_CASE("later pictures get the white level of the training pictures", "[vae][cli]") {
  const TemporaryFolder folder;
  folder.write("set/a/1.png", png_row(16, 1, {0, 4000, 100, 2000}));
  folder.write("set/b/1.png", png_row(16, 1, {3000, 0, 900, 50}));
  const std::string dark = folder.write("dark.png", png_row(16, 1, {0, 1000, 20, 500}));
  const std::string model = folder.path("m");
  REQUIRE(run_polyad({"vae", "train", folder.path("set"), "--no-cache", "--background", "grey",
                      "--epochs", "1", "--width", "4", "--out", model})
              .status == 0);
  const auto codes = [&](const std::string& level) {
    const std::string out = folder.path(level + "codes.csv");
    Strings command{"vae", "embed", model, dark, "--out", out};
    if (!level.empty()) command.insert(command.end(), {"--white-level", level});
    REQUIRE(run_polyad(command).status == 0);
    return file_bytes(out);
  };
  const std::string by_default = codes("");
  CHECK(by_default == codes("4095"));
  CHECK(by_default != codes("1023"));
}

TEST_CASE("a size that no model takes is refused before anything is cached", "[vae][cli]") {
  const TemporaryFolder folder, cache;
  folder.write("set/a/1.png", png_row(8, 1, std::vector(1025, 9)));
  const std::string set = folder.path("set"), out = folder.path("m");
  for (const Strings& command : {Strings{"vae", "train", set, "--size", "2000", "--out", out},
                                 {"vae", "train", set, "--out", out},
                                 {"data", "check", set, "--size", "2000"}}) {
    const RunResult result = run_polyad(command, {.environment = {"POLYAD_CACHE=" + cache.path()}});
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring("limit of 1024"));
    CHECK(cache.names().empty());
  }
}

}  // namespace
}  // namespace polyad::testing
