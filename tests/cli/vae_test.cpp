#include <cmath>
#include <csignal>
#include <filesystem>

#include "polyad/images.hpp"
#include "polyad/json.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// Runs command lines in a folder that holds a small set of shapes.
class Workplace {
 public:
  Workplace() { json("data shapes --count 60 --size 10 --out set"); }

  RunResult run(const std::string& line, RunOptions options = {}) const {
    std::vector<std::string> words;
    for (std::size_t start = 0; start < line.size(); start += words.back().size() + 1) {
      words.push_back(line.substr(start, line.find(' ', start) - start));
    }
    options.folder = folder.path();
    return run_polyad(words, options);
  }
  Json json(const std::string& line) const {
    const RunResult result = run(line + " --json");
    INFO(line << ": " << result.err);
    REQUIRE(result.status == 0);
    return Json::parse(result.out);
  }
  Shape shape_of(const std::string& name) const { return read_images(folder.path(name)).shape(); }

  TemporaryFolder folder;
};

const std::string pictures = " set/images.npy --labels set/labels.csv";
const std::string train = "vae train" + pictures + " --width 4 --latent 4 --threads 1";

}  // namespace

TEST_CASE("the vae commands work together", "[vae][cli]") {
  const Workplace place;
  const Json trained =
      place.json(train + " --epochs 2 --hold-out shape=ring,colour=green --out m.safetensors");
  CHECK(trained.at("pictures").as_integer() == 56);
  CHECK(trained.at("missing").items().size() == 2);
  CHECK(place.folder.names() ==
        std::vector<std::string>{"m.loss.png", "m.preview.png", "m.safetensors", "set"});

  place.json("vae sample m.safetensors --set Shape=Ring --count 7 --out a.npy");
  CHECK(place.shape_of("a.npy") == Shape{7, 10, 10, 3});
  place.json("vae sample m.safetensors --set shape=ring --count 7 --out drawn/");
  CHECK(std::ranges::equal(read_images(place.folder.path("drawn")).pixels(),
                           read_images(place.folder.path("a.npy")).pixels()));
  CHECK_THAT(file_bytes(place.folder.path("drawn/labels.csv")),
             ContainsSubstring("1_ring_green_large.png,ring,green,large"));

  CHECK(place.json("vae sample m.safetensors --count 1 --out one.png").at("count").as_integer() ==
        1);
  place.json("vae train drawn --effort quick --epochs 1 --width 2 --out drawn/model");
  CHECK_FALSE(path_exists(place.folder.path("drawn/model.preview.png")));

  const Json given = place.json("vae transfer m.safetensors drawn --set colour=green --out b.npy");
  CHECK(given.at("sources").items()[0].as_string() == "shape=ring,colour=green,size=large");
  const Json shown = place.json("vae transfer m.safetensors drawn --set colour=green --out b.png");
  CHECK(shown.at("sources").dump() == given.at("sources").dump());
  place.json("vae transfer m.safetensors a.npy --set colour=green --count 5 --out b.npy");
  CHECK(place.shape_of("b.npy") == Shape{5, 10, 10, 3});
  place.json(
      "vae interpolate m.safetensors --from size=small --to size=large --steps 3 --count 2 --out "
      "c.npy");
  CHECK(place.shape_of("c.npy") == Shape{6, 10, 10, 3});
  place.json("vae embed m.safetensors" + pictures + " --out codes.csv");
  CHECK(read_table(place.folder.path("codes.csv")).to_tensor().shape() == Shape{60, 4});
  CHECK(place.json("vae embed m.safetensors" + pictures + " --count 20 --out map.png")
            .at("count")
            .as_integer() == 20);

  const RunResult scores =
      place.run("vae eval m.safetensors" + pictures + " --count 10 --judge-epochs 1");
  CHECK_THAT(scores.out, ContainsSubstring("spread") && ContainsSubstring("10 real test pictures"));
  const std::string tested_on_all = "vae eval m.safetensors" + pictures +
                                    " --count 10 --judge-epochs 1 --test set/images.npy "
                                    "--test-labels set/labels.csv";
  CHECK_THAT(place.run(tested_on_all).out, ContainsSubstring("the judges, on 2 real ones of it"));
  const Json each = place.json(tested_on_all).at("each_unseen");
  CHECK(each.items().at(1).at("test_pictures").as_integer() == 2);
  CHECK(each.items().at(1).at("distance").is_null());
  CHECK(each.items().at(1).at("error").as_number() > 0);
  CHECK(std::fmod(each.items().at(1).at("judge_accuracy").at("shape").as_number(), 0.5) == 0);

  for (const auto& [line, words] : std::vector<std::pair<std::string, std::string>>{
           {"vae sample m.safetensors --set color=green --out x.png", "did you mean 'colour'"},
           {"vae sample m.safetensors --out x.jpg", ".npy"},
           {"vae sample set/labels.csv --out x.png", "set/labels.csv"},
           {"vae eval m.safetensors a.npy", "--labels"},
           {"vae transfer m.safetensors drawn --set size=small --out drawn/x.png",
            "among the pictures"},
           {"vae embed m.safetensors drawn --out drawn/labels.csv", "also an input"},
           {"vae train drawn --out codes.csv", "--force"},
           {"data shapes --out drawn", "would be lost"},
           {train + " --out set/images.npy", "set/images.npy"},
           {train + " --out m.safetensors --resume", "hold_out"},
           {train + " --unlabelled mood:many --out x", "colour:2"}}) {
    const RunResult result = place.run(line);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring(words));
  }
}

