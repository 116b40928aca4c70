#include <utility>

#include "base/stopwatch.h"
#include "base/worker_pool.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

class EveryFrame : public DetectionStream::Method {
 public:
  EveryFrame(const Model& model, const DetectOptions& options) : detector_(model, options, false) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    result.detections = detector_.filter.reported(detector_(frame, stats));
  }

  std::optional<DetectedFrame> next(FrameSource& recording, DetectStats& stats) override {
    constexpr int kMostAtOnce = 4;    // Each takes memory for its activations.
    constexpr int kFewestFrames = 8;  // That repay the runtime's preparing for them.
    const int threads = detector_.model.threads(detector_.settings.threads);
    const int at_once =
        threads % kMostAtOnce == 0 || threads < kMostAtOnce ? std::min(threads, kMostAtOnce) : 2;
    const int64_t frames = recording.expected_frames();
    if (!detector_.model.info().gains_from_parallel_frames || at_once == 1 ||
        (frames > 0 && frames < kFewestFrames))
      return Method::next(recording, stats);

    if (!workers_) workers_.emplace(at_once);
    // One more than there are workers, so that none waits for the caller.
    while (!ended_ && std::ssize(started_) <= at_once) start_next(recording, threads / at_once);
    if (started_.empty()) {
      if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
      return std::nullopt;
    }
    const Stopwatch clock;
    Started first = std::move(started_.front());
    started_.pop_front();
    FrameResult result = blank_result(first.frame);
    result.detections = detector_.filter.reported(detector_.filter(first.boxes.get(), result.size, 0));
    stats.seconds += clock.seconds();
    stats.detector_seconds += clock.seconds();
    return DetectedFrame{std::move(first.frame), std::move(result)};
  }

  void reset() override {
    started_.clear();
    ended_ = false;
    failure_ = nullptr;
  }

 private:
  struct Started {
    Frame frame;
    std::future<std::vector<Detection>> boxes;
  };

  void start_next(FrameSource& recording, int threads) try {
    std::optional<Frame> frame = recording.next();
    ended_ = !frame;
    if (ended_) return;
    // A frame that owns nothing may lie in a buffer that the source fills again.
    if (!frame->owner) static_cast<Picture&>(*frame) = to_rgb(frame->view);
    DetectorSettings settings = detector_.settings;
    settings.threads = threads;
    const auto detect = [model = detector_.model, picture = Picture(*frame), settings] {
      return model.detector().detect(picture.view, {}, settings);
    };

    std::future<std::vector<Detection>> boxes = workers_->submit(detect);
    started_.push_back({std::move(*frame), std::move(boxes)});
  } catch (...) {
    failure_ = std::current_exception();  // The frames before it get their results first.
    ended_ = true;
  }

  StreamDetector detector_;
  std::deque<Started> started_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::optional<WorkerPool> workers_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> every_frame(const Model& model, const DetectOptions& options) {
  return std::make_unique<EveryFrame>(model, options);
}

}  // namespace offramp
