// What is decided for a whole set of pictures: its levels, its size, its folders and its cache.
#include "polyad/images.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "experiments/vae/datasets.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/files/paths.hpp"
#include "io/helpers.hpp"
#include "io/pictures/picture_files.hpp"
#include "polyad/require.hpp"
#include "support/file_size_limit.hpp"
#include "support/ranks.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using namespace std::string_literals;
using Pixels = std::vector<std::uint8_t>;

Pixels pixels_of(const ImageSet& set) { return {set.pixels().begin(), set.pixels().end()}; }

ImageSet read_set(const Strings& files, const ImageOptions& options = {}) {
  const TemporaryFolder folder;
  for (std::size_t i = 0; i < files.size(); ++i) folder.write(join_text(i, ".png"), files[i]);
  return read_images(folder.path(), options);
}

ImageSet read_array(const Shape& shape, const std::string& values) {
  const TemporaryFolder folder;
  return read_images(folder.write("a.npy", npy_header("|u1", shape) + values));
}

TEST_CASE("data of fewer bits in 16-bit files gets one scale for the whole set", "[io]") {
  for (const int white : {255, 1023, 4095, 16383}) {
    const std::string pgm = join_text("P2 2 1 65535 0 ", white / 3);
    const ImageSet set = read_set({png_row(16, 1, {0, white / 15}), pgm, png_row(16, 1, {0, white}),
                                   png_row(8, 1, {3, 200})});
    CHECK(pixels_of(set) == Pixels{0, 17, 0, 85, 0, 255, 3, 200});
    CHECK(set.white_level == white);
    CHECK(mentions(set.warnings, join_text(white, " for white; --white-level")));
  }
  for (const int opaque : {4095, 65535})
    CHECK(pixels_of(read_set({png_row(16, 2, {1365, opaque, 0, 0})})) == Pixels{85, 255});

  const std::string bright = png_row(16, 1, {511, 40000}), dark = png_row(16, 1, {300, 4095});
  const ImageSet full = read_set({bright}), mixed = read_set({dark, bright});
  CHECK(pixels_of(full) == Pixels{1, 156});
  CHECK(full.warnings.empty());
  CHECK(pixels_of(mixed) == Pixels{1, 15, 1, 156});
  CHECK(mentions(mixed.warnings, "(0.png) came out nearly black"));
  CHECK(pixels_of(read_set({dark}, {.white_level = full.white_level})) == Pixels{1, 15});
  CHECK(mentions(read_set({bright}, {.white_level = 4095}).warnings, "cut off"));
}

TEST_CASE("a few bright values do not leave a set dark without advice that works", "[io]") {
  // Stuck pixels in 12-bit data, and borders round masks.
  for (const auto& [bits, real] : {std::pair{16, 3799}, {16, 3}, {8, 1}, {8, 3}}) {
    for (const int stuck : {1, 40, 400}) {
      CAPTURE(bits, real, stuck);
      std::vector<int> values(200, real);
      values.resize(500);
      values.resize(500 + stuck, (1 << bits) - 1);
      const Strings files{png_row(bits, 1, values)};
      CHECK(mentions(read_set(files).warnings, join_text("--white-level ", real, " makes")));
      CHECK(read_set(files, {.white_level = real}).pixels()[0] == 255);
    }
  }
  const std::string low = png_row(8, 1, {0, 1}), high = png_row(8, 1, {0, 255});
  for (const Strings& files : {Strings{low, low, low, high}, {low, high, high, high}}) {
    CHECK(mentions(read_set(files).warnings, "--white-level 1 makes"));
    CHECK(read_set(files, {.white_level = 1}).pixels()[1] == 255);
  }
  CHECK(mentions(read_set({png_row(16, 1, {0, 1, 2, 3})}).warnings, "--white-level 3 makes"));

  std::vector<int> stars(500, 600);
  stars.back() = 60000;
  CHECK(read_set({png_row(16, 1, stars)}).pixels().back() == 234);
  Strings mostly_light(20, png_row(8, 1, {0, 200}));
  mostly_light.push_back(low);
  CHECK(read_set(mostly_light).warnings.empty());
}

