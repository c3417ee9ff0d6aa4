// No row, cell or column is dropped or reinterpreted on weak evidence.
#include <functional>

#include "io/helpers.hpp"
#include "loading/table.hpp"
#include "polyad/require.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Table table(const std::string& text, const TableOptions& options = {}) {
  return parse_table(Bytes::holding(text), options, "t.csv");
}

/// Sixty rows, or `count`, of one cell each and a measurement that is never whole.
std::string rows(const std::function<std::string(int)>& cell, int count = 60) {
  std::string text;
  for (int i = 0; i < count; ++i) text += join_text(cell(i), ',', 10 + i * 7 % 13, ".25\n");
  return text;
}

std::string scattered(int i) { return std::to_string(1000 + i * 7919 % 4001); }
std::string shop(int i) { return join_text("shop", i); }

}  // namespace

TEST_CASE("a line with the table's own cells is data, whatever it starts with", "[io]") {
  const auto order = [](int i) { return join_text('#', 1000 + i); };
  CHECK(table("order,x\n" + rows(order) + ",1.5\n").rows() == 61);
  CHECK(table("order,x\n" + rows(order, 500)).rows() == 500);
  CHECK(table(rows(order)).rows() == 60);
  for (const std::string odd : {"#5 Main St", "# 5", "#", "// x", "#ff0000"}) {
    CAPTURE(odd);
    const Table mixed =
        table("#made,2024\nname,x\n# a remark, with a comma\n" +
              rows([&](int i) { return i % 5 == 0 ? odd : shop(i); }) + "NA,1.5\n#end\n");
    CHECK(mixed.rows() == 61);
    CHECK(mixed.report().warnings.empty());
  }
  CHECK_REJECTS(table("name,x,y\na,1,2\n#1,2.5\nb,3,4\n"), "line 3", "2 cells");
  CHECK_REJECTS(table("x,y\n1.5,2\n#WERT!,3\n2.5,4\n"), "line 3", "'#WERT!'");
  CHECK(table("id,x\n16,1.5\n#17,2.5\n18,3.5\n").rows() == 3);
  CHECK(table("id,x\n1,1.5\n#A3,\n4,3.5\n").rows() == 3);
  CHECK_REJECTS(table("x,y\n1.5,2\n#####,#####\n2.5,4\n"), "line 3", "'#####'");
  CHECK_REJECTS(table("tag,city,x\n#a,Rome,1.5\n#b,Rome, Italy,5.5\n#c,Oslo,2.5\n"), "line 3",
                "4 cells");
  const Table commented = table("x,y\n1.5,2\n#7,8\n2.5,4\n");
  CHECK(commented.rows() == 2);
  CHECK(mentions(commented.report().warnings, "line 3: took '#7' for the start of a comment"));
}

TEST_CASE("measurements are used, whatever their names resemble", "[io]") {
  for (const std::string name :
       {"amount_paid", "highest_bid", "uric_acid", "fluid", "reynolds_number", "sales_to_date",
        "humid", "votes_no", "body_mass_index", "target", "no"}) {
    CAPTURE(name);
    CHECK(table(name + ",x\n" + rows(scattered)).names() == Strings{name, "x"});
  }
  CHECK(table("amount_paid,x\n" + rows(scattered)).report().warnings.empty());
  for (const int first : {0, 1, 2}) {
    const Table ages =
        table("age,x\n" + rows([&](int i) { return std::to_string(first + i); }, 17));
    CHECK(ages.columns() == 2);
    CHECK(mentions(ages.report().warnings, "'age' counts from"));
  }
}

TEST_CASE("bookkeeping columns are left out, or doubted", "[io]") {
  const auto restarting = [](int i) { return std::to_string(1 + i % 20); };
  for (const std::string name : {"index", "ID", "user_id", "PassengerId", "class"}) {
    CAPTURE(name);
    const Table left_out = table(name + ",x\n" + rows(restarting));
    CHECK(left_out.names() == Strings{"x"});
    CHECK(left_out.report().warnings.empty());
  }
  CHECK(table("order_date,x\n" + rows([](int i) { return std::to_string(20240101 + i % 28); }))
            .columns() == 1);
  const std::string counted = "n,x\n" + rows([](int i) { return std::to_string(i + 1); });
  CHECK(table(counted).names() == Strings{"x"});
  CHECK(mentions(table(counted).report().warnings, "--columns"));
  CHECK(table(counted, {.ignore = {"n"}}).report().warnings.empty());
  for (const std::string name : {"customerid", "patient_no", "id_cliente"}) {
    const Table doubted = table(name + ",x\n" + rows([](int i) { return "5000" + scattered(i); }));
    CHECK(mentions(doubted.report().warnings, "'" + name + "' is used, but may hold ids"));
  }
  const Table censored =
      table("lead,x\n" + rows([](int i) { return i % 3 == 0 ? "0.5" : "<LOD"; }));
  CHECK(mentions(censored.report().warnings, "'lead' is left out for cells such as '<LOD'"));
}

