#include "offramp/classifier.h"

#include <c10/core/GradMode.h>

#include "nets/model_parts.h"
#include "offramp/agreement_policy.h"
#include "ops/parallel.h"
#include "ops/thread_scope.h"

namespace offramp {
namespace {

struct Answer {
  int class_id = -1;
  double confidence = 0;
};

Answer answer_of(const at::Tensor& logits, const std::string& model) {
  const std::span values(logits.const_data_ptr<float>(), logits.numel());
  const auto best = std::max_element(values.begin(), values.end());
  double sum = 0;
  for (const float value : values) sum += std::exp(value - *best);
  if (std::isnan(sum)) throw ModelError(model, " gave NaN logits: its weights are damaged");
  return {static_cast<int>(best - values.begin()), 1 / sum};
}

Plan plan_with(ExitPolicy* policy) { return policy != nullptr ? policy->choose() : Plan{.bypass = true}; }

}  // namespace

bool parse_exit_mode(const std::string& name) {
  if (name != "auto" && name != "off")
    throw InputError("there is no exit mode '", name, "'; expected auto or off");
  return name == "auto";
}

/// One picture's plan, and the answers of the exits that it reached.
struct Classifier::Journey {
  Plan plan;
  Picture picture{};

  std::vector<Answer> answers{};
  std::string error{};
};

Classifier::Classifier(EarlyExitModel model, ClassifyOptions options)
    : model_(std::move(model)), policy_(std::move(options.policy)), threads_(options.threads) {
  const std::vector<ExitInfo> exits = exit_infos(model_.parts().exits());
  resolve_threads(threads_);
  if (!options.exits && policy_) throw InputError("a policy has nothing to decide when exits are off");
  if (!options.exits) return;
  if (!policy_) policy_ = std::make_shared<AgreementPolicy>();
  policy_->attach(exits, model_.parts().identity, 1 - model_.precision_agreement().value_or(1));
}

Classifier::Classifier(const std::string& model, const ClassifyOptions& options)
    : Classifier(EarlyExitModel::load(model, {.threads = options.threads}), options) {}

int Classifier::decoding_size() const { return model_.parts().crop().decoding_size(); }

void Classifier::travel(std::vector<Journey*> journeys) const {
  const c10::NoGradGuard no_gradients;
  const EarlyExitModel::Parts& model = model_.parts();
  const auto input_at = [&](int size) {
    std::vector<FrameView> views;
    views.reserve(journeys.size());
    for (const Journey* journey : journeys) views.push_back(journey->picture.view);
    return model.crop()(views, size);
  };
  ClassifierPass pass(*model.network.backbone, input_at, &model.tapped_stages);
  for (int exit = 0; !journeys.empty(); ++exit) {
    const bool last = exit + 1 == std::ssize(model.exits());
    const auto asks = [&](const Journey* journey) { return last || !journey->plan.bypass; };
    if (std::ranges::none_of(journeys, asks)) continue;
    const at::Tensor logits = pass.logits(model.exits()[exit]);
    std::vector<int64_t> rows;
    std::vector<Journey*> going_on;
    for (int64_t row = 0; row < std::ssize(journeys); ++row) {
      Journey& journey = *journeys[row];
      if (asks(&journey)) {
        journey.answers.push_back(answer_of(logits[row], model_.name()));
        if (last || journey.plan.leaves(exit, journey.answers.back().confidence)) continue;
      }
      rows.push_back(row);
      going_on.push_back(&journey);
    }
    if (!rows.empty() && rows.size() < journeys.size()) pass.keep_rows(rows);
    journeys = going_on;
  }
}

void Classifier::travel(std::span<Journey> journeys, const LoadPicture& load) const {
  const ThreadScope threads(threads_);
  // A CPU is fastest with a picture to a core, and a GPU with all of them at once.
  const bool together = model_.device() == Device::cuda;
  parallel_tasks(std::ssize(journeys), [&](int64_t index) {
    Journey& journey = journeys[index];
    try {
      journey.picture = load(index);
      journey.picture.view.check();
      if (together) return;
      travel({&journey});
      journey.picture = {};
    } catch (const InputError& error) {
      journey = {.plan = {}, .error = error.what()};
    }
  });
  std::vector<Journey*> loaded;
  for (Journey& journey : journeys) {
    if (together && journey.error.empty()) loaded.push_back(&journey);
  }
  travel(loaded);
}

Classification Classifier::conclude(const Journey& journey) {
  if (journey.answers.empty()) return {.error = journey.error};
  const std::vector<ClassifierExit>& exits = model_.parts().exits();
  const size_t reached = journey.answers.size();
  Answer answer = journey.answers.back();
  if (!journey.plan.bypass) {
    std::array<double, kMaxExits + 1> confidences{};
    std::array<bool, kMaxExits + 1> agrees{};
    for (size_t exit = 0; exit < reached; ++exit) {
      confidences[exit] = journey.answers[exit].confidence;
      agrees[exit] = journey.answers[exit].class_id == answer.class_id;
    }
    const Feedback feedback{std::span(confidences).first(reached),
                            std::span(agrees).first(reached == exits.size() ? reached - 1 : 0)};
    policy_->update(journey.plan, feedback);
    answer = journey.answers[policy_->answering_exit(feedback.confidences)];
  }
  const std::string& exit = (journey.plan.bypass ? exits.back() : exits[reached - 1]).site.name;
  ++stats_.pictures;
  ++stats_.exits[exit];
  return {answer.class_id, model_.labels()[answer.class_id], static_cast<float>(answer.confidence), exit};
}

Classification Classifier::operator()(const FrameView& picture) {
  picture.check();
  const ThreadScope threads(threads_);
  Journey journey{plan_with(policy_.get()), {picture, nullptr}};
  travel({&journey});
  return conclude(journey);
}

std::vector<Classification> Classifier::operator()(std::span<const FrameView> pictures) {
  for (const FrameView& picture : pictures) picture.check();
  std::vector<Classification> results;
  run(
      std::ssize(pictures), [&](int64_t index) { return Picture{pictures[index], nullptr}; },
      [&](int64_t /*index*/, const Classification& result) { results.push_back(result); });
  return results;
}

void Classifier::run(int64_t count, const LoadPicture& load,
                     const std::function<void(int64_t, const Classification&)>& receive) {
  // The policy hears of a group's pictures together. A fixed size keeps the answers the same on any number of
  // cores.
  constexpr int64_t kGroup = 32;
  for (int64_t first = 0; first < count;) {
    // A new policy learns fast, so its first groups are short.
    const int64_t size = policy_ ? std::clamp<int64_t>(policy_->rounds() / 4, 4, kGroup) : kGroup;
    std::vector<Journey> journeys(std::min(size, count - first));
    for (Journey& journey : journeys) journey.plan = plan_with(policy_.get());
    travel(journeys, [&](int64_t index) { return load(first + index); });
    std::vector<Classification> results(journeys.size());
    std::ranges::transform(journeys, results.begin(),
                           [&](const Journey& journey) { return conclude(journey); });
    for (const Classification& result : results) receive(first++, result);
  }
}

Trace record_trace(const EarlyExitModel& model, int64_t count, const LoadPicture& load,
                   std::span<const int> class_ids, int threads, const Progress& progress) {
  if (!class_ids.empty() && std::ssize(class_ids) != count)
    throw InputError("got ", count, " pictures but ", class_ids.size(), " class ids");
  const ThreadScope scope(threads);
  Trace trace{static_cast<int>(model.parts().exits().size()) - 1, !class_ids.empty(), true,
              std::vector<Trace::Row>(count)};
  parallel_with_progress("recording the trace", count, progress, [&](int64_t index) {
    const at::Tensor logits = model.exit_logits(load(index).view);
    const int last = answer_of(logits[trace.exits], model.name()).class_id;
    Trace::Row& row = trace.rows[index];
    for (int exit = 0; exit <= trace.exits; ++exit) {
      const Answer answer = answer_of(logits[exit], model.name());
      row.confidences[exit] = answer.confidence;
      row.correct[exit] = trace.has_correct && answer.class_id == class_ids[index];
      row.agrees[exit] = answer.class_id == last;
    }
  });
  return trace;
}

}  // namespace offramp