TEST_CASE("a model's white level yields only to 8-bit values that contradict it", "[io]") {
  const auto read = [](int bits, const std::vector<int>& values, bool allow = true) {
    return pixels_of(
        read_set({png_row(bits, 1, values)}, {.white_level = 3, .allow_full_range = allow}));
  };
  CHECK(read(8, {1, 3, 255}) == Pixels{85, 255, 255});
  CHECK(read(8, {1, 3, 200}) == Pixels{1, 3, 200});
  CHECK(read(8, {1, 3, 200}, false) == Pixels{85, 255, 255});
  CHECK(read(16, {1, 3, 200}) == Pixels{85, 255, 255});
}

TEST_CASE("pictures of 0 and 1 are black and white, and flat sets get a warning", "[io]") {
  const ImageSet binary = read_array({2, 1, 2}, "\0\1\0\0"s);
  CHECK(pixels_of(binary) == Pixels{0, 255, 0, 0});
  CHECK(mentions(binary.warnings, "0 or 1"));
  CHECK(pixels_of(read_set({png_row(8, 1, {1, 0})})) == Pixels{255, 0});
  CHECK(pixels_of(read_array({2, 1, 2}, "\0\1\0x"s)) == Pixels{0, 1, 0, 'x'});
  CHECK(mentions(read_array({2, 1, 2}, "\0\20\5\0"s).warnings, "--white-level"));
  CHECK(mentions(read_array({2, 1, 2}, "xxxx").warnings, "flat colour"));
  CHECK(read_array({3, 1, 2}, "xxAxxA").warnings.empty());
}

TEST_CASE("no picture is left blank by its background", "[io]") {
  const auto icon = [](int level) { return png_row(8, 2, {level, 255, level, 0}); };
  const auto on = [](Background background, const Strings& files) {
    return pixels_of(read_set(files, {.background = background}));
  };
  CHECK_REJECTS(read_set({icon(0), icon(0), icon(250)}), "1 of the 3", "2.png",
                "--background black");
  for (const auto& [background, level] : {std::pair{Background::white, 255},
                                          {Background::black, 0},
                                          {Background::grey, 128},
                                          {Background::ignore, 0}})
    CHECK(mentions(read_set({icon(level)}, {.background = background}).warnings, "came out blank"));
  Strings many(20, icon(0));
  many.push_back(icon(255));
  CHECK(mentions(read_set(many).warnings, "(20.png) came out blank"));
  const std::string faded = png_row(8, 2, {0, 0, 200, 0});
  CHECK(read_set({icon(0), icon(0), faded}).warnings.empty());
  CHECK(mentions(read_set({faded}).warnings, "--background ignore"));
  CHECK_REJECTS(read_array({1, 1, 2, 4}, "\xFF\xFF\xFF\xFF\0\0\0\0"s), "--background black");
  CHECK_REJECTS(read_array({1, 1, 2, 4}, "xxx\1\0\0\0\1"s), "ignore");
  CHECK(on(Background::black, {icon(255)}) == Pixels{255, 0});
  CHECK(on(Background::grey, {icon(255), icon(0)}) == Pixels{255, 128, 0, 128});
  CHECK(on(Background::white, {icon(1), png_row(8, 2, {0, 0, 0, 0})}) == Pixels{1, 255, 255, 255});

  std::vector<int> dotted(100, 255);
  dotted[0] = 0;
  dotted.resize(200);
  CHECK(mentions(read_set({png_row(8, 2, dotted)}).warnings, "--background grey"));
}

