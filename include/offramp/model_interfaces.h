#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/engine.h"
#include "offramp/exit_policy.h"
#include "offramp/frame.h"
#include "offramp/temporal_exit_controller.h"

// What a detector or a classifier implements, so that all of Offramp can run it.
namespace offramp {

/// What results call the exit when the whole model ran.
inline constexpr const char* kFullExit = "full";

class Model;
struct TinyTeem;

struct ModelInfo {
  std::string name{};
  std::string family{};  ///< What it was recognised as, and what runs it.
  /// By class id, with its number for a class without a name. Empty if the classes are not known beforehand.
  std::vector<std::string> labels{};
  /// Differs between models whose outputs may differ. Without one, no output is cached.
  std::string identity{};
  Precision precision = Precision::f32;
  Device device = Device::cpu;
  std::optional<double> precision_agreement{};  ///< With f32, if that is known.
  std::vector<std::string> exit_names{};        ///< Of the early exits, in the order in which they are asked.

  // Of a detector.
  int usual_size = 0;  ///< The short side of its input; 0 if that depends on the frame.
  float usual_min_score = 0;
  bool gains_from_parallel_frames = false;  ///< Several at once, on a share of the threads each, are faster.
  std::shared_ptr<const TinyTeem> trained_gate{};  ///< Null for the one that Offramp ships.
  std::vector<std::filesystem::path> files{};      ///< For `train_gate` to copy into a model folder.
};

/// A model never changes after loading, so any number of threads may call it at once.
class ModelInterface {
 public:
  explicit ModelInterface(ModelInfo info) : info_(std::move(info)) {}
  virtual ~ModelInterface() = default;

  const ModelInfo& info() const { return info_; }
  /// What a thread count of 0 means for it: by default, every core that the process may use.
  virtual int usual_threads() const;

 private:
  ModelInfo info_;
};

struct DetectorSettings {
  int size = 0;         ///< The short side of the input for a whole frame; 0 for the model's own.
  float min_score = 0;  ///< Fainter boxes need not be given.
  int threads = 0;
};

/// How a detector's work grows with the part of a frame that it is shown.
struct RegionGrid {
  /// One of the model's coarsest cells, in the frame's pixels. A region that lies on the same grid gets
  /// nearly the boxes that the whole frame would, and costs the cells that it covers.
  Box cell;
  int cells = 0;    ///< In a whole run, padding included; 0 if regions do not pay for frames of this size.
  int stride = 32;  ///< The side of a cell in the model's own pixels.
};

/// One stream's way through a detector that can stop after any of its stages.
class DeepExitStream {
 public:
  virtual ~DeepExitStream() = default;
  virtual void start(const FrameView& frame) = 0;
  /// Runs the stages that this exit needs. Exits are asked in order.
  virtual void advance_to(int exit) = 0;
  /// Whether the frame differs from the last that was finished.
  virtual ChangeLogits compare(int exit) = 0;
  virtual std::vector<Detection> finish() = 0;
};

class DetectorModel : public ModelInterface {
 public:
  using ModelInterface::ModelInterface;

  /// The boxes within `regions` of a frame, in its pixels and in any order. No regions mean all of it. A
  /// region is seen at the scale that the whole frame would be. A negative `class_id` leaves the class to the
  /// label.
  virtual std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                        const DetectorSettings& settings) const = 0;

  /// Empty if regions would save it nothing, or change its boxes. The gate then gives it only whole frames.
  virtual std::optional<RegionGrid> region_grid(Size /*frame*/, const DetectorSettings& /*settings*/) const {
    return std::nullopt;
  }

  /// Called before a stream's first frame. Throws `InputError` if it cannot run so.
  virtual void prepare(const DetectorSettings& /*settings*/) const {}

  /// Throws `ModelError` if it has none.
  virtual std::unique_ptr<DeepExitStream> open_deep_exits(const DetectorSettings& settings) const;
};

/// A row for each picture.
using Logits = std::vector<std::vector<float>>;

class ClassifierModel : public ModelInterface {
 public:
  using ModelInterface::ModelInterface;

  /// A batch on its way through the exits.
  class Pass {
   public:
    virtual ~Pass() = default;
    /// Runs as far as this exit. The last layer comes after the early exits.
    virtual Logits logits(int exit) = 0;
    /// Goes on with only these pictures.
    virtual void keep_rows(const std::vector<int64_t>& /*rows*/) {}
  };

  /// Of the last layer.
  virtual Logits logits(std::span<const FrameView> pictures) const = 0;
  /// The least short side that a picture should be decoded at; 0 for its own.
  virtual int decoding_size() const { return 0; }

  // A model with early exits overrides both. The pictures outlive the pass.
  virtual std::vector<ExitInfo> early_exits() const { return {}; }
  virtual std::unique_ptr<Pass> start(std::vector<FrameView> pictures) const;

  /// The same model in a finer precision, if it chose one that leaves nothing of this agreement.
  virtual std::optional<Model> finer_for(double agreement) const;
};

}  // namespace offramp
