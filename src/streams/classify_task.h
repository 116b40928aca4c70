#pragma once

#include "streams/remote_tail.h"

namespace offramp {

/// One picture's plan, and the predictions of the exits that it has reached.
struct ClassifyTask {
  Plan plan;
  Picture picture{};
  std::vector<Prediction> predictions{};
  std::string error{};
  bool served = false;  ///< The last answer is a server's.
  std::string fallback{};
};

Logits checked_logits(const Model& model, ClassifierModel::Pass& pass, int exit, size_t pictures);

/// Takes over a task that has come to the last layer.
using HandOver = std::function<void(ClassifyTask&, const Handover&)>;

/// Takes the tasks, as one batch, from the exit that each has reached to the one that it leaves at.
void run_exits(const Model& model, std::vector<ClassifyTask*> tasks, const HandOver& hand_over = {});

/// Loads each task's picture and runs its exits, in the way that suits the model's device. A picture that
/// cannot be loaded leaves an error. Pictures are let go unless they are handed over.
void load_and_run_exits(const Model& model, std::span<ClassifyTask* const> tasks, const LoadPicture& load,
                        const HandOver& hand_over = {});

}  // namespace offramp
