#include "io/helpers.hpp"
#include "loading/table.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Table table(const std::string& text, const TableOptions& options = {}) {
  return parse_table(Bytes::holding(text), options, "t.csv");
}

std::string read(const std::string& text, const TableFormat& format = {}) {
  return spelled(table(text, {.format = format}));
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += {static_cast<char>(big_endian ? unit >> 8 : unit),
              static_cast<char>(big_endian ? unit : unit >> 8)};
  }
  return bytes;
}

}  // namespace

TEST_CASE("every ordinary way to write a table gives the same table", "[io]") {
  const Strings spellings{
      "x,y\n1.5,2000\n-3,40.25\n",
      "x,y\r\n1.5,2000\r\n-3,40.25",
      "x,y\r1.5,2000\n-3,40.25\r\n\x1A",
      "x;y\n1,5;2000\n-3;40,25\n",
      "x;y\n1,5;2.000\n-3;40,25\n",
      "x;y\n1.5;2'000\n-3;40.25\n",
      "x\ty\n1,5\t2 000\n-3\t40,25\n",
      "x|y\n1.5|2000\n-3|40.25\n",
      "   x      y\n 1.5   2000  \n  -3\t40.25\n",
      "x y\n1,5 2000\n-3 40,25\n",
      "x, y\n1.5, 2000\n-3 , 40.25\n",
      "\"x\",\"y\"\n\"1,5\",\"2000\"\n\"-3\",\"40,25\"\n",
      "x,y\n1.5,\"2,000\"\n-3,40.25\n",
      "\xEF\xBB\xBFx,y\n1.5,2000\n-3,40.25\n",
      utf16(u"\uFEFFx\ty\r\n1.5\t2000\r\n−3\t40.25\r\n", false),
      utf16(u"\uFEFFx,y,z\n1.5,2000,😀\n-3,40.25,é\n", true),
      "sep=;\nx;y\n1,5;2000\n-3;40,25\n",
      "Results, second run, all\n\nx,y\n1.5,2000\n-3,40.25\n",
      "Results,\n,\nx,y\n1.5,2000\n-3,40.25\n",
      "Source,Lab\n\nx,y\n1.5,2000\n-3,40.25\n",
      "Size,Size\nx,y\n1.5,2000\n-3,40.25\n",
      "x,y\n(mm),kg\n1.5,2000\n-3,40.25\n",
      "x    y\n---- ----\n1.5  2000\n-3   40.25\n",
      "x,y\n1.5 kg,$2000\n-3kg,$40.25\n",
      "# one, \"two\n#three\nx,y\n1.5,2000\n#7,8\n-3,40.25\n# end\n",
      "# x y\n1.5 2000\n-3 40.25\n",
      "```csv\nx,y\n1.5,2000\n-3,40.25\n```\n",
      "\nx,y\n\n1.5,2000\n  \n,\n-3,40.25\n,\n,\n",
      "x,y,\n1.5,2000,\n-3,40.25,\n",
      "x,y\n1.5,2000,\n-3,40.25,,\n",
      "x,y\n1.5,2000\nx,y\n-3,40.25\n",
      ",x,y\n0,1.5,2000\n1,-3,40.25\n",
      "\"x\" \"y\"\n\"1\" 1.5 2000\n\"2\" -3 40.25\n",
      "x,y\nMazda,1.5,2000\nFiat,-3,40.25\n",
      "PatientId,day,x,y,label\n907,2024-01-05,1.5,2000,1\n33,2024-01-06,-3,40.25,0\n",
      "x,note,y\n1.5,\"a, \"\"b\"\"\nc;d\",2000\n-3,5\" nail,40.25\n",
      "name,x,y\n#1 fan,1.5,2000\n\"Big\" Joe,-3,40.25\n",
      "name,x,y\na,1.5,2000\nb,-3,40.25\nTotal,-1.5,2040.25\nMean,-1,1020\n",
      "x,y\n1.5,2000\n-3,40.25\n\nSource: the lab\n",
  };
  for (const std::string& text : spellings) {
    CAPTURE(text);
    CHECK(read(text) == "x y | 1.5 2000 | -3 40.25");
  }
}

