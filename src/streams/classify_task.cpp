#include "streams/classify_task.h"

#include <cmath>

#include "base/parallel.h"
#include "offramp/error.h"

namespace offramp {

Prediction prediction_of(std::span<const float> logits, const std::string& model) {
  const auto best = std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const float value : logits) sum += std::exp(value - *best);
  if (std::isnan(sum)) throw ModelError(model, " gave NaN logits: its weights are damaged");
  return {static_cast<int>(best - logits.begin()), 1 / sum};
}

Logits checked_logits(const Model& model, ClassifierModel::Pass& pass, int exit, size_t pictures) {
  Logits logits = pass.logits(exit);
  const auto fits = [&](const auto& row) { return !row.empty() && row.size() == model.labels().size(); };
  if (logits.size() != pictures || !std::ranges::all_of(logits, fits))
    throw ModelError(model.name(), " must give a logit for each of its labels, in a row for each picture");
  return logits;
}

void run_exits(const Model& model, std::vector<ClassifyTask*> tasks, const HandOver& hand_over) {
  std::vector<FrameView> views;
  views.reserve(tasks.size());
  for (const ClassifyTask* task : tasks) views.push_back(task->picture.view);
  const std::unique_ptr<ClassifierModel::Pass> pass = model.classifier().start(std::move(views));
  for (int exit = 0; !tasks.empty(); ++exit) {
    const bool last = exit == std::ssize(model.exit_names());
    if (last && hand_over) {
      for (int64_t row = 0; row < std::ssize(tasks); ++row)
        hand_over(*tasks[row], {tasks[row]->picture, *pass, row});
      return;
    }
    const auto asks = [&](const ClassifyTask* task) {
      return last || (!task->plan.bypass && std::ssize(task->predictions) == exit);
    };
    if (std::ranges::none_of(tasks, asks)) continue;
    const Logits logits = checked_logits(model, *pass, exit, tasks.size());
    std::vector<int64_t> rows;
    std::vector<ClassifyTask*> going_on;
    for (int64_t row = 0; row < std::ssize(tasks); ++row) {
      ClassifyTask& task = *tasks[row];
      if (asks(&task)) {
        task.predictions.push_back(prediction_of(logits[row], model.name()));
        if (last || task.plan.leaves(exit, task.predictions.back().confidence)) {
          task.picture = {};
          continue;
        }
      }
      rows.push_back(row);
      going_on.push_back(&task);
    }
    if (!rows.empty() && rows.size() < tasks.size()) pass->keep_rows(rows);
    tasks = going_on;
  }
}

void load_and_run_exits(const Model& model, std::span<ClassifyTask* const> tasks, const LoadPicture& load,
                        const HandOver& hand_over) {
  // A CPU is fastest with a picture to a core, and a GPU with all of them at once.
  const bool together = model.device() == Device::cuda;
  parallel_tasks(std::ssize(tasks), [&](int64_t index) {
    ClassifyTask& task = *tasks[index];
    try {
      task.picture = load(index);
      task.picture.view.check();
      if (!together) run_exits(model, {&task}, hand_over);
    } catch (const InputError& error) {
      task = {.plan = {}, .error = error.what()};
    }
  });
  if (!together) return;
  std::vector<ClassifyTask*> loaded(tasks.begin(), tasks.end());
  std::erase_if(loaded, [](const ClassifyTask* task) { return !task->error.empty(); });
  run_exits(model, loaded, hand_over);
}

}  // namespace offramp
