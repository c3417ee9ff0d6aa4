// The one rule for outputs, tried on every command that writes.
#include <filesystem>
#include <fstream>
#include <map>

#include "polyad/files.hpp"
#include "polyad/text.hpp"
#include "polyad/vae.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

const std::string table = "id,a,b\nx,0,1\ny,0.3,1.2\nz,0.1,0.7\nu,5,8\nv,5.2,8.1\nw,4.9,7.7\n";
const std::string fit = "gmm fit t.csv -k 2 --method em";
const std::string train = "vae train set/images.npy --epochs 1 --width 2 --latent 2";
const std::string evaluate = "vae eval vae set/images.npy --count 2 --judge-epochs 1";
const std::string tint = "data tint set/images.npy --attributes shape";
const std::string blend = "vae interpolate vae --from size=small --to size=large";

std::string users_png() {
  return file_bytes(source_path("tests/io/samples/pictures/mode_rgb.png"));
}

// A folder with a table, a set of pictures, and a model of each, called gmm and vae.
class Place : public TemporaryFolder {
 public:
  Place() {
    static Files start;
    for (const auto& [name, bytes] : start) write(name, bytes);
    if (!start.empty()) return;
    write("t.csv", table);
    succeeds("data shapes --count 30 --size 8 --out set");
    succeeds(fit + " --out gmm");
    succeeds(train + " --no-previews --out vae");
    start = files();
    forget_marks();
  }

  RunResult run(const std::string& line) const {
    return run_polyad(split_list(line + " --threads 1", ' '),
                      {.input = table, .folder = path(), .environment = {"POLYAD_DATA=data"}});
  }
  std::string succeeds(const std::string& line) const {
    const RunResult result = run(line);
    INFO(line << ": " << result.err);
    REQUIRE(result.status == 0);
    return result.err;
  }
  void refuses(const std::string& line, const std::string& words) const {
    const Files before = files();
    const RunResult result = run(line);
    INFO(line);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring(words) && !ContainsSubstring("Training"));
    CHECK((files() == before));
  }

  std::string read(const std::string& name) const { return file_bytes(path(name)); }
  Files files(const std::string& below = "") const {
    Files found;
    for (const auto& entry : fs::recursive_directory_iterator(path(below))) {
      if (entry.is_regular_file() && entry.path().filename() != ".polyad-marks")
        found[entry.path().lexically_relative(path(below))] = file_bytes(entry.path());
    }
    return found;
  }
  // Leaves the files as a plain copy of the folder, or a version without marks, would have them.
  void forget_marks() const {
    const Files all = files();
    for (const std::string& name : names()) fs::remove_all(path(name));
    for (const auto& [name, bytes] : all) write(name, bytes);
  }
};

struct Writer {
  std::string line;
  std::vector<std::string> files;
};

const Writer writers[] = {
    {fit + " --out out", {"out"}},
    {"gmm predict gmm t.csv --keep id --probabilities --out out.csv", {"out.csv"}},
    {"gmm sample gmm --out out.csv", {"out.csv"}},
    {"gmm sample gmm --out out.npy", {"out.npy"}},
    {"gmm plot gmm --out out.png", {"out.png"}},
    {train + " --out m.safetensors", {"m.safetensors", "m.preview.png", "m.loss.png"}},
    {"vae sample vae --count 1 --out out.png", {"out.png"}},
    {"vae sample vae --count 2 --set shape=ring,colour=green,size=small --out out/",
     {"out/labels.csv", "out/2_ring_green_small.png"}},
    {"vae transfer vae set/images.npy --set size=small --count 2 --out out/", {"out/labels.csv"}},
    {blend + " --steps 2 --count 1 --out out/", {"out/1.png"}},
    {blend + " --out out.npy", {"out.npy"}},
    {"vae embed vae set/images.npy --out out.csv", {"out.csv"}},
    {evaluate + " --judges judges", {"judges"}},
    {"data shapes --count 5 --size 8 --out out", {"out/images.npy", "out/labels.csv"}},
    {tint + " --out out", {"out/images.npy", "out/labels.csv"}},
    {"data morph set/images.npy --channels 1 --out out", {"out/images.npy", "out/labels.csv"}},
    {"data check t.csv --profile trace.json", {"trace.json"}}};

// These take too long to run several times.
const Writer slow_writers[] = {
    {"demo --shapes 300 --epochs 1",
     {"demo/vae.safetensors", "demo/combinations.png", "demo/points.csv", "demo/mixture.png",
      "demo/mixture.safetensors"}},
    {"reproduce moments-scale --out out", {"out/result.json", "out/table.csv", "out/plot.png"}},
    {"reproduce celeba-smile --seeds 2 --out out",
     {"out/seed-1.safetensors", "out/seed-0.loss.png", "out/judges.safetensors"}}};

