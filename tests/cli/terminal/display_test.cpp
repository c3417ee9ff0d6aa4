// Numbers, paragraphs, tables and progress, as people see them.
#include "cli/terminal/progress_display.hpp"
#include "cli/terminal/text.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using namespace cli;
using Words = std::vector<std::string>;

TEST_CASE("numbers, paragraphs and tables read well", "[cli]") {
  CHECK(fixed(-1130.2639, 2) == "-1130.26");
  CHECK(fixed(-0.001, 1) == "0.0");
  CHECK(fixed(1e300, 2) == "1e+300");
  CHECK(percent(0.8456) == "84.6%");
  CHECK(Words{grouped(999), grouped(-100000), grouped(1234567)} ==
        Words{"999", "-100,000", "1,234,567"});
  CHECK(Words{duration(0.25), duration(9.96), duration(59.7), duration(3725)} ==
        Words{"0.25 s", "10 s", "1 min 00 s", "1 h 02 min"});
  CHECK(wrap("one two three\n\nunbreakable", 7) == Words{"one two", "three", "", "unbreakable"});

  AlignedTable table({"name", "weight", "note"});
  table.add_row({"größe", "-1.5", "a\nb"});
  table.add_row({"x", "100%"});
  CHECK(to_string(table) == "  name   weight  note\n  größe    -1.5  a b\n  x        100%");
}

TEST_CASE("progress in a log is occasional, and counts a resumed run's rate rightly", "[cli]") {
  ProgressDisplay log(0);
  CHECK(log.update({"reading", 0, 10}, 0).empty());
  CHECK(log.update({"reading", 10, 10}, 1).empty());
  CHECK(log.update({"training", 500, 1000}, 1).empty());
  CHECK(log.update({"training", 600, 1000, "loss 3"}, 6) ==
        "training: 600 of 1,000, 20.0/s, 20 s left, loss 3\n");
  CHECK(log.update({"training", 700, 1000}, 9).empty());
  CHECK(log.update({"training", 1000, 1000}, 11) == "training: 1,000 of 1,000, 50.0/s, in 10 s\n");
  CHECK(log.update({"training", 1000, 1000}, 30).empty());
}

TEST_CASE("progress on a terminal is a bar that fits and can be erased", "[cli]") {
  const auto halfway = [](ProgressDisplay& display) {
    display.update({"fitting", 0, 10}, 0);
    return display.update({"fitting", 5, 10}, 1);
  };
  ProgressDisplay wide(80), narrow(20);
  CHECK(halfway(wide) == "\r\033[Kfitting: [##########..........] 5 of 10, 5.0/s, 1.0 s left");
  CHECK(halfway(narrow) == "\r\033[Kfitting: 5 of 10, 5");
  CHECK(wide.clear() == "\r\033[K");
  CHECK(wide.clear().empty());
}

}  // namespace
}  // namespace polyad::testing
