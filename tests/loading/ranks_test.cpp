// The ranks' stretches, put end to end, must be what one process reads. Refusals must agree too.
#include "support/ranks.hpp"

#include "polyad/images.hpp"
#include "polyad/inputs.hpp"
#include "polyad/require.hpp"
#include "support/files.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

// A reading has two parts: what it says about the whole input, and this rank's own values.
using Reading = std::pair<std::string, std::string>;

std::string lines(const std::vector<std::string>& texts) {
  std::string all;
  for (const std::string& text : texts) all += text + '\n';
  return all;
}

// Returns the first part of one process's reading, or its message.
std::string check_shares(const std::function<Reading(const Ranks&)>& read) {
  Reading whole;
  const std::string refusal = failures_on_ranks(1, [&](const Ranks& one) { whole = read(one); })[0];
  for (const int size : {2, 3, 7}) {
    INFO(size << " ranks");
    std::vector<Reading> shares(size);
    const auto failures =
        failures_on_ranks(size, [&](const Ranks& ranks) { shares[ranks.rank()] = read(ranks); });
    std::string joined;
    for (int rank = 0; rank < size; ++rank) {
      CHECK(failures[rank].empty() == refusal.empty());
      CHECK_THAT(failures[rank], ContainsSubstring(refusal.substr(refusal.find(' ') + 1)));
      CHECK(shares[rank].first == whole.first);
      CHECK(shares[rank].second.size() <= whole.second.size() * 3 / 4 + 200);
      joined += shares[rank].second;
    }
    CHECK(joined == whole.second);
  }
  return refusal + whole.first;
}

std::string check_table(const std::string& path) {
  return check_shares([&](const Ranks& ranks) {
    const Table table = read_table(path, {.ranks = ranks});
    Reading reading{
        table.report().format + lines(table.report().notes) + lines(table.report().warnings), ""};
    for (const ColumnReport& column : table.report().columns) {
      reading.first += join_text(column.name, '/', column.reason, '/', column.missing, ' ');
    }
    for (const double value : table.to_tensor().to_vector())
      reading.second += join_text(value, ' ');
    return reading;
  });
}

TEST_CASE("ranks read a text table as one process does", "[ranks]") {
  const TemporaryFolder folder;
  const auto check = [&](std::string text, int rows, const std::function<std::string(int)>& row) {
    for (int i = 0; i < rows; ++i) text += row(i);
    return check_table(folder.write("t.csv", text));
  };
  const auto odd_one = [&](int at, const std::string& line) {
    return check("a,b\n", 101,
                 [&](int i) { return i == at ? line : join_text(i * 0.37, ",1.5\n"); });
  };
  CHECK_THAT(odd_one(90, ",2\n# remark\n\n"), ContainsSubstring("a//1"));
  CHECK_THAT(odd_one(90, "1,oops\n"), ContainsSubstring("line 92, column 'b'"));
  CHECK_THAT(odd_one(90, "1,2,3\n"), ContainsSubstring("line 92: this row has 3"));
  CHECK_THAT(odd_one(50, "1,\"2\n"), ContainsSubstring("line 52: a quote"));
  CHECK_THAT(odd_one(95, "1,5%\n"), ContainsSubstring("units differ"));
  CHECK_THAT(odd_one(95, "# caf\xE9\n"), ContainsSubstring("line 97: the byte 0xE9"));
  CHECK_THAT(odd_one(95, "-999,2\n"), ContainsSubstring("line 97, column 'a': -999"));
  CHECK_THAT(odd_one(100, "total,150\n"), ContainsSubstring("footer"));
  // Most cuts fall within quotes, before lines that look like rows or like broken ones.
  for (const std::string inner : {"7,8,€€€\r\n", "€\n"}) {
    CHECK_THAT(check("a,b,note\n", 23,
                     [&](int i) {
                       return join_text(i * 0.5, ",2.5,\"", inner, inner, inner, inner, "x\"\r\n");
                     }),
               ContainsSubstring("utf-8"));
  }
  // Whether a column numbers the rows shows only on the last rank.
  for (const int slip : {0, 1}) {
    const std::string found = check(
        "x\tn\n", 2500, [&](int i) { return join_text("0.5\t", i + (i > 2490) * slip, '\n'); });
    CHECK_THAT(found, ContainsSubstring(slip == 0 ? "n/row numbers" : "n//0"));
  }
  CHECK_THAT(check("a;b\n", 60, [](int i) { return i == 58 ? "1,5;7\n" : "3;4\n"; }),
             ContainsSubstring("decimal comma"));
  CHECK_THAT(check("a,b\n", 2, [](int) { return "1.5,2\n"; }), ContainsSubstring("b//0"));
  CHECK_THAT(check("a,b\n", 0, {}), ContainsSubstring("no rows"));
}

