#include "base/stopwatch.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

/// The paper's gate, with an exit after each stage of the backbone.
class TeemGate : public DetectionStream::Method {
 public:
  TeemGate(const Model& model, const DetectOptions& options)
      : detector_(model, options, false),
        exits_(model.detector().open_deep_exits(detector_.settings)),
        controller_(options.entropy_threshold, options.max_age) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    const Stopwatch clock;
    const std::vector<std::string>& names = detector_.model.exit_names();
    if (frame.size != reference_size_) controller_.reset();
    exits_->start(frame);
    double exit_seconds = 0;
    const std::optional<int> exit =
        controller_.step(result.time, [&](int index) -> std::optional<ChangeLogits> {
          if (index == std::ssize(names)) return std::nullopt;
          exits_->advance_to(index);
          const Stopwatch exit_clock;
          const ChangeLogits logits = exits_->compare(index);
          exit_seconds += exit_clock.seconds();
          return logits;
        });
    if (exit) {
      result.exit = names[*exit];
    } else {
      reset();  // If the detector fails, nothing stale is left to reuse.
      boxes_ = detector_.filter.reported(detector_.filter(exits_->finish(), frame.size, 0));
      reference_size_ = frame.size;
      stats.detector_seconds += clock.seconds() - exit_seconds;
    }
    result.detections = boxes_;
  }

  void reset() override { reference_size_ = {}; }

 private:
  StreamDetector detector_;
  std::unique_ptr<DeepExitStream> exits_;
  TemporalExitController controller_;
  // Of the last frame that ran the whole detector.
  Size reference_size_;
  std::vector<Detection> boxes_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> teem_gate(const Model& model, const DetectOptions& options) {
  return std::make_unique<TeemGate>(model, options);
}

}  // namespace offramp
