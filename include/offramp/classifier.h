#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offramp/exit_policy.h"
#include "offramp/model.h"
#include "offramp/trace.h"

namespace offramp {

class Offload;
class RemoteTail;
struct ClassifyTask;

struct ClassifyOptions {
  bool exits = true;  ///< Without them, every input runs the whole model and no policy is used.
  /// Null means `AgreementPolicy` at 0.99.
  std::shared_ptr<ExitPolicy> policy{};
  int threads = 0;  ///< 0 for the model's usual count.
  /// From `connect`. The early exits then run here, and the rest of the model there.
  std::shared_ptr<RemoteTail> server{};
};

/// "auto" gives true and "off" false.
bool parse_exit_mode(const std::string& name);

struct Classification {
  int class_id = -1;
  std::string label{};
  float confidence = 0;
  /// "full" when the whole model ran; otherwise the exit taken.
  std::string exit{};
  /// Why a picture of a batch could not be loaded. The other fields then mean nothing.
  std::string error{};
  /// With a server: "server" or "device".
  std::string answered_by{};
  /// Why the device ran the whole model itself: "deadline", "unreachable", "busy" or "refused".
  std::string fallback{};
};

struct ClassifyStats {
  int64_t pictures = 0;
  std::map<std::string, int64_t> exits;  ///< Pictures that ended at each.
  int64_t served = 0, fallbacks = 0;
};

/// Gives picture `index` of a batch. It is called on several threads at once, and may throw `InputError`.
using LoadPicture = std::function<Picture(int64_t index)>;

/// Classifies one stream of pictures, each leaving the model as early as the policy lets it.
/// One thread at a time may use it; give each stream its own, and let them share the model.
class Classifier {
 public:
  explicit Classifier(const Model& model, ClassifyOptions options = {});
  explicit Classifier(const std::string& model = kDefaultClassifier, const ClassifyOptions& options = {});

  /// One picture, on all threads.
  Classification operator()(const FrameView& picture);
  Classification classify(const Picture& picture);
  /// A batch, one picture to a core. Each leaves on its own, and the rest go on.
  std::vector<Classification> operator()(std::span<const FrameView> pictures);
  /// The same for pictures that are yet to be loaded. `receive` gets each result in order on the caller's
  /// thread, and may throw to cancel.
  void run(int64_t count, const LoadPicture& load,
           const std::function<void(int64_t index, const Classification&)>& receive);

  /// The least short side that a picture should be decoded at.
  int decoding_size() const;

  const Model& model() const { return model_; }
  /// Null when exits are off, or the model has none.
  const std::shared_ptr<ExitPolicy>& policy() const { return policy_; }
  const ClassifyStats& stats() const { return stats_; }
  bool has_server() const { return offload_ != nullptr; }

 private:
  Plan plan() const;
  Classification conclude(const ClassifyTask& task);

  Model model_;
  std::shared_ptr<ExitPolicy> policy_;
  int threads_;
  ClassifyStats stats_;
  std::shared_ptr<const Offload> offload_;
};

/// Runs every exit and the last layer on each picture. `class_ids`, unless empty, has the right answers.
Trace record_trace(const Model& model, int64_t count, const LoadPicture& load,
                   std::span<const int> class_ids = {}, int threads = 0,
                   const Progress& progress = ignore_progress);

}  // namespace offramp