TEST_CASE("headers are told from data", "[io]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1,2\n3,4\n", "column_1 column_2 | 1 2 | 3 4"},
      {"0,1\n1,0\n5,3\n", "column_1 column_2 | 0 1 | 1 0 | 5 3"},
      {"1.5,2\n", "column_1 column_2 | 1.5 2"},
      {"NA,NA\n3,4\n", "column_1 column_2 | nan nan | 3 4"},
      {"cat,1.5\ndog,2\n", "column_2 | 1.5 | 2"},
      {"My results\n1.5,2,3\n4,5,7\n", "column_1 column_2 column_3 | 1.5 2 3 | 4 5 7"},
      {"0,1\n0.5,2.5\n3.5,1.5\n", "0 1 | 0.5 2.5 | 3.5 1.5"},
      {"land,2020,2021\na,1.5,2\nb,3,1\n", "2020 2021 | 1.5 2 | 3 1"},
      {"grade,x\naverage,1\ngood,2\naverage,3\n", "x | 1 | 2 | 3"},
      {"1.5\n2.5\nNA\nNA\n", "column_1 | 1.5 | 2.5 | nan | nan"},
      {"x,x,\n1,2,3\n", "x x_2 column_3 | 1 2 3"},
      {"waiting time\n7\n\n\"\"\n9\n", "waiting time | 7 | nan | 9"},
      {"Report\n\"\"\nx\n7\n9\n", "x | 7 | 9"},
      {"x\n1,5\n2\n", "x | 1.5 | 2"},
      {"bill length   body mass\n39.1          3750\n40            3800\n",
       "bill length body mass | 39.1 3750 | 40 3800"},
      {"\"450\",\"550\",cluster\n0.5,2.5,0\n", "450 550 | 0.5 2.5"},
      {"a,city,b,c\n1,city,2,3\n4,town,5,6\n", "a b c | 1 2 3 | 4 5 6"},
      {"\"007\",1.5\n12,2.5\n", "column_1 column_2 | 7 1.5 | 12 2.5"},
      {"\"22 Elm\",1.5\nOak,2.5\nAsh,3\n", "column_2 | 1.5 | 2.5 | 3"},
      {"# y,x\n,\n9,5\n", "y x | 9 5"},
      {"#x,y\n1,2\n", "x y | 1 2"},
      {"#,x,y\n1,5,2\n2,3,4\n", "x y | 5 2 | 3 4"},
  };
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK(read(text) == expected);
  }
}

TEST_CASE("whole numbers that stand out from their columns are names, or in doubt", "[io]") {
  std::string fractions, counts;
  for (int i = 0; i < 9; ++i) {
    fractions += "0.5," + std::string(i == 0 ? "" : "1.5") + ",2.25\n";
    counts += std::to_string(100 + i * i) + ",150,199\n";
  }
  CHECK(table("2000,2005,2019\n" + fractions).names() == Strings{"2000", "2005", "2019"});
  CHECK(table("0,1,2\n" + fractions).rows() == 9);
  CHECK(table("0,1,2\n" + counts).rows() == 9);
  CHECK(table("120,150,199\n" + counts).rows() == 10);
  CHECK_REJECTS(table("450,550,680\n" + fractions), "line 1", "--header");
}

TEST_CASE("empty rows among the data are kept on request", "[io]") {
  CHECK(read("x,y\n1,2\n,\n\n3,\n,\n,\n", {.keep_empty_rows = true}) ==
        "x y | 1 2 | nan nan | 3 nan | nan nan | nan nan");
  CHECK(read(",\n1,2\n3,4\n", {.keep_empty_rows = true}) ==
        "column_1 column_2 | nan nan | 1 2 | 3 4");
  CHECK(read("x,y\n-,-\n1,2\n") == "x y | nan nan | 1 2");
  CHECK(read("x,y\n--,---\n1,2\n") == "x y | nan nan | 1 2");
  CHECK(read("x\n1\n\n3\n\n", {.keep_empty_rows = true}) == "x | 1 | nan | 3");
}

TEST_CASE("missing cells become NaN and are counted", "[io]") {
  const Table gaps = table("x,y\n1,\nNA,2\n3,nan\n?,4\n#N/A,null\n-,#DIV/0!\n");
  CHECK(spelled(gaps) == "x y | 1 nan | nan 2 | 3 nan | nan 4 | nan nan | nan nan");
  CHECK(gaps.missing_cells() == 8);
  CHECK(read("x,y\nn.d.,-999.0\n1,2\n", {.missing = {"N.D.", "-999"}}) == "x y | nan nan | 1 2");
}

TEST_CASE("the report says what was used and what was left out", "[io]") {
  std::string text = "nr,sample_id,when,kind,year,empty,class,x\n";
  for (int i = 1; i <= 12; ++i) text += std::to_string(i) + ",7,1/2/2024,a,2007,,1,0.5\n";
  const Table whole = table(text);
  Strings reasons;
  for (const ColumnReport& column : whole.report().columns) reasons.push_back(column.reason);
  CHECK(reasons ==
        Strings{"row numbers", "ids", "dates", "text", "years", "no values", "class labels", ""});
  CHECK(whole.select({" YEAR", "x", "1"}).names() == Strings{"year", "x", "nr"});
  CHECK(whole.select({"year"}).to_tensor().at({11, 0}) == 2007);
  CHECK_REJECTS(whole.select({"kind"}), "line 2", "'kind'", "'a' is not a number");
  CHECK_REJECTS(whole.select({"yaer"}), "t.csv", "did you mean 'year'");
  CHECK_REJECTS(whole.select({"x", "X"}), "twice");
}