TEST_CASE("a command replaces its own output, and anything else only by force", "[cli][outputs]") {
  for (const auto& [line, files] : writers) {
    const Place place;
    for (const std::string& file : files) {
      place.write(file, "a,b\n1,2\n");
      place.refuses(line, file + " is not recognised as an earlier output");
      place.write(file, "");
    }
    place.succeeds(line);
    place.succeeds(line + " --seed 1");
    place.forget_marks();
    place.succeeds(line + " --seed 1");
    for (const std::string& file : files) place.write(file, "mine");
    place.succeeds(line + " --force");
    for (const std::string& file : files) CHECK(place.read(file) != "mine");
  }
}

TEST_CASE("the demo and the recipes check all their files first", "[cli][outputs]") {
  const Place place;
  for (const auto& [line, files] : slow_writers) {
    for (const std::string& file : files) {
      place.write(file, "x,y\n1,2\n");
      place.refuses(line, file + " is not recognised");
      fs::remove(place.path(file));
    }
  }
  const std::string demo = slow_writers[0].line;
  place.write("demo/vae.safetensors", place.read("vae"));
  place.refuses(demo, "--force");
  place.succeeds(demo + " --force");
  place.forget_marks();
  place.succeeds(demo);
}

TEST_CASE("the output of one command is not that of another", "[cli][outputs]") {
  const Place place;
  place.refuses(fit + " --out vae", "--force");
  place.refuses(train + " --out gmm", "--force");
  place.write("model.npy", place.read("vae"));
  place.refuses("gmm sample gmm --out model.npy", "--force");
  place.succeeds("gmm predict gmm t.csv --out scores.csv");
  place.succeeds("data shapes --count 30 --size 8 --out shapes");
  place.succeeds("vae sample vae --count 3 --out drawn/");
  for (const bool is_marked : {true, false}) {
    const auto reason = [&](const char* command) { return is_marked ? command : "--force"; };
    place.refuses("gmm sample gmm --out scores.csv", reason("'polyad gmm predict'"));
    place.refuses(tint + " --out shapes", reason("'polyad data shapes'"));
    place.refuses(blend + " --out drawn/", reason("'polyad vae sample'"));
    place.forget_marks();
  }
}

TEST_CASE("a user's files that look like outputs are kept", "[cli][outputs]") {
  const Place place;
  place.write("mine.csv", "a,b,cluster\n0.5,1.25,0\n");
  place.refuses("gmm sample gmm --out mine.csv", "--force");
  place.refuses("data shapes --count 30 --size 8 --seed 1 --out set", "set/images.npy");
  place.write("mine/images.npy", place.read("set/images.npy"));
  place.refuses(tint + " --out mine", "mine/images.npy");
  std::string labels = "shape,colour\n";
  for (int row = 0; row < 30; ++row) labels += "ring,green\n";
  place.write("mine/labels.csv", labels);
  place.refuses(tint + " --out mine", "--force");

  place.write("m.loss.png", users_png());
  place.refuses(train + " --out m", "m.loss.png");
  place.succeeds(train + " --no-previews --out m");
  place.succeeds("gmm plot gmm --out m.loss.png");
  place.write("m.checkpoint", place.read("vae"));
  place.refuses(train + " --no-previews --out m", "m.checkpoint");
}

TEST_CASE("an output that the user has added to is kept", "[cli][outputs]") {
  for (const auto& [line, files] : writers) {
    const auto csv = std::ranges::find_if(files, [](auto& name) { return name.ends_with(".csv"); });
    if (csv == files.end()) continue;
    const Place place;
    place.succeeds(line);
    const std::string written = place.read(*csv);
    std::ofstream(place.path(*csv), std::ios::app) << "mine\n";
    place.refuses(line, "--force");

    place.forget_marks();
    for (const bool in_front : {true, false}) {
      std::string wider, cell = "note";
      for (const std::string& row : split_list(written, '\n')) {
        if (!row.empty()) wider += in_front ? cell + ',' + row + '\n' : row + ',' + cell + '\n';
        cell = "1";
      }
      place.write(*csv, wider);
      place.refuses(line, "--force");
    }
  }
}

TEST_CASE("a mark shows a changed label, and outlasts a change of flags", "[cli][outputs]") {
  const Place place;
  place.succeeds("gmm predict gmm t.csv --keep id --out scores.csv");
  place.succeeds("gmm predict gmm t.csv --out scores.csv");

  const std::string embed = "vae embed vae set/images.npy --out codes.csv";
  place.succeeds(embed);
  std::string codes = place.read("codes.csv");
  std::ofstream(place.path("codes.csv")) << codes.replace(codes.find("small"), 5, "large");
  if (!path_exists(place.path(".polyad-marks"))) place.refuses(embed, "has changed since");

  // This is how a file system without extended attributes keeps a mark.
  const std::string rows = "c,cluster\n1,0\n";
  place.write("rows.csv", rows);
  place.write(".polyad-marks", "14-" + std::to_string(checksum(rows)) + " 1-2-3 gmm sample\n");
  place.refuses("gmm predict gmm t.csv --out rows.csv", "'polyad gmm sample'");
  place.succeeds("gmm sample gmm --out rows.csv");
}

