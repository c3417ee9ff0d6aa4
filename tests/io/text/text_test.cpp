#include <algorithm>
#include <bit>

#include "io/helpers.hpp"
#include "io/tables/plain_number.hpp"
#include "io/text/names.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/json.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

double random_double(Rng& rng) {
  const auto bits = static_cast<std::uint64_t>(rng.below(std::int64_t{0x7FF} << 52));
  return rng.below(2) == 0 ? -std::bit_cast<double>(bits) : rng.normal();
}

Json random_json(Rng& rng, int depth) {
  const auto text = [&] { return random_text(rng, {"a", "\"", "\\", "\n", "\x01", "é", "😀"}, 4); };
  const auto kind = rng.below(depth == 0 ? 5 : 9);
  if (kind < 5) {
    return std::vector<Json>{Json(), true, rng.below(INT64_MAX), random_double(rng), text()}[kind];
  }
  Json container = kind % 2 == 0 ? Json::array() : Json::object();
  for (auto count = rng.below(4); count > 0; --count) {
    if (kind % 2 == 0) container.push_back(random_json(rng, depth - 1));
    if (kind % 2 == 1) container[text()] = random_json(rng, depth - 1);
  }
  return container;
}

}  // namespace

TEST_CASE("JSON keeps its order and its types", "[io]") {
  Json value = Json::object({{"z", 1}, {"a", std::vector{2.0, 0.1}}, {"bad", NAN}});
  value["text"] = "a\"\t\xFF";
  CHECK(value.dump() == R"({"z":1,"a":[2.0,0.1],"bad":null,"text":"a\"\u0009�"})");
  CHECK(Json::parse(R"( "\ud83d\ude00\u00e9\/" )").as_string() == "😀é/");
  CHECK(Json::parse("9007199254740993").as_integer() == 9007199254740993);
  CHECK_REJECTS(value.at("y"), "'y'");
  CHECK_REJECTS(value.at("z").as_string(), "expected text");
}

TEST_CASE("random JSON reads back the same", "[io]") {
  Rng rng(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Json value = random_json(rng, 4);
    CAPTURE(value.dump());
    REQUIRE(Json::parse(value.dump(trial % 3)) == value);
  }
}

TEST_CASE("broken JSON is refused", "[io]") {
  for (const char* text :
       {"", "[1,]", "{\"a\":1,}", "{a:1}", "01", "1.", "-", "1e999", "[1] 2", "NaN", "\"a",
        "\"\\x\"", "\"\\ud83d\"", "\"\\u12\"", "\"\n\"", "\"\xC0\x80\""}) {
    CAPTURE(text);
    CHECK_REJECTS(Json::parse(text, "notes.json"), "notes.json", "at byte");
  }
  CHECK_REJECTS(Json::parse(R"({"a":1,"b":2,"a":3})"), "'a'", "twice");
  CHECK_REJECTS(Json::parse(std::string(100000, '[')), "nesting");
}

TEST_CASE("names match regardless of case, spaces and the form of accents", "[io]") {
  const Strings names{"Ankle boot", "colour", "Colour", "Größe", "Café", "Цвет"};
  CHECK(find_name(names, " ankle\u00A0 BOOT ") == 0);
  CHECK(find_name(names, "Colour") == 2);
  CHECK(find_name(names, " Colour") == 2);
  CHECK(find_name(names, "ＣＡＦÉ") == 4);
  CHECK_REJECTS(require_name(names, "COLOUR", "it", "name"), "any of colour, Colour");
  CHECK(normal_name("E\u0301  C\u0301e\u0301") == "É Ćé");
  CHECK(find_name(names, "GRÖßE") == 3);
  CHECK(find_name(names, "cafe\u0301") == 4);
  CHECK(find_name(names, "цВЕТ") == 5);
  CHECK(!find_name(names, "cafe"));
  CHECK(nearest_name(names, "cloour") == "colour");
  CHECK(nearest_name(names, "boot") == "Ankle boot");
  CHECK(nearest_name(names, "weight").empty());
  CHECK_REJECTS(require_name(names, "color", "the model", "attribute"),
                "the model has no attribute 'color'", "did you mean 'colour'");
  CHECK(in_quotes("a\x1B[2Jb") == "'a?[2Jb'");
}

TEST_CASE("numbers within names sort by value", "[io]") {
  Strings names{"b", "a10", "a02", "a2", "a", "a2b", "10", "9"};
  std::ranges::sort(names, natural_less);
  CHECK(names == Strings{"9", "10", "a", "a02", "a2", "a2b", "a10", "b"});
}

TEST_CASE("a label used as a file name stays in its folder", "[io]") {
  CHECK(safe_file_name("T-shirt/top") == "T-shirt_top");
  CHECK(safe_file_name("größe 1.5") == "größe_1.5");
  Rng rng(2);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string name =
        safe_file_name(random_text(rng, {".", "..", "/", "\\", "-", "a", {'\0'}}, trial));
    CAPTURE(name);
    REQUIRE((!name.empty() && name.size() < 110 && name[0] != '.' && name[0] != '-'));
    REQUIRE(name.find_first_of(std::string("/\\\0", 3)) == std::string::npos);
  }
}

