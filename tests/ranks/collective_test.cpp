#include "ranks/collective.hpp"

#include <cstdlib>

#include "polyad/random.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"
#include "support/ranks.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

TEST_CASE("a sum has the same bits on every rank, and sends what the manual says", "[ranks]") {
  const auto terms = [](int rank, std::size_t count) {
    Rng rng(rank);
    std::vector<double> values(count);
    for (double& value : values) value = rng.normal();
    return values;
  };
  for (const int size : {2, 3, 5}) {
    for (const std::size_t count : {0, 1, 4, 300}) {
      const auto results = on_ranks(size, [&](const Ranks& ranks) {
        std::vector<double> values = terms(ranks.rank(), count);
        sum_over(ranks, values);
        return std::pair(values, ranks.bytes_sent());
      });
      std::vector<double> expected(count);
      for (int rank = 0; rank < size; ++rank) {
        const std::vector<double> own = terms(rank, count);
        for (std::size_t i = 0; i < count; ++i) expected[i] += own[i];
        CHECK(results[rank].first == results[0].first);
        if (count == 300) CHECK(results[rank].second == (size - 1) * (2 * 2400 / size + 16));
      }
      for (std::size_t i = 0; i < count; ++i) {
        CHECK(results[0].first[i] == Approx(expected[i]).epsilon(0).margin(1e-14));
      }
    }
  }
}

TEST_CASE("a partition covers a list in order, and its stretches may be empty", "[ranks]") {
  const auto owners = on_ranks(4, [](const Ranks& ranks) {
    const Partition held = Partition::held(ranks, ranks.rank() % 2 * 2),
                    even = Partition::even(ranks, 6);
    return join_text(held.owner(0), held.owner(1), held.owner(2), held.owner(3), ' ', even.first(),
                     '-', even.last());
  });
  CHECK(owners == std::vector<std::string>{"1133 0-2", "1133 2-4", "1133 4-5", "1133 5-6"});
}

TEST_CASE("the public collectives give every rank the same answer", "[ranks]") {
  const auto answers = [](const Ranks& ranks) {
    std::string text;
    ranks.together([&] {
      text = join_text(ranks.sum(ranks.rank() + 1), ' ');
      text += ranks.any(ranks.rank() == 2) ? "yes " : "no ";
      text += ranks.any(false) ? "yes " : "no ";
      for (const std::string& bytes : ranks.gather(std::string(ranks.rank(), 'x')))
        text += bytes + ',';
    });
    return ranks.connected() ? text : "disconnected";
  };
  CHECK(answers(Ranks()) == "1 no no ,");
  CHECK(on_ranks(3, answers) == std::vector<std::string>(3, "6 yes no ,x,xx,"));
}

TEST_CASE("ranks on one machine divide its cores", "[ranks]") {
  CHECK(Ranks().fair_thread_count() == 0);
  const bool is_chosen = std::getenv("OMP_NUM_THREADS") != nullptr;
  for (const int count :
       on_ranks(2, [](const Ranks& ranks) { return ranks.fair_thread_count(); })) {
    CHECK((count == 0) == is_chosen);
    CHECK(count <= thread_count());
  }
}

TEST_CASE("a failure on one rank is thrown on all, and the group still works", "[ranks]") {
  const auto failure_of = [](const std::function<void(int)>& work) {
    const auto failures = failures_on_ranks(3, [&](const Ranks& ranks) {
      try {
        ranks.together([&] {
          ranks.together([&] {
            work(ranks.rank());
            ranks.sum(1);
          });
        });
      } catch (...) {
        if (ranks.sum(ranks.rank()) == 3) throw;
      }
    });
    CHECK(failures == std::vector(3, failures[0]));
    return failures[0];
  };
  const std::string one = failure_of([](int rank) { require(rank != 1, "a bad cell"); });
  CHECK(one.starts_with("InputError: rank 1 on "));
  CHECK(one.ends_with(": a bad cell"));
  CHECK(failure_of([](int) { throw Error("on all"); }) == "Error: on all");
  CHECK(failure_of([](int rank) { require(rank == 0, "cause ", rank); }).ends_with("cause 1"));
  CHECK(failure_of([](int rank) { rank == 2 ? throw std::bad_alloc() : 0; }) == "bad_alloc");
  CHECK_THAT(failure_of([](int rank) { rank == 0 ? throw 7 : 0; }), ContainsSubstring("callback"));
}

TEST_CASE("ranks that make different calls notice it", "[ranks]") {
  for (const bool same_call : {false, true}) {
    for (const std::string& failure : failures_on_ranks(3, [&](const Ranks& ranks) {
           together(ranks, [&] {
             std::vector<float> values(ranks.rank() == 2 ? 5 : 4);
             if (same_call || ranks.rank() < 2) sum_over(ranks, values);
           });
         })) {
      CHECK_THAT(failure, ContainsSubstring("out of step"));
    }
  }
}

}  // namespace
}  // namespace polyad::testing