TEST_CASE("not even force replaces an input", "[cli][outputs]") {
  const Place place;
  place.write("faces.npy", place.read("set/images.npy"));
  place.write("faces.csv", place.read("set/labels.csv"));
  place.write("weights.csv", "w\n1\n1\n1\n2\n2\n2\n");
  place.succeeds("vae sample vae --count 3 --out drawn/");
  const std::string picture = "drawn/" + place.files("drawn").begin()->first;
  fs::create_symlink("t.csv", place.path("soft.json"));
  fs::create_hard_link(place.path("t.csv"), place.path("hard.csv"));
  fs::create_hard_link(place.path(picture), place.path("hard.png"));
  for (const std::string& line : std::vector<std::string>{
           "vae embed vae faces.npy --out faces.csv", "vae embed vae drawn --out hard.png",
           "vae transfer vae faces.npy --set size=small --out faces.npy",
           "vae transfer vae " + picture + " --set size=small --out drawn/",
           "vae train faces.npy --out faces.csv", evaluate + " --judges vae",
           evaluate + " --judges t.csv --profile soft.json",
           evaluate + " --test faces.npy --judges faces.csv",
           evaluate + " --test faces.npy --test-labels hard.csv --judges t.csv",
           tint + " --out set", "data morph faces.npy --labels set/labels.csv --out set",
           fit + " --out soft.json", fit + " --out hard.csv", fit + " --out m --profile soft.json",
           fit + " --weights weights.csv --out weights.csv", "gmm fit t.csv --start gmm --out gmm",
           "gmm fit - --out /dev/stdin", "gmm predict gmm t.csv --out gmm",
           "gmm sample gmm --out ./gmm"}) {
    place.refuses(line + " --force", "also an input");
  }
}

// The program tells which flags name inputs from the placeholders in their help, such as FILE.
// This test notices if a change to the help leaves an input unprotected.
TEST_CASE("every flag that names an input protects it", "[cli][outputs]") {
  const Place place;
  place.write("in.json", "mine");
  const std::pair<std::string, std::string> readers[] = {
      {fit + " --out m", "--weights --start"},
      {train + " --out m", "--labels"},
      {evaluate, "--labels --test --test-labels --judges"},
      {"vae embed vae set/images.npy --out o.npy", "--labels"},
      {"vae transfer vae set/images.npy --out o.npy", "--labels"},
      {tint + " --out o", "--labels"},
      {"data check set/images.npy", "--labels"},
      {"reproduce mnist", "--data --judges"}};
  for (const auto& [line, flags] : readers) {
    for (const std::string& flag : split_list(flags, ' ')) {
      place.refuses(line + ' ' + flag + " in.json --profile in.json --force",
                    "also an input (" + flag + ')');
    }
  }
}

TEST_CASE("a data set that is found through POLYAD_DATA is an input", "[cli][outputs]") {
  for (const std::string output : {"result.json", "seed-0.loss.png", "judges.safetensors"}) {
    const Place place;
    place.write("data/mnist/train-images-idx3-ubyte", "mine");
    fs::create_directory(place.path("out"));
    fs::create_symlink("../data/mnist/train-images-idx3-ubyte", place.path("out/" + output));
    place.refuses("reproduce mnist --out out --force", "also an input");
  }
}

TEST_CASE("no output becomes the labels of the command's input", "[cli][outputs]") {
  const Place place;
  for (const char* name : {"in/ring/a.png", "in/square/b.png", "flat/a.png"})
    place.write(name, users_png());
  place.write("bare/images.npy", place.read("set/images.npy"));
  place.write("coded/images.npy", place.read("set/images.npy"));
  place.write("coded/images.csv", place.read("set/labels.csv"));
  for (const char* line :
       {"data tint in --out in", "data morph in/ --out ./in",
        "vae embed vae in --out in/labels.csv", "data tint flat --labels t.csv --out flat",
        "vae embed vae in --out in/metadata.csv",
        "vae embed vae coded/images.npy --out coded/labels.csv",
        "vae transfer vae bare/images.npy --set size=small --out bare/"}) {
    place.refuses(line + std::string(" --force"), "found as the labels");
  }
  place.succeeds("vae embed vae set/images.npy --out set/images.csv");
  for (int run = 0; run < 2; ++run) place.succeeds("vae embed vae flat --out flat/labels.csv");
}

