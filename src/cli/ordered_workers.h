#pragma once

#include <fmt/format.h>

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "cli/output.h"

namespace portent {

// Runs `work` on each piece that `read` gives (as an optional), on `jobs` threads, and passes the
// results to `write` in the order of reading. `read` and `write` never run at once, and only a few
// pieces for each thread are held. The first exception stops the run and is thrown again.
template <typename Read, typename Work, typename Write>
void run_in_order(size_t jobs, Read read, Work work, Write write) {
  constexpr size_t kPiecesPerJob = 8;
  std::mutex mutex;
  std::condition_variable has_room;
  std::map<size_t, decltype(work(*read()))> finished;
  size_t pieces_read = 0;
  size_t pieces_written = 0;
  std::exception_ptr failure;

  const auto do_one_piece = [&] {
    std::unique_lock lock(mutex);
    has_room.wait(lock,
                  [&] { return failure || pieces_read - pieces_written < kPiecesPerJob * jobs; });
    if (failure) return false;
    const auto piece = read();
    if (!piece) return false;
    const size_t number = pieces_read++;
    lock.unlock();
    auto result = work(*piece);
    lock.lock();
    finished.emplace(number, std::move(result));
    while (auto next = finished.extract(pieces_written)) {
      write(next.mapped());
      ++pieces_written;
    }
    has_room.notify_all();
    return true;
  };
  const auto worker = [&] {
    try {
      while (do_one_piece()) {
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
      has_room.notify_all();
    }
  };

  std::vector<std::jthread> threads;
  try {
    while (threads.size() + 1 < jobs) threads.emplace_back(worker);
  } catch (const std::system_error& error) {
    print_warning(
        fmt::format("using {} of {} threads: {}", threads.size() + 1, jobs, error.what()));
  }
  worker();
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace portent
