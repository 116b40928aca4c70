#include "offramp/cameras.h"

#include <sched.h>

#include <set>

#include "base/text.h"
#include "base/threads.h"
#include "http/metrics.h"
#include "offramp/error.h"
#include "streams/live/camera.h"

namespace offramp {
namespace {

/// For a new thread to call. With one thread allowed, they all share the core that the caller is on.
std::function<void()> core_sharing(int threads) {
  if (threads != 1) return [] {};
  return [core = sched_getcpu()] {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
  };
}

/// Sources that differ only in their passwords, or not at all, are numbered.
std::vector<std::string> names_of(const std::vector<std::string>& sources) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const std::string& source : sources) {
    const std::string name = without_password(source);
    names.push_back(++uses[name] == 1 ? name : concat(name, " (", uses[name], ")"));
  }
  return names;
}

std::string metrics_of(const std::vector<CameraStats>& cameras) {
  Metrics page;
  for (const CameraStats& camera : cameras) {
    const auto add = [&](const char* name, const char* help, auto value) {
      page.add(name, help, static_cast<double>(value), {{"source", camera.source}});
    };
    for (const auto& [exit, frames] : camera.detection.exits) {
      page.add("frames_total", "Frames that got a result, by their exit.", static_cast<double>(frames),
               {{"source", camera.source}, {"exit", exit}});
    }
    add("dropped_frames_total", "Frames that got no result.", camera.dropped);
    add("reconnections_total", "Times that the source has come back.", camera.reconnections);
    add("connected", "1 while frames come.", camera.connected);
    add("lag_seconds", "From the last frame's arrival to its result.", camera.lag);
    add("detector_seconds_total", "Time in the detector.", camera.detection.detector_seconds);
    if (const auto agreement = camera.detection.estimated_agreement)
      add("estimated_agreement", "With the detector run on every frame.", *agreement);
  }
  return page.text();
}

}  // namespace

/// Brings what the cameras' threads have to say to the caller's.
class Cameras::State {
 public:
  State(const std::vector<std::string>& sources, const std::function<DetectionStream()>& new_stream,
        CameraOptions options)
      : options_(std::move(options)),
        prepare_(core_sharing(options_.threads)),
        turns_(prepare_),
        running_(sources.size()) {
    const std::vector<std::string> names = names_of(sources);
    for (size_t index = 0; index < sources.size(); ++index)
      cameras_.push_back(std::make_unique<Camera>(sources[index], names[index], new_stream(), turns_,
                                                  options_, listener(index)));
    if (options_.metrics.empty()) return;
    metrics_.emplace(metrics_address(options_.metrics, options_.token),
                     [this](const HttpRequest& request, const HttpReply& reply) {
                       reply(request.path == "/metrics" ? Metrics::response(metrics_of(stats()))
                                                        : HttpResponse::error(404, "there is only /metrics"));
                     });
  }

  ~State() {
    for (const auto& camera : cameras_) camera->stop();
  }

  std::optional<CameraResult> next(const Progress& progress) {
    while (true) {
      progress("frames", delivered_, 0);
      std::unique_lock lock(mutex_);
      filled_.wait_for(lock, std::chrono::milliseconds(100),
                       [&] { return !results_.empty() || !notices_.empty() || running_ == 0; });
      if (!notices_.empty()) {
        const std::function<void()> notice = std::move(notices_.front());
        notices_.pop_front();
        lock.unlock();
        notice();
      } else if (!results_.empty()) {
        Delivery delivery = std::move(results_.front());
        results_.pop_front();
        emptied_.notify_all();
        if (std::optional<LiveTiming>& live = delivery.result.result.live)
          cameras_[delivery.camera]->note_lag(live->lag = delivery.age.seconds());
        ++delivered_;
        return std::move(delivery.result);
      } else if (running_ == 0) {
        return std::nullopt;
      }
    }
  }

  std::vector<CameraStats> stats() const {
    std::vector<CameraStats> all;
    all.reserve(cameras_.size());
    for (const auto& camera : cameras_) all.push_back(camera->stats());
    return all;
  }

 private:
  struct Delivery {
    size_t camera;
    CameraResult result;
    Stopwatch age;
  };

  Camera::Listener listener(size_t camera) {
    const auto warn = [this](const std::string& message) {
      constexpr size_t kMostNotices = 1000;  // The caller may have stopped reading.
      const std::lock_guard lock(mutex_);
      if (notices_.size() < kMostNotices) notices_.emplace_back([this, message] { options_.warn(message); });
      filled_.notify_one();
    };
    const auto failed = [this, camera](const std::string& cause, bool for_good) {
      notify([=, this] { report_failure(camera, cause, for_good); });
    };
    const auto deliver = [this, camera](CameraResult result, const Stopwatch& age,
                                        const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      // One result waits for each camera, so that a slow caller makes frames drop, and not lag.
      if (!emptied_.wait(lock, stop,
                         [&] { return std::ranges::count(results_, camera, &Delivery::camera) == 0; }))
        return;
      results_.push_back({camera, std::move(result), age});
      filled_.notify_one();
    };
    const auto ended = [this](const std::exception_ptr& failure) {
      if (failure) notify([failure] { std::rethrow_exception(failure); });
      const std::lock_guard lock(mutex_);
      --running_;
      filled_.notify_one();
    };
    return {{prepare_, warn, failed}, deliver, ended};
  }

  void notify(std::function<void()> notice) {
    const std::lock_guard lock(mutex_);
    notices_.push_back(std::move(notice));
    filled_.notify_one();
  }

  // One camera that is down at the start may come up later. If all are, the addresses are likely wrong.
  void report_failure(size_t camera, const std::string& cause, bool for_good) {
    failed_.insert(camera);
    const bool hopeless = failed_.size() == cameras_.size() && delivered_ == 0;
    for_good || hopeless ? options_.unreadable(cause) : options_.warn(cause + "; trying again");
    if (!hopeless) return;
    for (const auto& each : cameras_) each->stop();
  }

  CameraOptions options_;
  std::function<void()> prepare_;
  DetectorTurns turns_;
  int64_t delivered_ = 0;
  std::set<size_t> failed_;

  std::mutex mutex_;
  std::condition_variable_any filled_, emptied_;
  std::deque<Delivery> results_;
  std::deque<std::function<void()>> notices_;  // To be run on the caller's thread.
  size_t running_;

  std::vector<std::unique_ptr<Camera>> cameras_;
  std::optional<HttpServer> metrics_;
};

Cameras::Cameras(const std::vector<std::string>& sources, const std::function<DetectionStream()>& new_stream,
                 const CameraOptions& options) {
  checked("the number of sources", std::ssize(sources), 1, kMaxCameras);
  checked<int64_t>("the frame count", options.max_frames, 0, INT64_MAX);
  check_fps(options.fps);
  CameraOptions settled = options;
  settled.threads = resolve_threads(options.threads);
  state_ = std::make_unique<State>(sources, new_stream, settled);
}

Cameras::~Cameras() = default;

std::optional<CameraResult> Cameras::next(const Progress& progress) { return state_->next(progress); }
std::vector<CameraStats> Cameras::stats() const { return state_->stats(); }
std::string Cameras::metrics() const { return metrics_of(stats()); }

}  // namespace offramp