TEST_CASE("a command may bring its own output up to date", "[cli][outputs]") {
  const Place place;
  place.write("faces.npy", place.read("set/images.npy"));
  place.succeeds("vae embed vae faces.npy --out faces.csv");
  const std::string codes = place.read("faces.csv");
  place.succeeds(train + " --seed 1 --no-previews --out other");
  for (const bool is_marked : {true, false}) {
    place.succeeds("vae embed other faces.npy --out faces.csv");
    place.succeeds("vae embed vae faces.npy --out elsewhere.csv");
    CHECK(place.read("elsewhere.csv") == codes);
    if (!is_marked) place.forget_marks();
    place.succeeds("vae embed vae faces.npy --out faces.csv");
    CHECK(place.read("faces.csv") == codes);
  }
  place.refuses("vae embed vae faces.npy --labels faces.csv --out faces.csv", "also an input");
  place.succeeds("gmm predict gmm t.csv --out /dev/null");
}

TEST_CASE("a folder of pictures holds one run's, and all of the user's", "[cli][outputs]") {
  const Place place;
  place.write("out/notes.txt", "mine");
  place.refuses("vae sample vae --count 12 --out out/", "not empty");
  place.succeeds("vae sample vae --count 12 --out out/ --force");
  CHECK_THAT(place.succeeds("vae sample vae --count 5 --out out"),
             ContainsSubstring("Removed 12 files"));
  CHECK(place.files("out").size() == 7);
  place.forget_marks();
  place.succeeds("vae sample vae --count 3 --out out/");
  CHECK(place.files("out").size() == 5);

  place.write("out/9_mine.png", users_png());
  place.succeeds("vae sample vae --count 3 --out out/");
  place.succeeds(blend + " --steps 2 --count 1 --out out/ --force");
  std::vector<std::string> names;
  for (const auto& file : place.files("out")) names.push_back(file.first);
  CHECK(names == std::vector<std::string>{"1.png", "2.png", "9_mine.png", "notes.txt"});
}

TEST_CASE("a picture that the user has renamed or moved is kept", "[cli][outputs]") {
  for (const std::string& line : std::vector<std::string>{
           "vae sample vae --count 3", "vae transfer vae set/images.npy --set size=small --count 3",
           blend + " --steps 3 --count 1"}) {
    for (const bool is_marked : {true, false}) {
      const Place place;
      place.succeeds(line + " --out out/");
      if (!is_marked) place.forget_marks();
      const Files first = place.files("out");
      const auto& [moved, moved_bytes] = *std::next(first.begin(), 1);
      const auto& [renamed, renamed_bytes] = *std::next(first.begin(), 2);
      fs::rename(place.path("out/" + renamed), place.path("out/2024.png"));
      place.succeeds(line + " --out out/ --seed 1");
      CHECK((place.read("out/2024.png") == renamed_bytes));

      place.succeeds(line + " --out again/");
      if (!is_marked) place.forget_marks();
      fs::create_directory(place.path("mine"));
      fs::rename(place.path("again/" + moved), place.path("mine/" + moved));
      place.refuses(line + " --out mine/", "--force");
      place.succeeds("vae sample vae --count 10 --out mine/ --force");
      place.succeeds("vae sample vae --count 11 --out mine/");
      CHECK((place.read("mine/" + moved) == moved_bytes));
    }
  }
}

TEST_CASE("a folder may be renamed, but a picture may not be put in the way", "[cli][outputs]") {
  const Place place;
  place.succeeds(blend + " --steps 3 --count 1 --out old/");
  fs::rename(place.path("old"), place.path("out"));
  place.succeeds(blend + " --steps 2 --count 1 --out out/");
  CHECK(place.files("out").size() == 2);
  fs::rename(place.path("out/1.png"), place.path("out/3.png"));
  place.refuses(blend + " --steps 3 --count 1 --out out/", "out/3.png");
}

TEST_CASE("training names each file that it makes beside the model", "[cli][outputs]") {
  const Place place;
  const ImageSet images = read_images(place.path("set/images.npy"));
  VaeRun stopped{.path = place.path("vae"), .stop = [] { return true; }};
  train_vae(images, read_labels("", images), {.width = 2, .seed = 5}, stopped);
  const std::string checkpoint = place.read("vae.checkpoint");
  place.write("vae.earlier", "mine");
  const std::string notes = place.succeeds(train + " --out vae");
  for (const char* name : {"kept as vae.earlier.2", "Checkpoints go to vae.checkpoint",
                           "vae.preview.png", "vae.loss.png"}) {
    CHECK_THAT(notes, ContainsSubstring(name));
  }
  CHECK(place.read("vae.earlier") == "mine");
  CHECK((place.read("vae.earlier.2") == checkpoint));
}

}  // namespace
}  // namespace polyad::testing