TEST_CASE("filled pictures join the training set", "[vae][cli][fill]") {
  const Workplace place;
  const std::string tiny = " --epochs 1 --width 2 --latent 2 --no-previews --no-cache";
  // There are no blue rings, and only one blue box.
  std::string list = "colour;photo;shape\n";
  for (int row = 0; row < 7; ++row) {
    const std::string name = std::to_string(row) + ".pgm";
    const std::string colour = row < 6 ? "=red" : "blue", shape = row < 3 ? "ring" : "box";
    const std::string picture = "P2 2 2 255 0 0 200 " + std::to_string(30 * row) + "\n";
    place.folder.write("flat/" + name, picture);
    place.folder.write("nested/colour=" + colour + "/shape=" + shape + "/" + name, picture);
    list += colour + ';' + name + ';' + shape + '\n';
  }
  place.folder.write("flat/labels.csv", list);
  const auto counts_in = [&](const std::string& set) {
    return place.json("vae train " + set + tiny + " --out again").at("counts").dump();
  };
  place.json("vae train flat" + tiny + " --out m");
  for (const std::string set : {"flat", "nested"}) {
    const RunResult refused = place.run("vae fill m --force --out " + set);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring(set + "/filled/"));
    place.json("vae fill m --count 9 --out " + set + "/filled/");
    const std::string another = "vae fill m --count 5 --up-to 4 --out " + set + "/filled/";
    CHECK_THAT(place.run(another).err, ContainsSubstring("another fill"));
    CHECK(counts_in(set) == "[3,3,1,9]");
    place.json(another + " --force");
    place.json(another);
    CHECK(counts_in(set) == "[4,4,4,5]");
  }
  CHECK(file_bytes(place.folder.path("flat/labels.csv")) == list);
  CHECK_THAT(file_bytes(place.folder.path("flat/filled/labels.csv")),
             ContainsSubstring("file,colour,shape,trust\n") && ContainsSubstring("box,1.000\n"));
  CHECK(place.json("vae fill again --out none/").at("count").as_integer() == 0);
  CHECK_FALSE(path_exists(place.folder.path("none")));
  CHECK_THAT(place.run("vae fill m --up-to 999999 --out none/").err, ContainsSubstring("at most"));
  CHECK_THAT(place.run("vae eval m flat --count 2 --judge-epochs 1 --no-cache").err,
             ContainsSubstring("drew them: 10"));

  CHECK(place.json("vae fill m --out a/").at("count").as_integer() == 3);
  place.json("vae fill m --seed 1 --out b/");
  CHECK(read_images(place.folder.path("a")).files[0] !=
        read_images(place.folder.path("b")).files[0]);

  // In a table that the user has merged, trust is no attribute.
  const ImageSet four({4, 1, 1, 1}, {0, 0, 0, 0});
  const auto attributes_in = [&](const std::string& table) {
    place.folder.write("merged.csv", table);
    return read_labels(place.folder.path("merged.csv"), four).attributes.size();
  };
  CHECK(attributes_in("shape,trust\nbox,\nring,1.0\nbox,0.250\nring,0.250\n") == 1);
  CHECK(attributes_in("shape,trust\nbox,0\nring,1\nbox,1\nring,0\n") == 2);
}

TEST_CASE("drawing a combination of low trust warns once, with advice", "[vae][cli][fill]") {
  const Workplace place;
  place.json(train + " --attributes shape,colour --epochs 1 --hold-out colour=green --out m");
  const std::string transfer = "vae transfer m" + pictures + " --set colour=green --out x.npy";
  for (const std::string& line :
       {std::string("vae sample m --out x.png"), std::string("vae fill m --out f/"), transfer,
        std::string("vae interpolate m --from colour=orange --to colour=green --out x.npy")}) {
    const RunResult result = place.run(line + " --json --quiet");
    INFO(line);
    CHECK(result.err.rfind("warning") == 0);
    CHECK_THAT(result.err, ContainsSubstring("do not determine") && ContainsSubstring("one of"));
    const Json report = Json::parse(result.out);
    CHECK(report.at("trust").as_number() == 0);
    CHECK(report.at("low_trust").items().size() == 5);
    for (const std::string& helpful : report.at("most_helpful").as_strings())
      CHECK_THAT(helpful, ContainsSubstring("colour=green"));
  }
  CHECK(place.run("vae sample m --set colour=orange --out x.npy --quiet").err.empty());
  CHECK(place.json("vae fill m --min-trust 0.1 --out g/").at("left_out").as_integer() == 5);

  const Json chosen = place.json(transfer + " --from shape=ring,colour=purple --count 3");
  CHECK(chosen.at("sources").as_strings() ==
        std::vector<std::string>(3, "shape=ring,colour=purple"));
  CHECK(chosen.at("low_trust").items().size() == 1);
  const ImageSet set = read_images(place.folder.path("set/images.npy"));
  const Attribute shape = read_labels("", set).attributes[0];
  for (const Json& row : chosen.at("rows").items())
    CHECK(shape.values[shape.labels[row.as_integer()]] == "ring");
  CHECK_THAT(
      place.run("vae transfer m f --from colour=orange --set shape=ring --out x.npy --no-cache")
          .err,
      ContainsSubstring("no picture in f has colour=orange"));
}