TEST_CASE("options override every guess", "[io]") {
  CHECK(read("1,2\n3,4\n", {.header = true}) == "1 2 | 3 4");
  CHECK(read("0,1\n0.5,2.5\n", {.header = false}) == "column_1 column_2 | 0 1 | 0.5 2.5");
  CHECK(read("1,2\n3,4\n", {.decimal = ','}) == "column_1 | 1.2 | 3.4");
  CHECK(read("x\n1,2\n3,4\n", {.separator = '\n'}) == "x | 1.2 | 3.4");
  CHECK(read("#,a\n1,5.5\n2,4.5\n", {.header = true}) == "a | 5.5 | 4.5");
  CHECK(read("x:y\n1:2\n", {.separator = ':'}) == "x y | 1 2");
  CHECK(read("x;y\n1,234;2\n", {.decimal = ','}) == "x y | 1.234 2");
  CHECK(read("x;y\n1,234;2\n", {.decimal = '.'}) == "x y | 1234 2");
  CHECK(read("a,b\n7,8\nx,y\n1,2\n", {.skip_lines = 2}) == "x y | 1 2");
  CHECK(read("é\n1\n", {.encoding = "Latin1"}) == "Ã© | 1");
  CHECK(read("n,x\nAll,9\na,4\nb,5\n", {.ignore_rows = {"all"}}) == "x | 4 | 5");
  CHECK(spelled(table("id,x,y\n1,2,oops\n2,3,4\n", {.columns = {"x", "id"}})) ==
        "x id | 2 1 | 3 2");
  CHECK(spelled(table("x,y\n2,oops\n3,4\n", {.ignore = {"Y"}})) == "x | 2 | 3");
}

