#include "streams/classify_task.h"

#include <c10/core/GradMode.h>

#include "backends/native/nets/model_parts.h"
#include "base/parallel.h"

namespace offramp {
namespace {

Handover handover_of(const ClassifyTask& task, int64_t row, const ClassifierPass& pass,
                     const ExitSite& last) {
  const auto [stage, maps] = pass.furthest(last.size);
  const bool enough =
      stage >= 0 && std::ranges::none_of(last.taps, [at = stage](Tap tap) { return tap.stage < at; });
  return enough ? Handover{task.picture, stage, maps.narrow(0, row, 1)} : Handover{task.picture};
}

}  // namespace

Prediction prediction_of(const at::Tensor& logits, const std::string& model) {
  const std::span values(logits.const_data_ptr<float>(), logits.numel());
  const auto best = std::max_element(values.begin(), values.end());
  double sum = 0;
  for (const float value : values) sum += std::exp(value - *best);
  if (std::isnan(sum)) throw ModelError(model, " gave NaN logits: its weights are damaged");
  return {static_cast<int>(best - values.begin()), 1 / sum};
}

void run_exits(const EarlyExitModel& model, std::vector<ClassifyTask*> tasks, const HandOver& hand_over) {
  const c10::NoGradGuard no_gradients;
  const EarlyExitModel::Parts& parts = model.parts();
  const auto input_at = [&](int size) {
    std::vector<FrameView> views;
    views.reserve(tasks.size());
    for (const ClassifyTask* task : tasks) views.push_back(task->picture.view);
    return parts.crop()(views, size);
  };
  ClassifierPass pass(*parts.network.backbone, input_at, &parts.tapped_stages);
  for (int exit = 0; !tasks.empty(); ++exit) {
    const bool last = exit + 1 == std::ssize(parts.exits());
    if (last && hand_over) {
      for (int64_t row = 0; row < std::ssize(tasks); ++row)
        hand_over(*tasks[row], handover_of(*tasks[row], row, pass, parts.exits().back().site));
      return;
    }
    const auto asks = [&](const ClassifyTask* task) {
      return last || (!task->plan.bypass && std::ssize(task->predictions) == exit);
    };
    if (std::ranges::none_of(tasks, asks)) continue;
    const at::Tensor logits = pass.logits(parts.exits()[exit]);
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
    if (!rows.empty() && rows.size() < tasks.size()) pass.keep_rows(rows);
    tasks = going_on;
  }
}

void load_and_run_exits(const EarlyExitModel& model, std::span<ClassifyTask* const> tasks,
                        const LoadPicture& load, const HandOver& hand_over) {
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
