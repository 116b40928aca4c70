#include "backends/native/nets/native_detector.h"
#include "base/files.h"
#include "offramp/calibrate.h"
#include "train/gate/model_folder.h"
#include "train/native/train_deep_exits.h"
#include "train/native/training_scope.h"

namespace offramp {
namespace {

class BuiltInFolder : public ModelFolder {
 public:
  BuiltInFolder(const Model& model, fs::path folder, TrainGateOptions options)
      : scope_(options.threads),
        model_(for_training(model)),
        folder_(std::move(folder)),
        options_(std::move(options)) {
    constexpr int kUsualSize = 320;
    if (options_.size == 0) options_.size = kUsualSize;
    files().prepare_to_save(folder_);
    // Exits that are not trained now stay as the folder has them, or else as the model does.
    trained_.file = fs::exists(folder_ / ExitsFile::kName) && options_.exits == "teem0"
                        ? ExitsFile::read(folder_)
                        : files().exits.value_or(ExitsFile{});
  }

  const Model& teacher() const override { return model_; }
  int size() const override { return options_.size; }

  std::vector<ExitScore> train_deep_exits(const SceneSplit& scenes) override {
    trained_ = offramp::train_deep_exits(model_, scenes.training, scenes.held_out, options_);
    return trained_.scores;
  }

  void save() override {
    trained_.file.description["labels"] = model_.labels();
    files().save_with(trained_.file, folder_);
  }

  void finish(const SceneSplit& scenes) override {
    calibrate_once(scenes.training);
    std::error_code ignored;
    for (const fs::path& cached : trained_.caches) fs::remove_all(cached, ignored);
  }

 private:
  const ModelFiles& files() const { return parts_of(model_).files; }

  /// Exits leave a detector's own boxes alone, so a calibration that it has still holds.
  void calibrate_once(const std::vector<Scene>& scenes) const {
    if (fs::exists(folder_ / Calibration::kName)) return;
    if (const auto& known = files().calibration) return known->write(folder_);
    std::vector<fs::path> footage;
    footage.reserve(scenes.size());
    for (const Scene& scene : scenes) footage.push_back(scene.frames);
    calibrate(parts_of(model_).on_cpu(Precision::automatic, ModelFiles::locate(folder_, options_.progress)),
              footage, folder_,
              {.size = options_.size,
               .threads = options_.threads,
               .progress = options_.progress,
               .warn = options_.warn});
  }

  TrainingScope scope_;
  EarlyExitModel model_;
  fs::path folder_;
  TrainGateOptions options_;
  DeepExits trained_;
};

}  // namespace

std::unique_ptr<ModelFolder> built_in_folder(const Model& model, const fs::path& folder,
                                             const TrainGateOptions& options) {
  if (dynamic_cast<const NativeDetector*>(&model.implementation()) == nullptr) return nullptr;
  return std::make_unique<BuiltInFolder>(model, folder, options);
}

}  // namespace offramp
