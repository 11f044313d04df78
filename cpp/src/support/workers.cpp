#include "support/workers.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <utility>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(50);
// Waking a sleeping thread costs as much as a small job, so an idle one polls briefly first.
constexpr auto kPollTime = std::chrono::microseconds(200);
constexpr double kFlopsToStartThread = 4e6;
constexpr double kFlopsToWakeThread = 3e5;

template <class Condition>
void poll_briefly(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPollTime;
  while (!holds() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

int available_threads() {
  long count = 0;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  // On Linux this reads a file, which takes longer than a small query.
  if (count == 0) count = static_cast<long>(std::thread::hardware_concurrency());
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long cap = std::strtol(text, nullptr, 10);
    if (cap > 0) count = std::min(count, cap);
  }
  return static_cast<int>(std::max(count, 1L));
}

Workers::Workers(const Execution& execution)
    : on_progress_(execution.on_progress),
      thread_count_(execution.n_threads == 0 ? available_threads() : execution.n_threads) {
  require(execution.n_threads >= 0, "n_threads must not be negative, got ", execution.n_threads);
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ++job_number_;
  }
  job_posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::begin_stage(const char* stage, Index total) {
  stage_ = stage;
  done_ = 0;
  total_ = total;
  checkpoint();
}

void Workers::advance(Index steps) {
  done_ += steps;
  checkpoint();
}

void Workers::checkpoint() {
  if (failed_.load(std::memory_order_relaxed)) throw Interrupted();
  if (!on_progress_ || std::this_thread::get_id() != owner_ || Clock::now() < next_report_) return;
  if (!on_progress_({stage_, done_, total_})) throw Interrupted();
  next_report_ = Clock::now() + kReportInterval;
}

void Workers::parallel_for(Index count, double flops, const std::function<void(Index)>& task) {
  const bool nested = std::this_thread::get_id() != owner_ || in_job_;
  if (nested || count < 2 || thread_count_ < 2 ||
      flops < (threads_.empty() ? kFlopsToStartThread : kFlopsToWakeThread)) {
    for (Index i = 0; i < count; ++i) {
      checkpoint();
      task(i);
    }
    return;
  }
  start_threads(std::min<Index>(count, thread_count_) - 1);
  {
    const std::lock_guard lock(mutex_);
    task_ = &task;
    task_count_ = count;
    next_task_ = 0;
    ++job_number_;
  }
  job_posted_.notify_all();
  in_job_ = true;
  run_tasks();
  wait_for_helpers();
  in_job_ = false;
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::start_threads(Index wanted) {
  try {
    while (static_cast<Index>(threads_.size()) < wanted) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // Out of threads or address space: the ones that did start give the same result.
    thread_count_ = static_cast<int>(threads_.size()) + 1;
  }
}

void Workers::serve() {
  // The first use of the exception machinery allocates, and aborts if memory has run out by then.
  [[maybe_unused]] const volatile int prepared = std::uncaught_exceptions();
  for (Index seen = 0;;) {
    const auto posted = [&] { return job_number_ != seen; };
    poll_briefly(posted);
    std::unique_lock lock(mutex_);
    job_posted_.wait(lock, posted);
    if (closing_) return;
    seen = job_number_;
    if (task_ == nullptr) continue;
    ++busy_helpers_;
    lock.unlock();
    run_tasks();
    lock.lock();
    --busy_helpers_;
    helper_left_.notify_one();
  }
}

void Workers::run_tasks() {
  try {
    for (Index i = next_task_++; i < task_count_; i = next_task_++) {
      checkpoint();
      (*task_)(i);
    }
  } catch (...) {
    record_failure();
  }
}

void Workers::wait_for_helpers() {
  const auto idle = [&] { return busy_helpers_ == 0; };
  poll_briefly(idle);
  std::unique_lock lock(mutex_);
  while (!helper_left_.wait_for(lock, kReportInterval, idle)) {
    lock.unlock();
    try {
      checkpoint();
    } catch (...) {
      record_failure();
    }
    lock.lock();
  }
  task_ = nullptr;
}

void Workers::record_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

}  // namespace loofit