TEST_CASE("numbers are read as people write them", "[io]") {
  const std::vector<std::tuple<const char*, char, double>> numbers{
      {".28", '.', 0.28},
      {"+5.", '.', 5},
      {"1,234,567.5", '.', 1234567.5},
      {"1.234,5", ',', 1234.5},
      {"1.234.567", ',', 1234567},
      {"1.234.567,25", ',', 1234567.25},
      {"1.234.567 €", ',', 1234567},
      {"1\u202F234,5", ',', 1234.5},
      {"1'234.5", '.', 1234.5},
      {"12,34,567", '.', 1234567},
      {"−2,5E-3", ',', -0.0025},
      {"1.5D+02", '.', 150},
      {"(7.5)", '.', -7.5},
      {"7.5-", '.', -7.5},
      {"-$1,200", '.', -1200},
      {"3,5 €", ',', 3.5},
      {"12.5%", '.', 0.125},
      {"１２", '.', 12},
      {"1e-999", '.', 0}};
  for (const auto& [text, decimal, value] : numbers) {
    CAPTURE(text);
    CHECK(parse_number(text, decimal) == value);
  }
  for (const char* text : {"", "-", "1,5", "0,123", "1,23,4", "1234,567", "1.2.3", "1e", "0x10",
                           "--1", "2024-01-05", "1 2", "nan", "-nan", "12a", "(-1)", "e5", "$"}) {
    CAPTURE(text);
    CHECK(!parse_number(text, '.'));
  }
}

TEST_CASE("the quick way to read a number agrees with strtod", "[io]") {
  Rng rng(6);
  const Strings digits{"0", "1", "2", "3", "5", "7", "9"};
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string text = random_text(rng, {"-"}, 1) + random_text(rng, digits, 10) + '.' +
                             random_text(rng, digits, 12) + '1' + random_text(rng, {"e-7"}, 1);
    double value = 0;
    CAPTURE(text);
    REQUIRE(read_plain_number(text + ",8", '.', value) == text.size());
    REQUIRE(value == std::strtod(text.c_str(), nullptr));
  }
}

TEST_CASE("written text cannot become a formula", "[io]") {
  const TemporaryFolder folder;
  CsvWriter csv(folder.path("out.csv"));
  csv.text("=1+1").text("@a").text("+1").text("-2+3").text(" =x").text("a,\"b\"").end_row();
  csv.text("-1").end_row();
  csv.number(NAN).end_row();
  csv.commit();
  CHECK(file_bytes(folder.path("out.csv")) == R"("'=1+1","'@a","'+1","'-2+3","' =x","a,""b""")"
                                              "\n-1\n\"\"\n");
}

TEST_CASE("random tables read back exactly as they were written", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path("table.csv");
  Rng rng(3);
  for (int trial = 0; trial < 40; ++trial) {
    CsvWriter csv(path);
    csv.text("note").text("x").text("y").end_row();
    Strings notes;
    std::vector<double> values;
    for (auto rows = 1 + rng.below(30); rows > 0; --rows) {
      notes.push_back("n" + random_text(rng, {",", ";", "\"", "\n", "\t", " ", "#", "é", "1"}, 6) +
                      "e");
      values.insert(values.end(), {random_double(rng), random_double(rng)});
      csv.text(notes.back()).number(values.end()[-2]).number(values.back()).end_row();
    }
    csv.commit();
    CAPTURE(file_bytes(path));
    REQUIRE(read_table(path).to_tensor().to_vector() == values);
    REQUIRE(read_text_table(path).cells[0] == notes);
  }
}

TEST_CASE("odd names and labels read back as they were written", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path("table.csv");
  const Strings odd{"-log10p", "+ve",  "=",   "@",   "-",  "'",    "'=x",   "''+", "#",    "# a",
                    "#ff0000", "// a", "```", "?",   "NA", "null", "450",   "0",   "a,b",  "5 kg",
                    "kg",      "(mm)", "a b", "a|b", "\"", "{",    "sep=;", "--",  "Total"};
  for (const std::string& text : odd) {
    CAPTURE(text);
    CsvWriter named(path);
    named.text(text).text("y").end_row();
    for (const double value : {0.25, -1e-7}) named.number(value).number(2).end_row();
    named.commit();
    CHECK(spelled(read_table(path)) == text + " y | 0.25 2 | -1e-07 2");

    const Strings labels{text, "other", "other", text};
    for (const bool has_files : {false, true}) {
      CsvWriter csv(path);
      if (has_files) csv.text("file");
      csv.text("label").end_row();
      for (std::size_t i = 0; i < labels.size(); ++i) {
        if (has_files) csv.text(std::to_string(i) + ".png");
        csv.text(labels[i]).end_row();
      }
      csv.commit();
      const TextTable read = read_text_table(path);
      CHECK(read.cells.back() == labels);
      CHECK(read.report.columns.back().missing == 0);
    }
  }
}
