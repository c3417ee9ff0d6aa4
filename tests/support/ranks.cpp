#include "support/ranks.hpp"

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "polyad/error.hpp"
#include "polyad/runtime.hpp"
#include "ranks/link.hpp"

namespace polyad::testing {
namespace {

struct Meeting {
  explicit Meeting(int size) : barrier(size) {}
  std::barrier<> barrier;
  std::vector<std::shared_ptr<detail::Link>> links;
  std::vector<char> has_left;
};

// Under MPI, either fault would be a hang or a truncated message.
void insist(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "ranks: %s\n", fault);
  std::abort();
}

class ThreadLink final : public detail::Link {
 public:
  ThreadLink(int own_rank, int size, Meeting& meeting) : Link(own_rank, size), meeting_(meeting) {}

  void deliver(bool /*may_be_late*/) override {
    meeting_.barrier.arrive_and_wait();
    for (std::size_t other = 0; other < parcels.size(); ++other) {
      insist(meeting_.has_left[other] == 0, "one rank waits for another that has left");
      const std::string_view sent = meeting_.links[other]->parcels[rank].out;
      insist(sent.size() == parcels[other].in.size(), "a parcel has an unexpected size");
      std::ranges::copy(sent, parcels[other].in.begin());
    }
    meeting_.barrier.arrive_and_wait();
  }

 private:
  Meeting& meeting_;
};

std::string failure_of(const std::function<void(const Ranks&)>& body, const Ranks& ranks) try {
  body(ranks);
  return "";
} catch (const InputError& error) {
  return std::string("InputError: ") + error.what();
} catch (const std::bad_alloc&) {
  return "bad_alloc";
} catch (const std::exception& error) {
  return std::string("Error: ") + error.what();
}

}  // namespace

std::vector<std::string> failures_on_ranks(int size,
                                           const std::function<void(const Ranks&)>& body) {
  Meeting meeting(size);
  meeting.has_left.resize(size);
  for (int rank = 0; rank < size; ++rank) {
    meeting.links.push_back(std::make_shared<ThreadLink>(rank, size, meeting));
  }
  const int threads_before = thread_count();
  set_thread_count(1);
  std::vector<std::string> failures(size);
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      failures[rank] = failure_of(body, Ranks(meeting.links[rank]));
      meeting.has_left[rank] = 1;
      meeting.barrier.arrive_and_drop();
    });
  }
  for (std::thread& thread : threads) thread.join();
  set_thread_count(threads_before);
  return failures;
}

}  // namespace polyad::testing