TEST_CASE("a set with transparent parts can keep its alpha", "[io]") {
  const ImageOptions keep{.keep_alpha = true};
  const std::string sprite = png_row(8, 4, {255, 200, 0, 128, 9, 250, 9, 0});
  const std::string opaque = png_row(8, 4, {1, 2, 3, 255, 200, 5, 6, 254});
  CHECK(pixels_of(read_set({sprite, png_row(8, 2, {7, 255, 7, 0}), png_row(8, 1, {0, 90})},
                           keep)) == Pixels{255, 200, 0, 128, 0, 0, 0, 0,   7,  7,  7,  255,
                                            0,   0,   0, 0,   0, 0, 0, 255, 90, 90, 90, 255});
  CHECK(pixels_of(
            read_set({sprite}, {.height = 1, .width = 1, .crop_height = 1, .keep_alpha = true})) ==
        Pixels{255, 200, 0, 128});
  // Neither the hidden green nor the black that replaces it may bleed into the scaled picture.
  const Pixels wider = pixels_of(read_set({sprite}, {.height = 2, .width = 4, .keep_alpha = true}));
  CHECK(Pixels(&wider[8], &wider[11]) == Pixels{255, 200, 0});
  CHECK((wider[11] > 0 && wider[11] < 64));

  CHECK(read_set({opaque}, keep).channels() == 3);
  CHECK(read_set({png_row(8, 4, {1, 2, 3, 0, 200, 5, 6, 0})}, keep).channels() == 3);
  CHECK(read_set({sprite}, {.background = Background::white, .keep_alpha = true}).channels() == 3);
  CHECK(read_set({sprite}, {.channels = 1, .keep_alpha = true}).channels() == 1);
  CHECK(mentions(read_set({opaque}, {.channels = 4}).warnings, "no transparent parts"));
  CHECK_REJECTS(read_set({sprite}, {.channels = 4, .background = Background::grey}),
                "--background");

  const TemporaryFolder folder;
  for (int i = 0; i < 10; ++i) folder.write(join_text("set/", i, ".png"), i < 9 ? opaque : sprite);
  const auto read = [&](bool keep_alpha, const Ranks& ranks = {}) {
    return read_images(
        folder.path("set"),
        {.cache_folder = folder.path("c"), .ranks = ranks, .keep_alpha = keep_alpha});
  };
  CHECK(read(false).channels() == 3);
  CHECK(read(true).channels() == 4);
  CHECK(on_ranks(2, [&](const Ranks& ranks) { return read(true, ranks); })[0].channels() == 4);
  folder.write("set/10.png", opaque);
  CHECK(mentions(read(true).notes, "--channels 4"));
}

TEST_CASE("ranks come to one white level, and to one refusal", "[ranks]") {
  const TemporaryFolder folder;
  folder.write("deep/a.png", png_row(16, 1, {0, 273}));
  folder.write("deep/b.png", png_row(16, 1, {0, 4095}));
  folder.write("icons/a.png", png_row(8, 2, {0, 255, 0, 0}));
  folder.write("icons/b.png", png_row(8, 2, {255, 255, 0, 0}));
  for (const char* run : {"decoded", "cached"}) {
    INFO(run);
    const std::vector<ImageSet> shares = on_ranks(3, [&](const Ranks& ranks) {
      return read_images(folder.path("deep"), {.cache_folder = folder.path("c"), .ranks = ranks});
    });
    CHECK(pixels_of(shares[0]) == Pixels{0, 17});
    CHECK(shares[2].shape() == Shape{0, 1, 2, 1});
    CHECK(shares[2].white_level == 4095);
    CHECK(mentions(shares[2].warnings, "12-bit"));
    CHECK(mentions(shares[2].notes, "from the cache") == (run == "cached"s));
  }
  for (const std::string& failure : failures_on_ranks(
           2, [&](const Ranks& ranks) { read_images(folder.path("icons"), {.ranks = ranks}); }))
    CHECK_THAT(failure, ContainsSubstring("(b.png) would be blank"));
}

TEST_CASE("a size beyond the limit is refused before any picture is scaled", "[io]") {
  ImageOptions options{.largest_side = 2};
  bool has_scaled = false;
  options.progress = [&](const Progress& step) { has_scaled |= step.stage == "decoding pictures"; };
  CHECK_REJECTS(read_set({png_row(8, 1, {1, 2, 3})}, options), "3x1", "limit of 2", "--size");
  options.height = options.width = 2000;
  CHECK_REJECTS(read_set({png_row(8, 1, {1, 2})}, options), "2000x2000");
  CHECK(!has_scaled);
}

