// The reference pages must keep up with the program, its files and the headers.
#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>
#include <sstream>

#include "polyad/json.hpp"
#include "polyad/text.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Words = std::vector<std::string>;
using Names = std::set<std::string>;

const Words none;  // A failed comparison with this lists the names.

Names matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern, std::regex::multiline);
  Names found;
  for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match)
    found.insert((*match)[1]);
  return found;
}

std::string page(const std::string& name) { return file_bytes(source_path("docs/" + name)); }

// From the heading that a link such as "#vae-train" leads to, up to the next one.
std::string section(const std::string& text, std::string title) {
  std::ranges::replace(title, '-', ' ');
  for (std::size_t start = text.find("\n#"), end = 0; start < text.size(); start = end) {
    end = text.find("\n#", start + 1);
    const std::size_t words = text.find(' ', start);
    std::string heading = fold_name(text.substr(words, text.find('\n', words) - words));
    std::erase(heading, ',');
    if (heading == title) return text.substr(start, end - start);
  }
  FAIL("there is no section called " << title);
  return "";
}

// The same with the sections that it links to, on this page or on that of the formats.
std::string section_and_links(const std::string& text, const std::string& title) {
  const std::string own = section(text, title);
  std::string all = own;
  for (const std::string& link : matches(own, R"(\]\(#([a-z-]+)\))")) all += section(text, link);
  for (const std::string& link : matches(own, R"(\]\(formats.md#([a-z-]+)\))"))
    all += section(page("formats.md"), link);
  return all;
}

// Some objects are keyed by the user's own names.
void add_keys(const Json& value, Names& keys) {
  const Names open{"accuracy", "judge_accuracy", "data", "parts", "metadata", "learned"};
  if (value.type() < Json::Type::array) return;
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    const std::string key = value.type() == Json::Type::object ? value.keys()[i] : "";
    if (!key.empty()) keys.insert(key);
    if (!open.contains(key)) add_keys(value.items()[i], keys);
  }
}

Words unmentioned(const Names& names, const std::string& text) {
  const Names mentioned = matches(text, R"(`([A-Za-z_0-9.]+)[`<(:])");
  Words missing;
  std::ranges::set_difference(names, mentioned, std::back_inserter(missing));
  return missing;
}

Words undocumented_keys(const Json& value, const std::string& text) {
  Names keys;
  add_keys(value, keys);
  return unmentioned(keys, text);
}

TEST_CASE("docs/command-line.md lists exactly the flags of each command", "[cli]") {
  const std::string manual = page("command-line.md");
  const Names commands = matches(run_polyad({"--help"}).out, R"(^  ([a-z]+( [a-z]+)?)  )");
  CHECK(commands == matches(manual, "^### ([a-z ]+)$"));
  CHECK(commands.size() > 15);
  for (const std::string& command : commands) {
    std::string text = section(manual, command) + section(manual, "common flags"), first_cells;
    for (const std::string& group : matches(text, R"(\(#([a-z]+-flags)\))"))
      text += section(manual, group);
    for (const std::string& cell : matches(text, R"(^\| (`-.*?`) \|)")) first_cells += cell;

    const RunResult help = run_polyad(split_list(command + " --help", ' '));
    std::string terms;
    for (const std::string& term : matches(help.out, "^  (-[-a-z]+(, -[-a-z]+)?)"))
      terms += term + ' ';
    INFO(command);
    CHECK(help.status == 0);
    CHECK(matches(terms, "(-[-a-z]+)") == matches(first_cells, "`(-[-a-z]+)"));
  }
}

