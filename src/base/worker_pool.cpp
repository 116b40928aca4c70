#include "base/worker_pool.h"

namespace offramp {

WorkerPool::WorkerPool(int threads) {
  for (int index = 0; index < threads; ++index)
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void WorkerPool::push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  filled_.notify_one();
}

void WorkerPool::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (filled_.wait(lock, stop, [&] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace offramp
