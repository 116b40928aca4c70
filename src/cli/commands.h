#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/calibrate.h"
#include "offramp/compare.h"
#include "offramp/learners.h"
#include "offramp/model.h"
#include "offramp/remote.h"
#include "offramp/results.h"
#include "offramp/train_exits.h"
#include "offramp/train_gate.h"

// What each command was asked for, and the function that carries it out and returns the exit status.
namespace offramp::cli {

struct ModelArguments {
  std::string name{};
  std::string precision = "auto";
  std::string device = "cpu";
  int threads = 0;
  int proposals = 0;
  std::string preprocessing{};
  std::filesystem::path class_names{};

  /// Warns if the precision alone gives less than the `agreement` asked for.
  Model open(double agreement = 0) const;
};

/// A file's text, or else $OFFRAMP_TOKEN. An argument would show in the list of processes.
std::string read_token(const std::filesystem::path& file);

struct DetectArguments {
  ModelArguments model{kDefaultDetector};
  DetectOptions options;
  DetectJob job;
  std::string gate = "auto";
  std::vector<std::string> min_scores;
  std::filesystem::path mask, token_file;
};
int detect(DetectArguments arguments);

struct CompareArguments {
  ModelArguments model{};  ///< Stored answers need none.
  CompareOptions options;
  std::vector<std::string> min_scores;
  std::vector<std::filesystem::path> videos, outputs;
  std::filesystem::path mask;
};
int compare(CompareArguments arguments);

struct TrainGateArguments {
  ModelArguments model{kDefaultDetector};
  TrainGateOptions options;
  std::vector<std::filesystem::path> videos;
  std::filesystem::path output;
  std::string labels = "auto";
  std::vector<std::string> min_scores;
};
int train_gate(TrainGateArguments arguments);

struct ExplainArguments {
  ModelArguments model{kDefaultDetector};
  std::filesystem::path source, output;
  int64_t frame = 0, reference = 0;
  int size = kDefaultDetectorSize;
};
int explain(const ExplainArguments& arguments);

struct PolicyArguments {
  std::optional<double> agreement, threshold, overhead;
  std::string learner = kDefaultLearner;
  uint64_t seed = 0;

  /// Null when none was asked for.
  std::shared_ptr<ExitPolicy> make() const;
};

struct ClassifyArguments {
  ModelArguments model{kDefaultClassifier};
  PolicyArguments policy;
  ClassifyJob job;
  std::string exit = "auto";
  std::string server;
  ConnectOptions connection;
  std::filesystem::path token_file;
};
int classify(ClassifyArguments arguments);

struct ServeArguments {
  ModelArguments model{kDefaultClassifier};
  ServeOptions options;
  std::filesystem::path token_file;
};
int serve(ServeArguments arguments);

struct ReplayArguments {
  std::filesystem::path trace;
  PolicyArguments policy;
  ReplayOptions options;
};
int replay(ReplayArguments arguments);

struct TrainExitsArguments {
  ModelArguments model{kDefaultClassifier};
  TrainExitsOptions options;
  std::filesystem::path pictures, output;
};
int train_exits(TrainExitsArguments arguments);

struct CalibrateArguments {
  ModelArguments model{kDefaultClassifier};
  CalibrateOptions options;
  std::vector<std::filesystem::path> paths;
  std::filesystem::path output;
};
int calibrate(CalibrateArguments arguments);

int info(const ModelArguments& arguments);

}  // namespace offramp::cli
