#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/model.h"
#include "offramp/results.h"
#include "offramp/train_gate.h"

// What each command was asked for, and the function that carries it out and returns the exit status.
namespace offramp::cli {

struct ModelArguments {
  std::string name;
  std::string precision = "auto";
  std::string device = "cpu";
  int threads = 0;

  EarlyExitModel load() const;
};

struct DetectArguments {
  ModelArguments model{kDefaultDetector};
  DetectOptions options;
  DetectJob job;
  std::string gate = "auto";
};
int detect(DetectArguments arguments);

struct TrainGateArguments {
  ModelArguments model{kDefaultDetector};
  TrainGateOptions options;
  std::vector<std::filesystem::path> videos;
  std::filesystem::path output;
  std::string labels = "auto";
};
int train_gate(TrainGateArguments arguments);

int info(const ModelArguments& arguments);

}  // namespace offramp::cli
