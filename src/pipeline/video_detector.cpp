#include "offramp/video_detector.h"

#include <ATen/core/Tensor.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "nets/model_parts.h"
#include "ops/thread_scope.h"
#include "pipeline/detection_filter.h"

namespace offramp {

GateMode parse_gate_mode(const std::string& name) {
  if (name == "auto") return GateMode::automatic;
  if (name == "teem") return GateMode::teem;
  if (name == "off") return GateMode::off;
  throw InputError("there is no gate '", name, "'; expected auto, teem or off");
}

int64_t DetectStats::detector_runs() const { return exits.contains(kFullExit) ? exits.at(kFullExit) : 0; }

double DetectStats::ungated_seconds() const {
  return frames == 0 ? 0
                     : detector_seconds * static_cast<double>(frames) / static_cast<double>(detector_runs());
}

class VideoDetector::Stream {
 public:
  Stream(EarlyExitModel shared, const DetectOptions& chosen)
      : model(std::move(shared)),
        options(chosen),
        filter_(model, options.classes, options.min_score),
        controller_(options.entropy_threshold, options.max_age) {
    model.parts().detector();
    check_input_size(options.size);
    resolve_threads(options.threads);
    if (options.gate != GateMode::off) exit_stages_ = model.teem_stages();
    if (options.gate == GateMode::teem) model.parts().require_teems();
  }

  FrameResult process(const FrameView& frame, int64_t number, double time) {
    const Stopwatch clock;
    const ThreadScope threads(options.threads);
    if (frame.size != reference_.size) controller_.reset();
    const at::Tensor input = model.preprocess(frame, options.size);
    std::vector<at::Tensor> features;
    double exit_seconds = 0;

    const std::optional<int> exit = controller_.step(time, [&](int index) -> std::optional<ChangeLogits> {
      if (index == std::ssize(exit_stages_)) return std::nullopt;
      const int stage = exit_stages_[index];
      for (int next = static_cast<int>(features.size()); next <= stage; ++next) {
        features.push_back(model.run_stage(next, next == 0 ? input : features.back()));
      }
      const Stopwatch exit_clock;
      const at::Tensor logits = model.teem(stage, features[stage], reference_.features[stage]);
      exit_seconds += exit_clock.seconds();
      return ChangeLogits{logits.const_data_ptr<float>()[0], logits.const_data_ptr<float>()[1]};
    });
    if (!exit) {
      reference_ = {};  // If the detector fails, nothing stale is left to reuse.
      const Size input_size{static_cast<int>(input.size(3)), static_cast<int>(input.size(2))};
      reference_.detections = filter_(model.detect(input, features), input_size, frame.size);
      if (!exit_stages_.empty()) reference_.features = std::move(features);
      reference_.size = frame.size;
      stats.detector_seconds += clock.seconds() - exit_seconds;
    }

    FrameResult result{number, time, exit ? model.exit_names()[*exit] : kFullExit, reference_.detections,
                       frame.size};
    next_number = number + 1;
    next_time = time + 1 / kDefaultFps;
    ++stats.frames;
    ++stats.exits[result.exit];
    stats.seconds += clock.seconds();
    return result;
  }

  void reset() {
    reference_ = {};
    next_number = 0;
    next_time = 0;
  }

  const EarlyExitModel model;
  const DetectOptions options;
  DetectStats stats;
  int64_t next_number = 0;
  double next_time = 0;

 private:
  /// The last frame that ran the whole detector.
  struct Reference {
    Size size;
    std::vector<at::Tensor> features;
    std::vector<Detection> detections;
  };

  DetectionFilter filter_;
  TemporalExitController controller_;
  std::vector<int> exit_stages_;
  Reference reference_;
};

VideoDetector::VideoDetector(EarlyExitModel model, const DetectOptions& options)
    : stream_(std::make_unique<Stream>(std::move(model), options)) {}

VideoDetector::VideoDetector(const std::string& model, const DetectOptions& options)
    : VideoDetector(EarlyExitModel::load(model, {.threads = options.threads}), options) {}

VideoDetector::VideoDetector(VideoDetector&&) noexcept = default;
VideoDetector& VideoDetector::operator=(VideoDetector&&) noexcept = default;
VideoDetector::~VideoDetector() = default;

FrameResult VideoDetector::operator()(const FrameView& frame, std::optional<double> time) {
  return stream_->process(frame, stream_->next_number, time.value_or(stream_->next_time));
}

FrameResult VideoDetector::operator()(const Frame& frame) {
  FrameResult result = stream_->process(frame.view, frame.number, frame.time);
  result.file = frame.file;
  return result;
}

void VideoDetector::run(FrameSource& source, const std::function<void(const FrameResult&)>& receive) {
  reset();
  while (const std::optional<Frame> frame = source.next()) receive((*this)(*frame));
}

void VideoDetector::reset() { stream_->reset(); }
const DetectStats& VideoDetector::stats() const { return stream_->stats; }
const EarlyExitModel& VideoDetector::model() const { return stream_->model; }
const DetectOptions& VideoDetector::options() const { return stream_->options; }

}  // namespace offramp
