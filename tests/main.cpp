// Runs the tests with Catch2 2 or 3, and ends with one line that counts them, skipped ones
// included.
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
#endif

#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/public_data.hpp"

namespace {

std::string skip_reason;

class Counter : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    name_ = test.name;
    skip_reason.clear();
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (stats.totals.assertions.failed > 0) {
      ++failed;
    } else if (skip_reason.empty()) {
      ++passed;
    } else {
      ++skipped;
      std::printf("skipped: %s (%s)\n", name_.c_str(), skip_reason.c_str());
    }
  }

  static inline int passed = 0, failed = 0, skipped = 0;

 private:
  std::string name_;
};

}  // namespace

CATCH_REGISTER_LISTENER(Counter)

void polyad::testing::mark_skipped(std::string_view reason) { skip_reason = reason; }

int main(int argc, char** argv) {
  const std::string self = argv[0];
  setenv("POLYAD_PROGRAM", (self.substr(0, self.rfind('/') + 1) + "polyad").c_str(), 0);

  const int status = Catch::Session().run(argc, argv);
  if (Counter::passed + Counter::failed + Counter::skipped > 0) {
    std::printf("%d passed, %d failed, %d skipped\n", Counter::passed, Counter::failed,
                Counter::skipped);
  }
  return status == 0 ? 0 : 1;
}
