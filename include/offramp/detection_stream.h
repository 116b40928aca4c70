#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/frame.h"
#include "offramp/model.h"

namespace offramp {

/// The agreement with the detector run on every frame that a gate aims at by default.
inline constexpr double kDefaultGateAgreement = 0.96;

/// The seconds of a recording that a gate reads ahead by default.
inline constexpr double kDefaultLookahead = 2;
/// What results call the exit when the detector saw only parts of the frame.
inline constexpr const char* kRegionExit = "region";

/// How a live source's frame fared.
struct LiveTiming {
  double lag = 0;       ///< Seconds from its arrival to its result.
  int64_t dropped = 0;  ///< Frames without a result since the last that had one.
  double gap = 0;       ///< Seconds without a connection since then.
};

struct FrameResult {
  int64_t frame = 0;
  double time = 0;
  std::string exit = kFullExit;       ///< "full" when the whole detector ran; otherwise the exit taken.
  std::vector<Detection> detections;  ///< In the frame's pixels, best first.
  Size size;
  std::string file{};          ///< For a frame of a folder, its file's name.
  std::vector<int> entered{};  ///< The tracks that are confirmed, and reported here.
  std::vector<int> left{};     ///< Those of them that have ended. Their ids do not come back.
  std::optional<LiveTiming> live{};
  /// If the detector saw regions: the pixels of its inputs, padding included, over those of a whole run.
  std::optional<double> share{};
};

struct DetectedFrame {
  Frame frame;
  FrameResult result;
};

struct ReadOptions {
  /// If not, a large frame may come back without its pixels, and a look-ahead takes less memory.
  bool pictures = true;
  /// Called before each detector run. It may throw to cancel.
  std::function<void()> pause = [] {};
};

struct DetectStats {
  int64_t frames = 0;
  std::map<std::string, int64_t> exits{};  ///< Frames that ended at each.
  double seconds = 0;                      ///< In the detector and its gate.
  double detector_seconds = 0;             ///< Of that, in whole runs, not counting their exits.
  int64_t audits = 0;                      ///< Runs on frames that the first exit would have skipped.
  /// With the detector run on every frame. Only the tracking gate estimates it.
  std::optional<double> estimated_agreement{};

  double detector_work = 0;  ///< In whole runs, with each run on regions counted by its share.

  /// On whole frames.
  int64_t detector_runs() const;
  /// What detecting every frame would have taken, at the mean time of the whole runs.
  double ungated_seconds() const;
};

/// One stream of frames and their detections: what `Gate` and `VideoDetector` have in common.
/// One thread at a time may use it.
class DetectionStream {
 public:
  /// How a frame gets its detections, for the library's own use.
  class Method;
  explicit DetectionStream(std::unique_ptr<Method> method);
  DetectionStream(DetectionStream&&) noexcept;
  DetectionStream& operator=(DetectionStream&&) noexcept;
  ~DetectionStream();

  /// The next frame of the stream. Without a time, it follows the last one at `kDefaultFps`.
  FrameResult operator()(const FrameView& frame, std::optional<double> time = {});
  /// The same, keeping the frame's own number and time.
  FrameResult operator()(const Frame& frame);

  /// Runs the detector, on any thread, and returns true; or declines. `staleness` is the agreement that the
  /// frame is expected to lose without it.
  using Turn = std::function<bool(double staleness, const std::function<void()>& run_detector)>;
  /// For streams that share a detector. If `turn` declines, the frame gets tracked boxes, with the exit
  /// "deferred", and the next frame asks again. It gets no result if there are none, or only too old ones.
  /// So that they do not grow too old, a turn is asked for `notice` seconds before.
  std::optional<FrameResult> answer_in_turn(const Frame& frame, const Turn& turn, double notice = 0);
  /// After a gap: the next frame is detected afresh. The tracks end, and their ids do not come back.
  void forget_scene();

  /// The next frame of a recording with its result, or nothing at its end. It may work some frames ahead, so
  /// call `reset` before you go on to another source. The last result's `left` has the tracks that were open.
  std::optional<DetectedFrame> next(FrameSource& recording, const ReadOptions& options = {});
  /// Ends a stream that was fed frame by frame, and returns the ids of the tracks that leave with it.
  std::vector<int> finish();

  /// Starts a new stream and gives each of its results to `receive`, which may throw to cancel.
  void run(FrameSource& source, const std::function<void(const FrameResult&)>& receive);

  /// Starts a new stream. The statistics go on.
  void reset();

  const DetectStats& stats() const { return stats_; }

 private:
  FrameResult process(const FrameView& frame, FrameResult result);
  void count(const FrameResult& result, double seconds);

  std::unique_ptr<Method> method_;
  DetectStats stats_;
  int64_t next_number_ = 0;
  double next_time_ = 0;
};

}  // namespace offramp