Labels read_folders(const Strings& folders, const Strings& attributes = {}) {
  ImageSet images({std::ssize(folders), 0, 0, 0}, {});
  for (const std::string& folder : folders)
    images.files.push_back(join_text(folder, '/', images.files.size(), ".png"));
  return read_labels("", images, {attributes});
}

/// Such as "folder_2: cat dog;".
std::string folder_labels(const Strings& folders, const Strings& attributes = {}) {
  std::string text;
  for (const Attribute& attribute : read_folders(folders, attributes).attributes) {
    text += attribute.name + ':';
    for (const std::string& value : attribute.values) text += ' ' + value;
    text += ';';
  }
  return text;
}

TEST_CASE("folders for training and testing are not an attribute", "[io]") {
  for (const auto& names : {std::pair{"train"s, "test"s},
                            {"Training", "Validation"},
                            {"train2017", "val2017"},
                            {"trainImages", "testImages"},
                            {"train_data", "test"},
                            {"TRAINDATA", "ValSet"},
                            {"seg_train/seg_train", "seg_test/seg_test"},
                            {"training_set", "test set"}}) {
    const std::string &one = names.first, &other = names.second;
    CAPTURE(one);
    CHECK(folder_labels({one + "/cat", one + "/dog", other + "/cat"}) == "label: cat dog;");
    CHECK(folder_labels({"cat/" + one, "dog/" + one, "cat/" + other}) == "label: cat dog;");
    CHECK_REJECTS(folder_labels({one, one, other}), "only divide the set", "--labels");
  }
  const Strings pets{"train/cat", "train/dog", "test/cat"};
  CHECK(folder_labels(pets, {"pet"}) == "pet: cat dog;");
  CHECK(folder_labels(pets, {"part", "pet"}) == "part: test train;pet: cat dog;");
  CHECK(folder_labels({"car", "train", "train"}) == "label: car train;");
  CHECK(folder_labels({"eye_test", "flu_test", "flu_test"}) == "label: eye_test flu_test;");

  const Strings mixed{"train/cat", "test/dog", "samples/cat", "outliers/dog"};
  CHECK(folder_labels(mixed) == "label: cat dog;");
  CHECK(mentions(read_folders(mixed).warnings, "not an attribute"));
  for (const Strings& unclear : {Strings{"train", "other"}, {"train", "test", "a", "b", "c"}}) {
    CHECK(mentions(read_folders(unclear).warnings, "may only divide the set"));
    CHECK(!mentions(read_folders(unclear, {"kind"}).warnings, "divide"));
  }
  CHECK(!mentions(read_folders({"train", "bus", "car", "ship", "van"}).warnings, "divide"));
  CHECK(!mentions(read_folders({"train/train", "test/car"}).warnings, "divide"));
}

TEST_CASE("CelebA loads from any copy, and from its top folder as the aligned one", "[io]") {
  const std::string list = "3\nMale Young\n000001.jpg 1 1\n000002.jpg -1 1\n000003.jpg 1 -1\n";
  const auto check = [](const Strings& copies, const std::string& name, const std::string& labels) {
    CAPTURE(name);
    const TemporaryFolder folder;
    for (const std::string& copy : copies) {
      for (const char* file : {"/000001.jpg", "/000002.jpg", "/000003.jpg"})
        folder.write(copy + file, copy == copies[0] ? "P5 1 1 255\na" : "P5 1 1 255\nb");
    }
    folder.write(name, labels);
    folder.write("Eval/list_eval_partition.txt", "000001.jpg 0\n");
    const ImageSet images = read_images(folder.path());
    CHECK(as_text(images.pixels()) == "aaa");
    CHECK(mentions(images.notes, "other copies") == (copies.size() > 1));
    CHECK(read_labels("", images).attributes.at(0).labels == std::vector{1, 0, 1});
    for (const std::string& copy : copies)
      CHECK(read_labels("", read_images(folder.path(copy))).attributes.at(0).name == "Male");
  };
  check({"Img/img_align_celeba", "Img/img_celeba", "Img/img_align_celeba_png"},
        "Anno/list_attr_celeba.txt", list);
  check({"Img/img_align_celeba_png.7z/img_align_celeba_png", "Img/img_celeba.7z/img_celeba"},
        "Anno/list_attr_celeba.txt", list);
  check({"celeba/img_align_celeba"}, "celeba/list_attr_celeba.txt", list);
  check({"img_align_celeba/img_align_celeba"}, "list_attr_celeba.csv",
        "image_id,Male\n000001.jpg,1\n000002.jpg,-1\n000003.jpg,1\n");
}

