#include "media/read_ahead.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace offramp {
namespace {

class ReadAhead : public FrameSource {
 public:
  ReadAhead(const OpenSource& open, Warn warn)
      : warn_(std::move(warn)),
        source_(open([this](const std::string& message) { warnings_.push_back(message); })),
        expected_frames_(source_->expected_frames()),
        reader_([this](const std::stop_token& stop) { read(stop); }) {}

  std::optional<Frame> next() override {
    if (ended_) return std::nullopt;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !queue_.empty(); });
    Item item = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    changed_.notify_all();
    ended_ = !item.frame;
    for (const std::string& message : item.warnings) warn_(message);
    if (item.failure) std::rethrow_exception(item.failure);
    return std::move(item.frame);
  }

  int64_t expected_frames() const override { return expected_frames_; }

 private:
  static constexpr size_t kDepth = 3;

  struct Item {
    std::optional<Frame> frame;
    std::vector<std::string> warnings;
    std::exception_ptr failure;
  };

  void read(const std::stop_token& stop) {
    for (bool more = true; more;) {
      Item item;
      try {
        item.frame = source_->next();
      } catch (...) {
        item.failure = std::current_exception();
      }
      item.warnings = std::exchange(warnings_, {});
      more = item.frame.has_value();
      std::unique_lock lock(mutex_);
      queue_.push_back(std::move(item));
      changed_.notify_all();
      more =
          changed_.wait(lock, stop, [&] { return queue_.size() < kDepth; }) && more && !stop.stop_requested();
    }
  }

  Warn warn_;
  std::vector<std::string> warnings_;
  std::unique_ptr<FrameSource> source_;
  int64_t expected_frames_;
  bool ended_ = false;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Item> queue_;
  std::jthread reader_;  // Last, so that it stops before the rest goes.
};

}  // namespace

std::unique_ptr<FrameSource> read_ahead(const OpenSource& open, Warn warn) {
  return std::make_unique<ReadAhead>(open, std::move(warn));
}

}  // namespace offramp
