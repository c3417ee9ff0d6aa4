// The manual leads readers into the code, so its links and excerpts must follow the code.
#include <cctype>
#include <filesystem>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

namespace fs = std::filesystem;

struct Page {
  std::string prose;
  std::vector<std::string> excerpts;  // The blocks that are fenced as C++.
  std::set<std::string> anchors;
};

std::string anchor_of(const std::string& heading) {
  std::string anchor;
  for (const unsigned char c : heading.substr(heading.find(' ') + 1)) {
    if (c == ' ') anchor += '-';
    if (std::isalnum(c) || c == '-' || c == '_') anchor += static_cast<char>(std::tolower(c));
  }
  return anchor;
}

Page read_page(const fs::path& path) {
  Page page;
  std::string fence;
  std::istringstream lines(file_bytes(path));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      fence = fence.empty() ? line : "";
      if (fence == "```cpp") page.excerpts.emplace_back();
    } else if (fence == "```cpp") {
      page.excerpts.back() += line;
    } else if (fence.empty()) {
      page.prose += line + '\n';
      if (line.starts_with('#')) page.anchors.insert(anchor_of(line));
    }
  }
  return page;
}

std::string without_blanks(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

TEST_CASE("every link in the manual leads to a file, and to a heading in it", "[docs]") {
  std::vector<fs::path> pages = {source_path("README.md")};
  for (const auto& file : fs::directory_iterator(source_path("docs"))) {
    if (file.path().extension() == ".md") pages.push_back(file.path());
  }
  const std::regex link(R"(\]\(([^ :#)]*)#?([^ :)]*)\))");
  int count = 0;
  for (const fs::path& path : pages) {
    const std::string text = read_page(path).prose;
    for (std::sregex_iterator at(text.begin(), text.end(), link), end; at != end; ++at, ++count) {
      const std::string file = (*at)[1], anchor = (*at)[2];
      const fs::path target = file.empty() ? path : path.parent_path() / file;
      INFO(path.filename() << " links to " << file << '#' << anchor);
      CHECK(fs::exists(target));
      if (!anchor.empty()) CHECK(read_page(target).anchors.contains(anchor));
    }
  }
  CHECK(count > 100);
}

TEST_CASE("the chapter on the engine quotes the source as it is", "[docs]") {
  std::string source;
  for (const auto& file : fs::recursive_directory_iterator(source_path("src"))) {
    if (file.is_regular_file()) source += without_blanks(file_bytes(file.path()));
  }
  const Page chapter = read_page(source_path("docs/how-it-works.md"));
  CHECK(chapter.excerpts.size() > 2);
  for (const std::string& excerpt : chapter.excerpts) {
    INFO(excerpt);
    CHECK(source.find(without_blanks(excerpt)) != std::string::npos);
  }
}

}  // namespace
}  // namespace polyad::testing
