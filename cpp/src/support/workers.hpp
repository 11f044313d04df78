#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "loofit/common.hpp"

namespace loofit {

/// The threads and the progress callback of one public call.
///
/// Threads start when first needed and are joined by the destructor, so a fork between calls is
/// safe. Callers split work into tasks that do not depend on the thread count and reduce their
/// results in task order; that keeps results identical on any number of threads.
class Workers {
 public:
  explicit Workers(const Execution& execution);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Runs task(0) ... task(count - 1), with a checkpoint before each, and rethrows the first
  /// exception. `flops` is a rough total: too little to repay waking a thread runs on the caller,
  /// as does a call from inside a task.
  void parallel_for(Index count, double flops, const std::function<void(Index)>& task);

  /// Throws if the call was interrupted or another task failed. Any loop that may run for a
  /// tenth of a second calls it, from any thread.
  void checkpoint();

  /// Sets what the progress callback is told next. `stage` must be a string literal.
  void begin_stage(const char* stage, Index total = 0);
  void advance(Index steps = 1);

  [[nodiscard]] int thread_count() const { return thread_count_; }

 private:
  using Clock = std::chrono::steady_clock;

  void start_threads(Index wanted);
  void serve();
  void run_tasks();
  void wait_for_helpers();
  void record_failure();

  std::function<bool(const Progress&)> on_progress_;
  int thread_count_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point next_report_;
  std::atomic<const char*> stage_{""};
  std::atomic<Index> done_{0};
  std::atomic<Index> total_{0};

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  const std::function<void(Index)>* task_ = nullptr;  // Null when the job takes no more helpers.
  Index task_count_ = 0;
  bool in_job_ = false;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::atomic<Index> next_task_{0};
  std::atomic<Index> job_number_{0};
  std::atomic<int> busy_helpers_{0};
  std::atomic<bool> failed_{false};
};

/// The number of blocks of `size` that cover `count` items.
constexpr Index block_count(Index count, Index size) { return (count + size - 1) / size; }

/// The rough cost of visiting rows x columns entries, for Workers::parallel_for.
inline double flops(Index rows, Index columns, Index per_entry = 2) {
  return static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(per_entry);
}

/// Calls task(begin, end) on consecutive blocks of `size` items, in parallel.
template <class Task>
void for_blocks(Workers& workers, Index count, Index size, double flops_per_item,
                const Task& task) {
  workers.parallel_for(block_count(count, size), flops_per_item * static_cast<double>(count),
                       [&](Index b) { task(b * size, std::min(count, (b + 1) * size)); });
}

}  // namespace loofit