TEST_CASE("a unit is dropped only if all of a column's numbers have it", "[io]") {
  const auto with = [](const std::string& odd, const std::string& usual, int at = 7) {
    return table("v,x\n" + rows([&](int i) { return i == at ? odd : usual; }, 12'000));
  };
  CHECK(with("0", "3 kg").notation().columns[0].unit == "kg");
  CHECK(with("4", "$3").notation().columns[0].unit == "$");
  CHECK_REJECTS(with("7.4 million", "381657"), "line 9", "'7.4 million'");
  CHECK_REJECTS(with("381657", "7.4 million", 11'999), "'7.4 million'", "units differ");
  CHECK_REJECTS(with("7.4M", "381657"), "'7.4M'");
  CHECK_REJECTS(with("66 lb", "30 kg", 11'999), "'66 lb'", "units differ");
  CHECK(mentions(with("2 billion", "7.4 million").report().warnings, "'v' is left out"));
  CHECK(mentions(table("v,x\n3,4\n\"1,950\",5\n").report().warnings, "--decimal"));
}

TEST_CASE("a value that stands for a missing one gets a warning", "[io]") {
  for (const std::string code : {"-999", "9999", "-99.9", "-32768", "1e+30", "-1"}) {
    CAPTURE(code);
    const std::string text =
        "t,x\n" + rows([&](int i) { return i % 20 == 3 ? code : join_text(i % 17, ".5"); });
    CHECK(mentions(table(text).report().warnings, "line 5, column 't': " + code + " stands apart"));
    CHECK(mentions(table(text).report().warnings,
                   "in 3 cells; if it means a missing value, say so with --missing " + code));
    const Table declared = table(text, {.format = {.missing = {code}}});
    CHECK(declared.missing_cells() == 3);
    CHECK(declared.report().warnings.empty());
  }
  const std::string two_codes =
      rows([](int i) { return i % 10 == 0 ? join_text(-999 + i % 20 / 10) : join_text(i % 7); });
  CHECK(mentions(table("t,x\n" + two_codes).report().warnings, "--missing -999"));
  for (const int step : {1, 11}) {
    const auto up_to_99 = [&](int i) { return std::to_string(99 - i * 7 % 9 * step); };
    CHECK(table("score,x\n" + rows(up_to_99)).report().warnings.empty());
  }
  CHECK(table("sign,x\n" + rows([](int i) { return std::to_string(i % 3 - 1); }))
            .report()
            .warnings.empty());
}

TEST_CASE("a total is dropped only at the end, and if its numbers bear that out", "[io]") {
  std::string body;
  for (int i = 0; i < 20; ++i) body += join_text(shop(i), ',', 10 + i % 2, ".5,", 20 + i % 4, '\n');
  const std::string header = "name,x,y\n";
  for (const char* footer :
       {"Total,220,430\n", "Sum:,220,\nMean,11,21.5\n", "\nTotal,220,430\n\nSource: a lab\n"}) {
    CAPTURE(footer);
    CHECK(table(header + body + footer).rows() == 20);
    CHECK(table(header + body + footer).report().warnings.empty());
  }
  for (const auto& [text, name] : {std::pair{"Total,220,430\n" + body, "Total"},
                                   {"World,220,430\n" + body, "World"},
                                   {body + "Total,10.5,22\n", "Total"},
                                   {body + "Total,2200,4300\n", "Total"},
                                   {"Total (all),220,5\n" + body, "Total (all)"},
                                   {body + "Mean,7,19\n", "Mean"}}) {
    CAPTURE(text);
    CHECK(table(header + text).rows() == 21);
    CHECK(
        mentions(table(header + text).report().warnings, join_text("--ignore-rows '", name, "'")));
    CHECK(table(header + text, {.format = {.ignore_rows = {name}}}).rows() == 20);
  }
}

TEST_CASE("skipping a line that could be a row gets a warning", "[io]") {
  for (const char* text :
       {"ann,,\nbob,1.5,2\ncy,2.5,3\n", "n,x\na,1.5\nb,2.5\n,\nNew York,\n",
        "n,x,y\nann,lost,(see note)\nbob,1.5,2\ncy,2.5,3\n", "0,1\n0.5,2.5\n3.5,1.5\n"}) {
    CAPTURE(text);
    CHECK(table(text).rows() == 2);
    CHECK(table(text).report().warnings.size() == 1);
  }
}
