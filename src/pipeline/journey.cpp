#include "pipeline/journey.h"

#include <c10/core/GradMode.h>

#include "nets/model_parts.h"
#include "ops/parallel.h"

namespace offramp {
namespace {

Handover handover_of(const Journey& journey, int64_t row, const ClassifierPass& pass, const ExitSite& last) {
  const auto [stage, maps] = pass.furthest(last.size);
  const bool enough =
      stage >= 0 && std::ranges::none_of(last.taps, [at = stage](Tap tap) { return tap.stage < at; });
  return enough ? Handover{journey.picture, stage, maps.narrow(0, row, 1)} : Handover{journey.picture};
}

}  // namespace

Answer answer_of(const at::Tensor& logits, const std::string& model) {
  const std::span values(logits.const_data_ptr<float>(), logits.numel());
  const auto best = std::max_element(values.begin(), values.end());
  double sum = 0;
  for (const float value : values) sum += std::exp(value - *best);
  if (std::isnan(sum)) throw ModelError(model, " gave NaN logits: its weights are damaged");
  return {static_cast<int>(best - values.begin()), 1 / sum};
}

void travel(const EarlyExitModel& model, std::vector<Journey*> journeys, const HandOver& hand_over) {
  const c10::NoGradGuard no_gradients;
  const EarlyExitModel::Parts& parts = model.parts();
  const auto input_at = [&](int size) {
    std::vector<FrameView> views;
    views.reserve(journeys.size());
    for (const Journey* journey : journeys) views.push_back(journey->picture.view);
    return parts.crop()(views, size);
  };
  ClassifierPass pass(*parts.network.backbone, input_at, &parts.tapped_stages);
  for (int exit = 0; !journeys.empty(); ++exit) {
    const bool last = exit + 1 == std::ssize(parts.exits());
    if (last && hand_over) {
      for (int64_t row = 0; row < std::ssize(journeys); ++row)
        hand_over(*journeys[row], handover_of(*journeys[row], row, pass, parts.exits().back().site));
      return;
    }
    const auto asks = [&](const Journey* journey) {
      return last || (!journey->plan.bypass && std::ssize(journey->answers) == exit);
    };
    if (std::ranges::none_of(journeys, asks)) continue;
    const at::Tensor logits = pass.logits(parts.exits()[exit]);
    std::vector<int64_t> rows;
    std::vector<Journey*> going_on;
    for (int64_t row = 0; row < std::ssize(journeys); ++row) {
      Journey& journey = *journeys[row];
      if (asks(&journey)) {
        journey.answers.push_back(answer_of(logits[row], model.name()));
        if (last || journey.plan.leaves(exit, journey.answers.back().confidence)) {
          journey.picture = {};
          continue;
        }
      }
      rows.push_back(row);
      going_on.push_back(&journey);
    }
    if (!rows.empty() && rows.size() < journeys.size()) pass.keep_rows(rows);
    journeys = going_on;
  }
}

void load_and_travel(const EarlyExitModel& model, std::span<Journey* const> journeys, const LoadPicture& load,
                     const HandOver& hand_over) {
  // A CPU is fastest with a picture to a core, and a GPU with all of them at once.
  const bool together = model.device() == Device::cuda;
  parallel_tasks(std::ssize(journeys), [&](int64_t index) {
    Journey& journey = *journeys[index];
    try {
      journey.picture = load(index);
      journey.picture.view.check();
      if (!together) travel(model, {&journey}, hand_over);
    } catch (const InputError& error) {
      journey = {.plan = {}, .error = error.what()};
    }
  });
  if (!together) return;
  std::vector<Journey*> loaded(journeys.begin(), journeys.end());
  std::erase_if(loaded, [](const Journey* journey) { return !journey->error.empty(); });
  travel(model, loaded, hand_over);
}

}  // namespace offramp
