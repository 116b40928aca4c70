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

  std::optional<DetectedFrame> next(FrameSource& recording, const ReadOptions& options,
                                    DetectStats& stats) override {
    constexpr int kMostAtOnce = 4;    // Each takes memory for its activations.
    constexpr int kFewestFrames = 8;  // That repay the runtime's preparing for them.
    const int threads = detector_.model.threads(detector_.settings.threads);
    int at_once = kMostAtOnce;
    while (threads % at_once != 0) --at_once;
    const int64_t frames = recording.expected_frames();
    if (!detector_.model.info().gains_from_parallel_frames || at_once == 1 ||
        (frames > 0 && frames < kFewestFrames))
      return Method::next(recording, options, stats);

    if (!workers_) workers_.emplace(at_once);
    // Twice as many as there are workers, so that none waits for the caller.
    while (!source_.has_ended() && std::ssize(started_) < 2 * at_once)
      start_next(recording, threads / at_once);
    if (started_.empty()) {
      source_.rethrow_failure();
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
    source_ = {};
  }

 private:
  struct Started {
    Frame frame;
    std::future<std::vector<Detection>> boxes;
  };

  void start_next(FrameSource& recording, int threads) {
    std::optional<Frame> frame = source_.next(recording);
    if (!frame) return;
    DetectorSettings settings = detector_.settings;
    settings.threads = threads;
    const auto detect = [model = detector_.model, picture = Picture(*frame), settings] {
      return model.detector().detect(picture.view, {}, settings);
    };

    std::future<std::vector<Detection>> boxes = workers_->submit(detect);
    started_.push_back({std::move(*frame), std::move(boxes)});
  }

  StreamDetector detector_;
  std::deque<Started> started_;
  HeldSource source_;
  std::optional<WorkerPool> workers_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> every_frame(const Model& model, const DetectOptions& options) {
  return std::make_unique<EveryFrame>(model, options);
}

}  // namespace offramp
