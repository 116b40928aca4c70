#pragma once

#include "pipeline/remote_tail.h"

namespace offramp {

/// One picture's plan, and the answers of the exits that it has reached.
struct Journey {
  Plan plan;
  Picture picture{};
  std::vector<Answer> answers{};
  std::string error{};
  bool served = false;  ///< The last answer is a server's.
  std::string fallback{};
};

/// Takes over a journey that has come to the last layer.
using HandOver = std::function<void(Journey&, const Handover&)>;

/// Takes the journeys, as one batch, from the exit that each has reached to the one that it leaves at.
void travel(const EarlyExitModel& model, std::vector<Journey*> journeys, const HandOver& hand_over = {});

/// Loads each journey's picture and travels, in the way that suits the model's device. A picture that cannot
/// be loaded leaves an error. Pictures are let go unless they are handed over.
void load_and_travel(const EarlyExitModel& model, std::span<Journey* const> journeys, const LoadPicture& load,
                     const HandOver& hand_over = {});

}  // namespace offramp