TEST_CASE("training warns of combinations that the seen ones cannot determine", "[vae][cli]") {
  const RunResult result =
      Workplace().run(train + " --epochs 1 --hold-out colour=green --no-previews --quiet --out m");
  CHECK(result.status == 0);
  CHECK_THAT(result.err, ContainsSubstring("cannot determine 10"));
}

TEST_CASE("later pictures get the background of the training pictures", "[vae][cli]") {
  const Workplace place;
  for (const std::string label : {"a", "b"}) {
    std::filesystem::create_directories(place.folder.path("clear/" + label));
    std::filesystem::copy(source_path("tests/io/samples/pictures/mode_rgba.png"),
                          place.folder.path("clear/" + label));
  }
  place.json(
      "vae train clear --no-cache --background black --epochs 1 --width 4 --latent 4 --out m");
  const auto codes = [&](const std::string& flags) {
    place.json("vae embed m clear --no-cache --out codes.csv" + flags);
    return file_bytes(place.folder.path("codes.csv"));
  };
  CHECK(codes("") == codes(" --background black"));
  CHECK(codes("") != codes(" --background white"));
}

TEST_CASE("a signal loses no work", "[vae][cli]") {
  const Workplace place;
  const std::string line = train + " --epochs 100 --no-previews --out ";
  place.json(line + "unbroken");
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const std::string name = std::to_string(signal);
    RunOptions options;
    options.signal = signal;
    options.signal_when_exists = place.folder.path(name);
    const RunResult stopped = place.run(line + name, options);
    // On a busy machine the run may be over before the signal arrives.
    if (stopped.status == 1) CHECK_THAT(stopped.err, ContainsSubstring("--resume"));
    place.json("vae sample " + name + " --count 1 --out one.npy");
    place.json(line + name + " --resume");
    CHECK((file_bytes(place.folder.path(name)) == file_bytes(place.folder.path("unbroken"))));
  }
}

TEST_CASE("tint and morph add an attribute each", "[vae][cli]") {
  const Workplace place;
  place.json("data morph" + pictures + " --attributes shape --channels 1 --out morphed");
  const Json tinted = place.json(
      "data tint morphed/images.npy --labels morphed/labels.csv --colours red,blue --out tinted");
  CHECK(tinted.at("attributes").items().size() == 3);
  CHECK(place.shape_of("tinted/images.npy") == Shape{60, 10, 10, 3});
}

TEST_CASE("the benchmarks report their times", "[vae][cli]") {
  const Workplace place;
  const std::string small = " --size 8 --width 2 --latent 2 --batch 3 --steps 1 --channels 1";
  CHECK(place.json("bench step --batch-norm" + small).at("step_ms").as_number() > 0);
  CHECK(place.json("bench sample" + small).at("sample_ms").as_number() > 0);
}

TEST_CASE("a recipe runs, and prints the mean of its seeds", "[vae][cli]") {
  const Workplace place;
  for (int row = 0; row < 24; ++row) {
    place.folder.write("celeba/img_align_celeba/" + std::to_string(100 + row) + ".pgm",
                       "P2 2 2 255 0 0 0 " + std::to_string(10 * row) + "\n");
  }
  std::string list = "24\nBald Male Smiling\n";
  for (int row = 0; row < 24; ++row) {
    list += std::to_string(100 + row) + ".pgm -1 " + (row % 2 ? " 1 " : "-1 ") +
            (row % 4 < 2 ? " 1\n" : "-1\n");
  }
  place.folder.write("celeba/list_attr_celeba.txt", list);
  const Json result = place.json(
      "reproduce celeba-smile --data celeba --epochs 1 --width 2 --seeds 2 --no-cache --count 4 "
      "--effort quick --judge-epochs 1");
  const auto male = [](const Json& scores) {
    return scores.at("unseen").at("accuracy").at("Male").as_number();
  };
  const std::vector<Json>& runs = result.at("runs").items();
  REQUIRE(runs.size() == 2);
  CHECK(male(result) == Approx((male(runs[0]) + male(runs[1])) / 2));
  CHECK(runs[0].at("each_unseen").items().at(0).at("combination").as_string() ==
        "Male=-1,Smiling=1");
  CHECK(result.at("paper").at("accuracy").at("Male").as_number() == Approx(0.994));
}
