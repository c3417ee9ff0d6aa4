#include "io/helpers.hpp"
#include "io/pictures/picture_files.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"
#include "polyad/vae.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

/// What `vae embed` makes of the pictures, perhaps with a --white-level.
std::string codes(const std::string& model, const std::string& pictures,
                  const std::string& level = "") {
  const TemporaryFolder folder;
  Strings command{"vae", "embed", model, pictures, "--no-cache", "--out", folder.path("codes.csv")};
  if (!level.empty()) command.insert(command.end(), {"--white-level", level});
  REQUIRE(run_polyad(command).status == 0);
  return file_bytes(folder.path("codes.csv"));
}

/// Trains the model "m" on the folder "set".
void train(const TemporaryFolder& folder, Strings flags = {}) {
  flags.insert(flags.begin(), {"vae", "train", folder.path("set"), "--no-cache", "--epochs", "1",
                               "--effort", "quick", "--width", "4", "--out", folder.path("m")});
  const RunResult result = run_polyad(flags);
  INFO(result.err);
  REQUIRE(result.status == 0);
}

TEST_CASE("later pictures get the white level of the training pictures", "[vae][cli]") {
  const TemporaryFolder folder;
  folder.write("set/a/1.png", png_row(16, 1, {0, 4000, 100, 2000}));
  folder.write("set/b/1.png", png_row(16, 1, {3000, 0, 900, 50}));
  const std::string dark = folder.write("dark.png", png_row(16, 1, {0, 1000, 20, 500}));
  const std::string model = folder.path("m");
  train(folder, {"--background", "grey"});
  CHECK(codes(model, dark) == codes(model, dark, "4095"));
  CHECK(codes(model, dark) != codes(model, dark, "1023"));
}

TEST_CASE("a run with no recorded white level keeps the formats' own", "[vae][cli]") {
  for (const auto& [bits, most] : {std::pair{16, 65535}, {16, 4000}, {8, 1}}) {
    CAPTURE(bits, most);
    const TemporaryFolder folder;
    folder.write("set/a/1.png", png_row(bits, 1, {0, most, 0, most}));
    const std::string dark = folder.write("set/b/1.png", png_row(bits, 1, {most / 20, 0, 1, 0}));
    const std::string model = folder.path("m");
    const ImageSet images = read_images(folder.path("set"), {.white_level = 65535});
    VaeOptions options;
    options.epochs = 1;
    options.width = 4;
    options.effort = VaeEffort::quick;
    VaeRun run;
    run.path = model;
    run.stop = [] { return true; };
    REQUIRE(!train_vae(images, read_labels("", images), options, run).finished());

    train(folder, {"--resume"});
    CHECK(codes(model, dark) == codes(model, dark, "65535"));
    CHECK(codes(model, dark) != codes(model, dark, "1"));
  }
}

TEST_CASE("a model of masks or of 12-bit pictures reads its own samples", "[vae][cli]") {
  for (const auto& [bits, most] : {std::pair{8, 1}, {16, 1}, {16, 4000}}) {
    CAPTURE(bits, most);
    const TemporaryFolder folder;
    const std::string mask = folder.write("set/a/1.png", png_row(bits, 1, {0, most, 0, most}));
    folder.write("set/b/1.png", png_row(bits, 1, {most, 0, 0, 0}));
    const std::string model = folder.path("m"), samples = folder.path("s.npy");
    train(folder);
    REQUIRE(run_polyad({"vae", "sample", model, "--out", samples}).status == 0);
    CHECK(codes(model, samples) == codes(model, samples, "255"));
    CHECK(codes(model, samples) != codes(model, samples, "1"));
    CHECK(codes(model, mask) != codes(model, mask, "65535"));
  }
}

TEST_CASE("a model keeps the alpha and the bins of its training pictures", "[vae][cli]") {
  const TemporaryFolder folder;
  for (const int hidden : {0, 250}) {
    for (const int age : {5, 17, 18, 70}) {
      folder.write(join_text(hidden == 0 ? "set/" : "copy/", age, "_x.png"),
                   png_row(8, 4, {255, age, 0, 255, hidden, 9, hidden, 0}));
    }
  }
  const auto run = [&](Strings words) {
    words.insert(words.begin(), "vae");
    return run_polyad(words, {.folder = folder.path(), .environment = {"POLYAD_CACHE=cache"}});
  };
  Strings flags{"--name-pattern", "{age}_*", "--bins", "age:18", "--no-previews"};
  train(folder, flags);
  const std::string model = folder.path("m"), trained = file_bytes(model);
  flags.emplace_back("--resume");
  train(folder, flags);
  CHECK(file_bytes(model) == trained);
  CHECK(codes(model, folder.path("set")) == codes(model, folder.path("copy")));

  REQUIRE(run({"sample", "m", "--set", "age=40", "--count", "1", "--out", "drawn/"}).status == 0);
  constexpr std::size_t colour_type = 25;  // In a PNG file, where 6 is RGBA.
  CHECK(file_bytes(folder.path("drawn/1_18plus.png")).at(colour_type) == 6);

  folder.write("ages.csv", "file,age\n5_x.png,90\n17_x.png,18plus\n18_x.png,2\n70_x.png,17.5\n");
  Strings transfer{"transfer", "m",     "set",   "--labels", "ages.csv",
                   "--set",    "age=3", "--out", "t.png",    "--json"};
  CHECK(Json::parse(run(transfer).out).at("sources").as_strings() ==
        Strings{"age=18plus", "age=18plus", "age=under18", "age=under18"});
  transfer.insert(transfer.end(), {"--background", "white"});
  CHECK_THAT(run(transfer).err, ContainsSubstring("keeps transparency"));
  CHECK_THAT(run({"train", "set", "--bins", "age:1,x", "--out", "n"}).err,
             ContainsSubstring("such as age:18,35,60"));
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
