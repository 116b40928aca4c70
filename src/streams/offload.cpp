#include "streams/offload.h"

#include <cmath>
#include <condition_variable>
#include <deque>
#include <utility>

#include "base/stopwatch.h"
#include "base/threads.h"

namespace offramp {
namespace {

constexpr int64_t kMostRequests = 32;
constexpr int64_t kMostUnderWay = 1024;

/// The replies may outlive the run that asked for them.
struct Mailbox {
  std::mutex mutex;
  std::condition_variable filled;
  std::vector<std::pair<int64_t, RemotePrediction>> replies;
};

struct OffloadTask : ClassifyTask {
  int64_t index = 0;
  bool awaited = false;  ///< The server has been asked, and the last answer is still missing.
  Stopwatch since_asked{};
};

}  // namespace

/// The inputs that have started and have not been passed on.
class Offload::Window {
 public:
  explicit Window(const Offload& offload) : offload_(offload) {}

  bool has_room() const {
    // Should the server fail, the device must be able to make up for every request in half the deadline.
    const double affordable = offload_.tail_->deadline() / 2 / offload_.local_seconds_;
    return std::ssize(tasks_) < kMostUnderWay &&
           static_cast<double>(awaited()) < std::clamp<double>(affordable, 1, kMostRequests);
  }

  void start(int64_t first, int64_t count, const LoadPicture& load, const std::function<Plan()>& plan) {
    std::vector<ClassifyTask*> tasks;
    for (int64_t index = first; index < first + count; ++index)
      tasks.push_back(&tasks_.emplace_back(OffloadTask{{plan()}, index}));
    const ThreadScope threads(offload_.model_.threads(offload_.threads_));
    load_and_run_exits(
        offload_.model_, tasks, [&](int64_t offset) { return load(first + offset); },
        [&](ClassifyTask& task, const Handover& input) { ask(static_cast<OffloadTask&>(task), input); });
  }

  /// Takes in the replies, waiting for one if `patient`.
  void collect(bool patient) {
    std::unique_lock lock(mailbox_->mutex);
    if (patient) {
      mailbox_->filled.wait_for(lock, std::chrono::duration<double>(std::min(slack(), 0.1)),
                                [&] { return !mailbox_->replies.empty(); });
    }
    for (const auto& [index, reply] : std::exchange(mailbox_->replies, {})) {
      if (tasks_.empty() || index < tasks_.front().index) continue;
      OffloadTask& task = tasks_[index - tasks_.front().index];
      if (!task.awaited) continue;
      task.fallback = reply.failure;
      if (!reply.failure.empty()) continue;
      task.predictions.push_back(reply.prediction);
      task.picture = {};
      task.served = true;
      task.awaited = false;
    }
  }

  /// Finishes here the oldest inputs that the server has failed, or that can wait no longer. False if none.
  bool make_up() {
    const bool late = slack() <= 0;
    std::vector<ClassifyTask*> tasks;
    for (OffloadTask& task : tasks_) {
      if (!task.awaited || std::ssize(tasks) == offload_.threads_) continue;
      if (task.fallback.empty() && late && tasks.empty()) task.fallback = "deadline";
      if (task.fallback.empty()) continue;
      task.awaited = false;
      tasks.push_back(&task);
    }
    const ThreadScope threads(offload_.model_.threads(offload_.threads_));
    load_and_run_exits(offload_.model_, tasks, [&](int64_t index) { return tasks[index]->picture; });
    return !tasks.empty();
  }

  /// Returns how many it passed on.
  int64_t pass_on(const std::function<void(int64_t, const ClassifyTask&)>& finish) {
    int64_t count = 0;
    for (; !tasks_.empty() && !tasks_.front().awaited; tasks_.pop_front(), ++count)
      finish(tasks_.front().index, tasks_.front());
    return count;
  }

 private:
  void ask(OffloadTask& task, const Handover& input) {
    task.awaited = true;
    task.since_asked = {};
    offload_.tail_->ask(input, [mailbox = mailbox_, index = task.index](RemotePrediction reply) {
      const std::lock_guard lock(mailbox->mutex);
      mailbox->replies.emplace_back(index, std::move(reply));
      mailbox->filled.notify_one();
    });
  }

  int64_t awaited() const { return std::ranges::count_if(tasks_, &OffloadTask::awaited); }

  /// How long it may still wait. Each input must start here by its deadline, after those before it.
  double slack() const {
    double least = INFINITY;
    double before = std::min(0.01, offload_.tail_->deadline() / 20);  // For waking up.
    for (const OffloadTask& task : tasks_) {
      if (!task.awaited) continue;
      least = std::min(least, offload_.tail_->deadline() - task.since_asked.seconds() - before);
      before += 1.5 * offload_.local_seconds_;  // With a margin, for a machine that has other work.
    }
    return least;
  }

  const Offload& offload_;
  std::deque<OffloadTask> tasks_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
};

Offload::Offload(Model model, std::shared_ptr<RemoteTail> tail, int threads)
    : model_(std::move(model)), tail_(std::move(tail)), threads_(model_.threads(threads)) {
  tail_->attach(model_);
  const ThreadScope scope(threads_);
  const uint8_t grey = 128;
  for (int run = 0; run < 2; ++run) {  // The first also touches memory for the first time.
    ClassifyTask whole{{.bypass = true}, {FrameView::packed(&grey, {1, 1}, PixelFormat::grey), nullptr}};
    const Stopwatch clock;
    run_exits(model_, {&whole});
    local_seconds_ = clock.seconds();
  }
}

void Offload::run(int64_t count, const LoadPicture& load, const std::function<Plan()>& plan,
                  const std::function<void(int64_t, const ClassifyTask&)>& finish) const {
  Window window(*this);
  for (int64_t started = 0, finished = 0; finished < count; finished += window.pass_on(finish)) {
    tail_->report();
    window.collect(false);
    if (window.make_up()) continue;
    if (started < count && window.has_room()) {
      const int64_t group = std::min<int64_t>(threads_, count - started);
      window.start(started, group, load, plan);
      started += group;
    } else if (const int64_t passed = window.pass_on(finish); passed > 0) {
      finished += passed;
    } else {
      window.collect(true);
    }
  }
  tail_->report();
}

double Offload::delay_overhead() const {
  return std::min(1.0, tail_->delay().value_or(local_seconds_) / tail_->deadline());
}

}  // namespace offramp
