#include "streams/teem_gate.h"

#include <ATen/core/Tensor.h>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/thread_scope.h"
#include "base/stopwatch.h"
#include "streams/detection_filter.h"
#include "streams/model_detector.h"
#include "streams/stream_method.h"
#include "track/mask.h"

namespace offramp {
namespace {

class TeemGate : public DetectionStream::Method {
 public:
  TeemGate(const EarlyExitModel& model, const DetectOptions& options)
      : model_(model),
        size_(options.size),
        threads_(options.threads),
        filter_(model, options.classes, options.min_score),
        mask_(options.mask),
        controller_(options.entropy_threshold, options.max_age) {
    check_detect_options(model, options);
    if (options.gate == GateMode::off) return;
    model.parts().require_teems();
    exit_stages_ = model.teem_stages();
  }

  void answer(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    const Stopwatch clock;
    const ThreadScope threads(threads_);
    if (frame.size != reference_.size) controller_.reset();
    const at::Tensor input = model_.preprocess(frame, size_);
    std::vector<at::Tensor> features;
    double exit_seconds = 0;

    const std::optional<int> exit =
        controller_.step(result.time, [&](int index) -> std::optional<ChangeLogits> {
          if (index == std::ssize(exit_stages_)) return std::nullopt;
          const int stage = exit_stages_[index];
          for (int next = static_cast<int>(features.size()); next <= stage; ++next) {
            features.push_back(model_.run_stage(next, next == 0 ? input : features.back()));
          }
          const Stopwatch exit_clock;
          const at::Tensor logits = model_.teem(stage, features[stage], reference_.features[stage]);
          exit_seconds += exit_clock.seconds();
          return ChangeLogits{logits.const_data_ptr<float>()[0], logits.const_data_ptr<float>()[1]};
        });
    if (exit) {
      result.exit = Teem::name(exit_stages_[*exit]);
    } else {
      reset();  // If the detector fails, nothing stale is left to reuse.
      reference_.detections = filter_(model_.detect(input, features), size_of(input), frame.size);
      mask_.filter(reference_.detections, frame.size);
      if (!exit_stages_.empty()) reference_.features = std::move(features);
      reference_.size = frame.size;
      stats.detector_seconds += clock.seconds() - exit_seconds;
    }
    result.detections = reference_.detections;
  }

  void reset() override { reference_ = {}; }

 private:
  /// The last frame that ran the whole detector.
  struct Reference {
    Size size;
    std::vector<at::Tensor> features;
    std::vector<Detection> detections;
  };

  EarlyExitModel model_;
  int size_, threads_;
  DetectionFilter filter_;
  Mask mask_;
  TemporalExitController controller_;
  std::vector<int> exit_stages_;
  Reference reference_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> teem_gate(const EarlyExitModel& model,
                                                   const DetectOptions& options) {
  return std::make_unique<TeemGate>(model, options);
}

}  // namespace offramp
