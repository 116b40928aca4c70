#pragma once

#include <map>

#include "nets/model_config.h"
#include "nets/network.h"
#include "nets/teem.h"
#include "offramp/model.h"
#include "store/model_files.h"

namespace offramp {

struct EarlyExitModel::Parts {
  std::string name;
  ModelFiles files;
  ModelConfig config;
  Network network;
  std::map<int, Teem> teems{};  ///< By stage.
};

}  // namespace offramp
