#include "offramp/model.h"

#include "base/text.h"
#include "base/threads.h"
#include "models/class_names.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// For a classifier without early exits.
class WholePass : public ClassifierModel::Pass {
 public:
  WholePass(const ClassifierModel& model, std::vector<FrameView> pictures)
      : model_(model), pictures_(std::move(pictures)) {}
  Logits logits(int /*exit*/) override { return model_.logits(pictures_); }

 private:
  const ClassifierModel& model_;
  std::vector<FrameView> pictures_;
};

}  // namespace

void check_input_size(int size) { checked("the size", size, kMinInputSize, kMaxInputSize); }

int ModelInterface::usual_threads() const { return resolve_threads(0); }

std::unique_ptr<DeepExitStream> DetectorModel::open_deep_exits(const DetectorSettings& /*settings*/) const {
  throw ModelError(info().name,
                   " has no deep exits, which only the built-in networks offer; use the gate auto");
}

std::unique_ptr<ClassifierModel::Pass> ClassifierModel::start(std::vector<FrameView> pictures) const {
  return std::make_unique<WholePass>(*this, std::move(pictures));
}

std::optional<Model> ClassifierModel::finer_for(double /*agreement*/) const { return std::nullopt; }

Model::Model(std::shared_ptr<const ModelInterface> implementation)
    : implementation_(std::move(implementation)) {
  if (!implementation_) throw InputError("the model is null");
}

std::vector<int> Model::class_ids(const std::vector<std::string>& names) const {
  std::vector<int> ids;
  for (const std::string& name : names) {
    const size_t known = ids.size();
    for (int id = 0; id < std::ssize(labels()); ++id) {
      if (class_key(labels()[id]) == class_key(name)) ids.push_back(id);
    }
    for (int id = 0; id < std::ssize(labels()) && ids.size() == known; ++id) {
      if (std::to_string(id) == class_key(name)) ids.push_back(id);
    }
    if (ids.size() > known) continue;
    throw InputError(this->name(), " has no class '", name, "'",
                     info().identity.empty()
                         ? ""
                         : concat("; `offramp info --model ", shell_word(this->name()), "` lists them"));
  }
  return ids;
}

int Model::threads(int wanted) const {
  const int usual = implementation_->usual_threads();  // Always, since a runtime may set up the thread there.
  return resolve_threads(wanted == 0 ? usual : wanted);
}

bool Model::is_detector() const {
  return dynamic_cast<const DetectorModel*>(implementation_.get()) != nullptr;
}

const DetectorModel& Model::detector() const {
  if (const auto* found = dynamic_cast<const DetectorModel*>(implementation_.get())) return *found;
  throw ModelError(name(), " is a classifier; this needs a detector, such as ", kDefaultDetector);
}

const ClassifierModel& Model::classifier() const {
  if (const auto* found = dynamic_cast<const ClassifierModel*>(implementation_.get())) return *found;
  throw ModelError(name(), " is a detector; this needs a classifier, such as ", kDefaultClassifier);
}

}  // namespace offramp
