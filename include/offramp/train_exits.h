#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offramp/agreement_policy.h"
#include "offramp/model.h"

namespace offramp {

struct TrainExitsOptions {
  /// The exits to train, such as "glance96", "branch10" or "paper". Without any, they are picked by measured
  /// cost.
  std::vector<std::string> exits{};
  /// Learn from the model's own answers, and keep its classes, even if the pictures lie in class folders.
  bool ignore_labels = false;
  /// Train the whole network with the paper's side branch, for `epochs` passes.
  bool joint = false;
  int epochs = 3;
  double agreement = AgreementPolicy::kAgreement;  ///< That the exits are picked and reported for.
  uint64_t seed = 0;                               ///< Of the split.
  int threads = 0;
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

/// Measured from files to answers on the held-out pictures, with the saved model and the default policy.
struct ExitsReport {
  int64_t trained_on = 0;
  std::vector<std::string> held_out;               ///< Paths below the folder of pictures.
  std::map<std::string, double> exit_rates;        ///< The share of pictures that ended at each exit.
  double agreement = 0;                            ///< With the whole model.
  std::optional<double> accuracy, whole_accuracy;  ///< If there are labels.
  double seconds = 0, whole_seconds = 0;
};

/// Fits exits on a frozen classifier and writes a model folder for `EarlyExitModel::load`. If `pictures` has
/// a folder for each class, it also fits a new last layer for those classes.
ExitsReport train_exits(const EarlyExitModel& model, const std::filesystem::path& pictures,
                        const std::filesystem::path& folder, const TrainExitsOptions& options = {});

}  // namespace offramp