TEST_CASE("MNIST loads under each of its usual names", "[io]") {
  for (const Strings& names : {Strings{"train-images.idx3-ubyte", "train-labels.idx1-ubyte"},
                               {"train-images-idx3-ubyte/train-images-idx3-ubyte",
                                "train-labels-idx1-ubyte/train-labels.idx1-ubyte"}}) {
    const TemporaryFolder folder;
    folder.write(names[0], "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\1ab"s);
    folder.write(names[1], "\0\0\x08\1\0\0\0\2\7\3"s);
    const LabelledImages set = read_mnist(Mnist::digits, folder.path(), Split::train);
    CHECK(as_text(set.images.pixels()) == "ab");
    CHECK(set.labels.attributes.at(0).values == Strings{"3", "7"});
    CHECK_REJECTS(read_mnist(Mnist::digits, folder.path(), Split::test), "t10k-images.idx3");
  }
}

unsigned mode_of(const std::string& path) {
  struct stat status {};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return status.st_mode & 07777;
}

TEST_CASE("the cache is private, but a folder that it shares is left alone", "[io]") {
  const TemporaryFolder pictures, cache, home;
  pictures.write("a.pgm", "P5 1 1 255\na");
  const auto read = [&](const std::string& place) {
    return read_images(pictures.path(), {.cache_folder = place});
  };
  read(home.path("new/below"));
  CHECK(mode_of(home.path("new")) == 0700);
  CHECK(mode_of(home.path("new/below")) == 0700);

  read(cache.path());
  const std::string entry = cache.path(cache.names().at(0)), old = cache.write("12.pictures", "x");
  CHECK(mode_of(entry) == 0600);
  for (const std::string& path : {cache.path(), entry, old}) chmod(path.c_str(), 0755);
  CHECK(mentions(read(cache.path()).notes, "from the cache"));
  CHECK(std::vector{mode_of(cache.path()), mode_of(entry), mode_of(old)} ==
        std::vector<unsigned>{0700, 0600, 0600});

  const std::string other = cache.write("holiday.pictures", "x");
  for (const std::string& path : {cache.path(), entry, other}) chmod(path.c_str(), 0755);
  read(cache.path());
  CHECK(std::vector{mode_of(cache.path()), mode_of(entry), mode_of(other)} ==
        std::vector<unsigned>{0755, 0600, 0755});
  for (const auto& [name, mode] : {std::pair{".cache", 0755U}, {"tmp", 01777U}}) {
    make_folders(home.path(name));
    chmod(home.path(name).c_str(), mode);
    read(home.path(name));
    CHECK(mode_of(home.path(name)) == mode);
  }
}

TEST_CASE("a cache disk that fills does not stop the reading", "[io]") {
  const TemporaryFolder folder, cache;
  const auto check = [&](rlim_t room, std::int64_t count, int channels) {
    CAPTURE(room);
    const ImageSet set = [&] {
      const FileSizeLimit limit(room);
      return read_images(folder.path(), {.channels = channels, .cache_folder = cache.path()});
    }();
    REQUIRE(set.count() == count);
    CHECK(set.pixels().back() == 'z');
    CHECK(mentions(set.notes, "not cached"));
    CHECK(cache.names().empty());
  };
  const std::string picture = "P5 1024 1024 255\n" + std::string(1 << 20, 'z');
  folder.write("0.pgm", picture);
  for (const rlim_t room : {0, 1 << 19, (1 << 20) + 9}) check(room, 1, 1);
  // These are too many for the spool's memory, so its file fails as well.
  for (int i = 1; i < 11; ++i) folder.write(join_text(i, ".pgm"), picture);
  check(1 << 20, 11, 3);
}

}  // namespace
}  // namespace polyad::testing
