// The public steps of reading an input, and the writers whose files they read back.
#include "polyad/inputs.hpp"

#include "support/files.hpp"
#include "support/ranks.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Names = std::vector<std::string>;

TEST_CASE("bytes in memory are told apart, and parsed as files are", "[io]") {
  const Bytes text = Bytes::holding("a,b\n1.5,2\n3,4.5\n");
  CHECK_FALSE(holds_pictures(text, "rows"));
  const Table table = parse_table(text, {}, "rows");
  CHECK(table.report().source == "rows");
  CHECK(table.to_tensor().to_vector() == std::vector<double>{1.5, 2, 3, 4.5});

  const ImageSet pictures({2, 1, 2, 1}, {0, 50, 100, 250});
  const Bytes png = Bytes::holding(encode_png(pictures, 1));
  CHECK(holds_pictures(png, "sheet"));
  const ImageSet sheet = parse_images(png, {}, "sheet");
  CHECK(sheet.shape() == Shape{1, 2, 2, 1});
  CHECK(as_text(sheet.pixels()) == as_text(pictures.pixels()));
  CHECK_REJECTS(parse_images(text, {}, "rows"), "rows", "not a picture");
}

TEST_CASE("ranks that parse bytes each get a stretch, or all get the failure", "[ranks]") {
  const auto parse = [](const Ranks& ranks, const std::string& text) {
    return parse_table(Bytes::holding(text), {.ranks = ranks}, "rows");
  };
  const std::string good = "a,b\n1.5,2\n3,4.5\n5.5,6\n7,8.5\n";
  CHECK(on_ranks(2, [&](const Ranks& ranks) { return ranks.sum(parse(ranks, good).rows()); }) ==
        std::vector<std::int64_t>{4, 4});
  const Names failures =
      failures_on_ranks(2, [&](const Ranks& ranks) { parse(ranks, good + "1,2,3\n1.5,2\n"); });
  CHECK(failures[0].starts_with("InputError"));
  CHECK(failures[0] == failures[1]);
}

TEST_CASE("pictures that are written as NPY read back", "[io]") {
  const TemporaryFolder folder;
  const ImageSet pictures({2, 1, 1, 3}, {0, 50, 100, 150, 200, 250});
  write_npy(folder.path("a.npy"), pictures);
  const ImageSet read = read_images(folder.path("a.npy"));
  CHECK(read.shape() == pictures.shape());
  CHECK(as_text(read.pixels()) == as_text(pictures.pixels()));
}

TEST_CASE("a folder's files and labels are found without reading them", "[io]") {
  const TemporaryFolder folder;
  for (const char* name : {"10.png", "2.png", "more/a.jpg", ".hidden.png", "notes.txt"})
    folder.write(name, "x");
  const FolderFiles files = list_folder_files(folder.path());
  CHECK(files.pictures == Names{"2.png", "10.png", "more/a.jpg"});
  CHECK(files.others == Names{"notes.txt"});

  CHECK(labels_beside(folder.path()).empty());
  const std::string labels = folder.write("labels.tsv", "x");
  CHECK(labels_beside(folder.path()) == labels);
  CHECK(label_places(folder.path()) == Names{folder.path("labels.csv"), labels});
}

}  // namespace
}  // namespace polyad::testing