TEST_CASE("ranks read arrays and packed files as one process does", "[ranks]") {
  for (const char* name : {"matrix.npy", "members.csv.gz", "stored.npz", "types.npz"}) {
    INFO(name);
    CHECK(!check_table(source_path(join_text("tests/io/samples/", name))).empty());
  }
}

TEST_CASE("ranks read a folder and its labels as one process does", "[ranks]") {
  const TemporaryFolder folder;
  for (int i = 0; i < 5; ++i) {
    const int side = i < 2 ? 3 : 2;  // The first rank alone would choose another size.
    folder.write(join_text("set/", i % 2, '/', i, ".pgm"),
                 join_text("P5 ", side, ' ', side, " 255\n", std::string(side * side, 'a' + i)));
  }
  folder.write("set/1/2.pgm", "P5 2 2 255\nx");
  const auto check = [&](const std::string& labels, ImageOptions options) {
    return check_shares([&](const Ranks& ranks) {
      ImageOptions own = options;
      own.ranks = ranks;
      const ImageSet images = read_images(folder.path("set"), own);
      const Attribute attribute = read_labels(labels, images, {.ranks = ranks}).attributes.at(0);
      Reading reading{join_text(images.width(), ' ', lines(attribute.values), images.notes.at(0),
                                images.notes.back().find("cache") < SIZE_MAX ? " cached" : ""),
                      ""};
      for (std::int64_t i = 0; i < images.count(); ++i) {
        reading.second += join_text(images.files[i], attribute.labels[i], images.picture(i)[3]);
      }
      return reading;
    });
  };
  CHECK_THAT(check("", {}), ContainsSubstring("1/2.pgm"));
  CHECK(check("", {.skip_corrupt = true}).starts_with("2 0\n1\n"));
  const std::string by_order = folder.write("l.csv", "kind\np\nq\np\nq\nr\np\n");
  const ImageOptions cached{.skip_corrupt = true, .cache_folder = folder.path("cache")};
  CHECK(check(by_order, cached).starts_with("2 p\nq\n"));
  CHECK(check(by_order, cached).ends_with(" cached"));
}

TEST_CASE("ranks accept copies of an input, but no other file", "[ranks]") {
  const TemporaryFolder folder;
  const auto failure_with = [&](const std::string& first, const std::string& second) {
    return failures_on_ranks(2, [&](const Ranks& ranks) {
      const std::string path = folder.path(ranks.rank() == 0 ? first : second);
      if (first.ends_with(".csv")) read_table(path, {.ranks = ranks});
      if (!first.ends_with(".csv")) read_images(path, {.ranks = ranks});
    })[0];
  };
  for (const auto& [name, last] : {std::pair{"a", "4"}, {"copy", "4"}, {"b", "5"}, {"c", "44"}}) {
    folder.write(join_text(name, ".csv"), join_text("x,y\n1,2\n3,", last));
    folder.write(join_text(name, "/p.pgm"), join_text("P5 1 1 255\n", last));
  }
  CHECK(failure_with("a.csv", "copy.csv").empty());
  CHECK(failure_with("a", "copy").empty());
  CHECK_THAT(failure_with("a.csv", "b.csv"), ContainsSubstring("differs between ranks: checksum"));
  CHECK_THAT(failure_with("a.csv", "c.csv"), ContainsSubstring("11 bytes on rank 0, but 12"));
  CHECK_THAT(failure_with("a.csv", "none.csv"), ContainsSubstring("none.csv: No such file"));
  CHECK_THAT(failure_with("a", "b"), ContainsSubstring("differs between ranks: checksum"));
  CHECK_THAT(failure_with("a", "none"), ContainsSubstring("missing on rank 1"));
}

TEST_CASE("a common file that one rank lacks is an error on all", "[ranks]") {
  const TemporaryFolder folder;
  folder.write("0.txt", "text");
  const auto failures = failures_on_ranks(2, [&](const Ranks& ranks) {
    read_common_file(folder.path(join_text(ranks.rank(), ".txt")), ranks);
  });
  for (const std::string& failure : failures)
    CHECK_THAT(failure, ContainsSubstring("1.txt: No such file"));
}

}  // namespace
}  // namespace polyad::testing
