// The only file that calls MPI.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "polyad/require.hpp"
#include "ranks/link.hpp"

namespace polyad {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_message = 1 << 30;  // MPI counts in an int.

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  char reason[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, reason, &length);
  throw Error(join_text(call, " failed: ", std::string_view(reason, length)));
}

bool is_running() {
  int has_started = 0, has_ended = 0;
  check(MPI_Initialized(&has_started), "MPI_Initialized");
  check(MPI_Finalized(&has_ended), "MPI_Finalized");
  return has_started != 0 && has_ended == 0;
}

void require_running() {
  require(is_running(), "Ranks: MPI is not running; call MPI_Init_thread first");
}

class MpiLink final : public detail::Link {
 public:
  // On a copy of the communicator, no message can be mistaken for one of the program's own.
  MpiLink(MPI_Comm original, int own_rank, int size) : Link(own_rank, size) {
    requests_.reserve(2 * parcels.size());
    check(MPI_Comm_dup(original, &communicator_), "MPI_Comm_dup");
    check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
  ~MpiLink() override {
    int has_ended = 0;
    if (MPI_Finalized(&has_ended) == MPI_SUCCESS && has_ended == 0 && !is_broken) {
      MPI_Comm_free(&communicator_);
    }
  }

  void deliver(bool may_be_late) override {
    requests_.clear();
    const int size = static_cast<int>(parcels.size());
    // Each rank starts with a different neighbour, so that they do not all queue at rank 0.
    for (int distance = 1; distance < size; ++distance) {
      receive_from((rank + size - distance) % size);
      send_to((rank + distance) % size);
    }
    wait(may_be_late);
  }

 private:
  static int piece(std::size_t left) { return static_cast<int>(std::min(left, largest_message)); }

  void receive_from(int other) {
    const std::span<char> in = parcels[other].in;
    for (std::size_t at = 0; at < in.size(); at += largest_message) {
      check(MPI_Irecv(&in[at], piece(in.size() - at), MPI_BYTE, other, 0, communicator_,
                      &requests_.emplace_back()),
            "MPI_Irecv");
    }
  }

  void send_to(int other) {
    const std::string_view out = parcels[other].out;
    for (std::size_t at = 0; at < out.size(); at += largest_message) {
      check(MPI_Isend(&out[at], piece(out.size() - at), MPI_BYTE, other, 0, communicator_,
                      &requests_.emplace_back()),
            "MPI_Isend");
    }
  }

  // MPI_Waitall would keep a core busy for as long as another rank works alone, so this polls and
  // sleeps. Each sleep is a small fraction of the time already waited, and so adds little delay.
  void wait(bool may_sleep) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    for (;;) {
      int is_done = 0;
      check(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &is_done,
                        MPI_STATUSES_IGNORE),
            "MPI_Testall");
      if (is_done != 0) return;
      const Clock::duration waited = Clock::now() - start;
      if (may_sleep && waited > 2ms) {
        std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 2ms));
      } else {
        std::this_thread::yield();
      }
    }
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;
};

Ranks ranks_of(MPI_Comm communicator) {
  require(communicator != MPI_COMM_NULL, "Ranks: the communicator is MPI_COMM_NULL");
  int rank = 0, size = 0, joins_two_groups = 0;
  check(MPI_Comm_test_inter(communicator, &joins_two_groups), "MPI_Comm_test_inter");
  require(joins_two_groups == 0, "Ranks: an intercommunicator is not one group");
  check(MPI_Comm_rank(communicator, &rank), "MPI_Comm_rank");
  check(MPI_Comm_size(communicator, &size), "MPI_Comm_size");
  return Ranks(std::make_shared<MpiLink>(communicator, rank, size));
}

}  // namespace

Ranks Ranks::mpi_world() {
  require_running();
  return ranks_of(MPI_COMM_WORLD);
}

Ranks Ranks::mpi_communicator(int handle) {
  require_running();
  return ranks_of(MPI_Comm_f2c(handle));
}

bool Ranks::has_mpi() { return true; }

void Ranks::start_mpi() {
  int has_started = 0, provided = 0;
  check(MPI_Initialized(&has_started), "MPI_Initialized");
  require(has_started == 0, "Ranks: a process can start MPI only once");
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  if (provided < MPI_THREAD_FUNNELED) throw Error("this MPI library does not allow threads");
}

void Ranks::stop_mpi() {
  if (is_running()) check(MPI_Finalize(), "MPI_Finalize");
}

}  // namespace polyad