TEST_CASE("the manual names every JSON key, metadata key and tensor", "[cli]") {
  const TemporaryFolder folder;
  folder.write("t.csv", "id,a,b\nx,0,1\ny,0.3,1.2\nz,0.1,0.7\nu,5,8\nv,5.2,8.1\nw,4.9,7.7\n");
  const auto run = [&](const std::string& line) {
    const RunResult result =
        run_polyad(split_list(line + " --json", ' '), {.folder = folder.path()});
    INFO(line << ": " << result.err);
    REQUIRE(result.status == 0);
    return Json::parse(result.out);
  };
  const std::string manual = page("command-line.md"), formats = page("formats.md");
  const std::string set = " set/images.npy --labels set/labels.csv";
  const std::string tiny = " --size 4 --width 2 --batch 2 --steps 1";
  const std::pair<const char*, std::string> calls[] = {
      {"data shapes", " --count 90 --size 8 --out set"},
      {"data check", set},
      {"data check", " t.csv"},
      {"data tint", set + " --attributes shape --out tinted"},
      {"data morph", set + " --channels 1 --out morphed"},
      {"vae train", set + " --hold-out shape=ring,colour=orange --epochs 1 --width 2 --latent 4" +
                        " --batch-norm --no-previews --out vae"},
      {"vae sample", " vae --out out.npy"},
      {"vae fill", " vae --count 1 --out filled/"},
      {"vae transfer", " vae" + set + " --set colour=green --out out.npy"},
      {"vae interpolate", " vae --from colour=green --to colour=orange --out out.npy"},
      {"vae eval", " vae" + set + " --count 4 --judge-epochs 1 --judges judges"},
      {"vae embed", " vae" + set + " --out out.npy"},
      {"gmm fit", " t.csv -k 2 --method em --out gmm"},
      {"gmm predict", " gmm t.csv"},
      {"gmm impute", " gmm t.csv"},
      {"gmm sample", " gmm"},
      {"gmm plot", " gmm --show mixture --out out.png"},
      {"gmm export", " gmm --out mixture.c"},
      {"inspect", " gmm"},
      {"bench step", tiny},
      {"bench sample", tiny},
      {"reproduce", ""}};
  for (const auto& [command, rest] : calls) {
    INFO(command);
    CHECK(undocumented_keys(run(command + rest), section_and_links(manual, command)) == none);
  }
  CHECK(undocumented_keys(run("reproduce --profile trace.json").at("profile"),
                          section(manual, "profiling")) == none);

  for (const auto& [model, title] :
       {std::pair{"gmm", "a mixture"}, {"vae", "a vae"}, {"judges", "judges"}}) {
    INFO(model);
    const std::string text = section(formats, "models") + section(formats, title);
    const Json report = run(std::string("inspect ") + model);
    CHECK(undocumented_keys(report.at("metadata"), text) == none);
    CHECK(undocumented_keys(report.at("learned"), section_and_links(manual, "inspect") + text) ==
          none);
    std::string names;
    for (const Json& tensor : report.at("tensors").items())
      names += tensor.at("name").as_string() + ' ';
    for (const std::string& part : matches(names, "([a-z]+(_[a-z]+)*)")) {
      CAPTURE(part);
      CHECK(std::regex_search(text, std::regex("[`.]" + part + "[`._]")));
    }
  }
}

TEST_CASE("docs/api.md names every public type, function and method", "[cli]") {
  const std::string reference = page("api.md");
  std::size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("include/polyad"))) {
    if (file.path().extension() != ".hpp") continue;
    std::string header;
    bool is_detail = false, is_private = false;
    std::istringstream lines(file_bytes(file.path()));
    for (std::string line, above; std::getline(lines, line); above = line) {
      // A bare brace ends a short namespace, unless it follows the indented body of a function.
      const bool ends_detail =
          line == "}  // namespace detail" || (line == "}" && !above.starts_with(' '));
      if (line.starts_with("namespace detail") || ends_detail) is_detail = !ends_detail;
      if (line == " private:" || line == "};") is_private = line[0] == ' ';
      if (!is_detail && !is_private) header += line.substr(0, line.find("//")) + '\n';
    }
    Names names = matches(header, R"(^(?:class|struct|enum class|using|concept) (\w+))");
    names.merge(
        matches(header, R"(^(?:  )?(?!return)[A-Za-z][^=(\n]* (?!operator)([a-z_0-9]+)\()"));
    for (const char* obvious : {"begin", "end", "push_back", "void", "what"}) names.erase(obvious);
    count += names.size();
    INFO(file.path().filename());
    CHECK(unmentioned(names, reference) == none);
  }
  CHECK(count > 250);
}

TEST_CASE("the tour quotes its examples as they are", "[cli]") {
  const std::string tour = page("tour.md");
  std::string sources;
  for (const auto& file : std::filesystem::directory_iterator(source_path("docs/examples"))) {
    CHECK_THAT(tour, ContainsSubstring("examples/" + file.path().filename().string()));
    sources += file_bytes(file.path());
  }
  bool is_code = false;
  Words strays;
  for (const std::string& line : split_list(tour, '\n')) {
    if (line.starts_with("```")) {
      is_code = line.size() > 3;
    } else if (is_code && sources.find(line) == std::string::npos) {
      strays.push_back(line);
    }
  }
  CHECK(strays == none);
}

}  // namespace
}  // namespace polyad::testing