TEST_CASE("a broken or ambiguous table is refused with its place and cause", "[io]") {
  CHECK_REJECTS(read(""), "t.csv is empty");
  CHECK_REJECTS(read("x,y\n"), "no rows");
  CHECK_REJECTS(read("a,b\nu,v\nw,z\n"), "no column of measurements", "a (text)");
  CHECK_REJECTS(read("x,y\r\n1,2\r\n3,4o\r\n5,6\r\n"), "t.csv, line 3, column 'y'", "'4o'");
  CHECK_REJECTS(read("name,x\nann,oops\nbob,2\ncy,3\n"), "line 2", "'oops'");
  CHECK_REJECTS(read("x\n5%\n7\n9%\n"), "'%'", "units differ");
  CHECK_REJECTS(read("x\n$5\n€7\n"), "'$'", "units differ");
  CHECK_REJECTS(read("x,y\n1,2\n3,-inf\n"), "line 3", "infinite");
  CHECK_REJECTS(read("x,y\n1,2\n3,1e999\n"), "line 3", "infinite");
  CHECK_REJECTS(read("x,y\n1,2\n3,4,5\n6,7\n"), "line 3", "3 cells", "2 columns");
  CHECK_REJECTS(read("x,y\n1,2,\n2,4,note\n"), "line 3", "3 cells");
  CHECK_REJECTS(read("x,y\n1,5,2\n3,5,4\n"), "line 2", "3 cells");
  CHECK_REJECTS(read("x,y,z\n1,2,3\n4,5,6\n7,8"), "line 4", "cut short");
  CHECK_REJECTS(read("1,2\n3,4,5\n6,7,8\n"), "line 1", "2 cells");
  CHECK_REJECTS(read("x,y\n1,2\n3,\"4\n5,6\n"), "line 3", "quote");
  CHECK_REJECTS(read("x;y\n1.5;2\n2.5;2\n3,5;4\n"), "line 4", "'3,5'");
  CHECK_REJECTS(read("x;y\n1,234;2\n"), "line 2", "'1,234'", "--decimal");
  CHECK_REJECTS(read("x;y\n1.234;2\n"), "line 2", "'1.234'", "--decimal");
  CHECK_REJECTS(read("x\n1,5\n2,5\n"), "one number or two");
  CHECK_REJECTS(read("abc,2\n3,4\n5,6\n"), "line 1", "--header");
  CHECK_REJECTS(read("cat,oops\ncat,4\ndog,6\n"), "line 1", "--header");
  CHECK_REJECTS(read("\xEF\xBB\xBFx\n\xFF\n"), "UTF-8");
  CHECK_REJECTS(read("PAR1\x15\x04"), "Parquet");
  CHECK_REJECTS(read("[{\"x\": 1}]"), "JSON");
  CHECK_REJECTS(read("\x01\x02\x03\x04\x05\x06"), "binary");
  CHECK_REJECTS(read(std::string(100'001, ',')), "limit of 100000 columns");
}

TEST_CASE("text is UTF-8 unless a mark or an option names another encoding", "[io]") {
  const std::vector<std::tuple<std::string, std::string, std::string>> names{
      {"latin-1",
       "gr\xF6\xDF"
       "e \x80",
       "größe €"},
      {"windows-1251", "\xE2\xE5\xF1", "вес"},
      {"KOI8-R", "\xD7\xC5\xD3", "вес"},
      {"shift_jis", "\x83\x7C\x83\x93\x83\x68", "ポンド"},  // One of its bytes is a '|'.
  };
  for (const auto& [encoding, bytes, name] : names) {
    CAPTURE(encoding);
    const std::string text = bytes + ",y\n1,2\n";
    CHECK(read(text, {.encoding = encoding}) == name + " y | 1 2");
    CHECK_REJECTS(read(text), "line 1", "--encoding");
  }
  CHECK(read("x,y\n1,2\n3,4", {.encoding = "windows-1258"}) == "x y | 1 2 | 3 4");
  CHECK(read(std::string("\xFF\xFE\0\0x\0\0\0\n\0\0\0"
                         "7\0\0\0",
                         16)) == "x | 7");
  CHECK(read("\xEF\xBB\xBFé\n1\n", {.encoding = "latin-1"}) == "é | 1");
  const std::string unmarked = utf16(u"x,y\n1,2\n", false);
  CHECK(read(unmarked, {.encoding = "utf-16le"}) == "x y | 1 2");
  CHECK_REJECTS(read(unmarked), "--encoding");
  CHECK_REJECTS(read("größe,note\r\n1,a\r\n2,caf\xE9\r\n"), "t.csv, line 3", "0xE9", "--encoding");
  CHECK_REJECTS(read("x\n1\n\x83", {.encoding = "shift_jis"}), "line 3", "shift_jis");
  CHECK_REJECTS(read("x\n1\n", {.encoding = "klingon"}), "'klingon'", "iconv -l");

  // The text is checked in pieces, which must not be cut within a character.
  std::string text = "x,note\n";
  for (int i = 0; i < 9000; ++i) text += "1.5,€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€\n";
  CHECK(table(text).rows() == 9000);
  CHECK_REJECTS(table(text + "1.5,\xE2\x82\n"), "line 9002");
}

TEST_CASE("a decimal comma far down a file decides how all of it is read", "[io]") {
  std::string text = "x;y\n";
  for (int i = 0; i < 10'100; ++i) text += "1.200;7\n";
  CHECK(table(text + "5;0,5\n").to_tensor().at({0, 0}) == 1200);
}

TEST_CASE("blocks that are cut within quotes are joined correctly", "[io]") {
  // Nearly every line break is within a cell, and the lines there look like rows.
  std::string note, text = "x,note\n";
  for (int i = 0; i < 500; ++i) note += "\n0.5,decoy";
  std::vector<double> expected;
  while (text.size() < 2'300'000) {
    expected.push_back(static_cast<double>(expected.size()) + 0.25);
    text += exact_text(expected.back()) + ",\"a" + note + "\"\n";
  }
  CHECK(table(text).to_tensor().to_vector() == expected);
  CHECK_REJECTS(table(text + "oops,b\n"),
                ("line " + std::to_string(2 + 501 * expected.size())).c_str());
}

TEST_CASE("the public tables load as they are", "[io]") {
  NEEDS_PUBLIC_DATA();
  // The sums of absolute values are those of the same columns in pandas and NumPy.
  const std::vector<std::tuple<std::string, int, int, int, double>> tables{
      {"DLBCL.csv", 5524, 3, 0, 5227232},
      {"faithful.csv", 272, 2, 0, 20232.677},
      {"faithful_decimal_comma.csv", 272, 2, 0, 20232.677},
      {"galaxies.csv", 82, 1, 0, 1707910},
      {"iris.csv", 150, 4, 0, 2078.7},
      {"penguins.csv", 344, 4, 8, 1526600},
      {"wine.data", 178, 14, 0, 160320.295999},
      {"winequality-red.csv", 1599, 12, 0, 152084.78194},
      {"cardio.npz", 1831, 21, 0, 27618.27430055},
      {"thyroid.npz", 3772, 6, 0, 5814.554025547},
  };
  for (const auto& [name, rows, columns, missing, sum] : tables) {
    CAPTURE(name);
    const Table loaded = read_table(public_data("tables/" + name));
    double total = 0;
    for (const double value : loaded.to_tensor().to_vector())
      total += std::isnan(value) ? 0 : std::abs(value);
    CHECK(std::tuple(loaded.rows(), loaded.columns(), loaded.missing_cells()) ==
          std::tuple(rows, columns, missing));
    CHECK(total == Approx(sum).epsilon(1e-11));
  }
}
