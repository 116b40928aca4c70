#pragma once

#include <span>

#include "base/stopwatch.h"
#include "http/server.h"
#include "offramp/model.h"

namespace offramp {

/// A request for inference that the server has accepted.
struct InferenceJob {
  const HttpRequest* request;
  HttpReply reply;
  Stopwatch since_accepted{};
};

/// The protocol's description of a served model.
std::string describe_model(const EarlyExitModel& model, const std::string& name);

/// Runs the jobs' inputs as one batch and replies to each job. A bad one harms no other. Returns the number
/// of inputs that ran.
int64_t run_inference(const EarlyExitModel& model, const std::string& name, std::span<InferenceJob> jobs);

}  // namespace offramp
