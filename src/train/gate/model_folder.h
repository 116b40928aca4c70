#pragma once

#include "offramp/train_gate.h"
#include "train/gate/scene_split.h"

namespace offramp {

/// The folder that `train_gate` writes, apart from teem0 and the report: what depends on the kind of model.
class ModelFolder {
 public:
  virtual ~ModelFolder() = default;

  /// The model that gives the boxes to learn from, and the size at which it does.
  virtual const Model& teacher() const = 0;
  virtual int size() const = 0;
  /// Nothing, for a model that has no place for them.
  virtual std::vector<ExitScore> train_deep_exits(const SceneSplit& /*scenes*/) { return {}; }
  /// Writes the model and those exits.
  virtual void save() = 0;
  /// Once the folder is a whole model.
  virtual void finish(const SceneSplit& /*scenes*/) {}
};

/// Null for any other model than a built-in network. Throws if the folder cannot take it.
std::unique_ptr<ModelFolder> built_in_folder(const Model& model, const std::filesystem::path& folder,
                                             const TrainGateOptions& options);

/// For a model whose files are only copied, if it has any. Throws if the folder cannot take it.
std::unique_ptr<ModelFolder> copying_folder(const Model& model, const std::filesystem::path& folder,
                                            const TrainGateOptions& options);

}  // namespace offramp
