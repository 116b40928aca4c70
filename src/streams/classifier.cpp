#include "offramp/classifier.h"

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/thread_scope.h"
#include "base/parallel.h"
#include "offramp/agreement_policy.h"
#include "streams/offload.h"

namespace offramp {
namespace {

/// `auto` chose its precision for the default agreement, and int8 may be too coarse for a stricter one.
EarlyExitModel exact_enough(EarlyExitModel model, const ExitPolicy* policy) {
  const auto* const promise = dynamic_cast<const AgreementPolicy*>(policy);
  const EarlyExitModel::Parts& parts = model.parts();
  if (promise == nullptr || parts.options.precision != Precision::automatic ||
      model.precision() != Precision::int8 || model.precision_agreement() >= promise->agreement())
    return model;
  return parts.on_cpu(usual_precision(Device::cpu), parts.files);
}

}  // namespace

bool parse_exit_mode(const std::string& name) {
  if (name != "auto" && name != "off")
    throw InputError("there is no exit mode '", name, "'; expected auto or off");
  return name == "auto";
}

Classifier::Classifier(EarlyExitModel model, ClassifyOptions options)
    : model_(exact_enough(std::move(model), options.policy.get())),
      policy_(std::move(options.policy)),
      threads_(options.threads) {
  const std::vector<ExitInfo> exits = exit_infos(model_.parts().exits());
  resolve_threads(threads_);
  if (!options.exits && policy_) throw InputError("a policy has nothing to decide when exits are off");
  if (options.server) offload_ = std::make_shared<Offload>(model_, std::move(options.server), threads_);
  if (!options.exits) return;
  if (!policy_) policy_ = std::make_shared<AgreementPolicy>();
  policy_->attach(exits, model_.parts().identity, 1 - model_.precision_agreement().value_or(1));
}

Classifier::Classifier(const std::string& model, const ClassifyOptions& options)
    : Classifier(EarlyExitModel::load(model, {.threads = options.threads}), options) {}

int Classifier::decoding_size() const { return model_.parts().crop().decoding_size(); }

Plan Classifier::plan() const {
  if (!policy_) return {.bypass = true};
  if (offload_) policy_->set_delay_overhead(offload_->delay_overhead());
  Plan plan = policy_->choose();
  plan.bypass = plan.bypass && !offload_;  // Exits that lose time here still spare the network.
  return plan;
}

Classification Classifier::conclude(const ClassifyTask& task) {
  if (task.predictions.empty()) return {.error = task.error};
  const std::vector<ClassifierExit>& exits = model_.parts().exits();
  const size_t reached = task.predictions.size();
  Prediction answer = task.predictions.back();
  if (!task.plan.bypass) {
    std::array<double, kMaxExits + 1> confidences{};
    std::array<bool, kMaxExits + 1> agrees{};
    for (size_t exit = 0; exit < reached; ++exit) {
      confidences[exit] = task.predictions[exit].confidence;
      agrees[exit] = task.predictions[exit].class_id == answer.class_id;
    }
    const Feedback feedback{std::span(confidences).first(reached),
                            std::span(agrees).first(reached == exits.size() ? reached - 1 : 0)};
    policy_->update(task.plan, feedback);
    answer = task.predictions[policy_->answering_exit(feedback.confidences)];
  }
  const std::string& exit = (task.plan.bypass ? exits.back() : exits[reached - 1]).site.name;
  ++stats_.pictures;
  ++stats_.exits[exit];
  stats_.served += task.served ? 1 : 0;
  stats_.fallbacks += task.fallback.empty() ? 0 : 1;
  return {answer.class_id,
          model_.labels()[answer.class_id],
          static_cast<float>(answer.confidence),
          exit,
          "",
          !offload_     ? ""
          : task.served ? "server"
                        : "device",
          task.fallback};
}

Classification Classifier::operator()(const FrameView& picture) { return classify({picture, nullptr}); }

Classification Classifier::classify(const Picture& picture) {
  picture.view.check();
  Classification result;
  run(
      1, [&](int64_t /*index*/) { return picture; },
      [&](int64_t /*index*/, const Classification& only) { result = only; });
  return result;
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
  if (offload_) {
    return offload_->run(
        count, load, [&] { return plan(); },
        [&](int64_t index, const ClassifyTask& task) { receive(index, conclude(task)); });
  }
  // The policy hears of a group's pictures together. A fixed size keeps the predictions the same on any
  // number of cores.
  constexpr int64_t kGroup = 32;
  for (int64_t first = 0; first < count;) {
    // A new policy learns fast, so its first groups are short.
    const int64_t size = policy_ ? std::clamp<int64_t>(policy_->rounds() / 4, 4, kGroup) : kGroup;
    std::vector<ClassifyTask> tasks(std::min(size, count - first));
    std::vector<ClassifyTask*> group;
    for (ClassifyTask& task : tasks) {
      task.plan = plan();
      group.push_back(&task);
    }
    {
      const ThreadScope threads(threads_);
      load_and_run_exits(model_, group, [&](int64_t index) { return load(first + index); });
    }
    std::vector<Classification> results(tasks.size());
    std::ranges::transform(tasks, results.begin(), [&](const ClassifyTask& task) { return conclude(task); });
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
    const int last = prediction_of(logits[trace.exits], model.name()).class_id;
    Trace::Row& row = trace.rows[index];
    for (int exit = 0; exit <= trace.exits; ++exit) {
      const Prediction answer = prediction_of(logits[exit], model.name());
      row.confidences[exit] = answer.confidence;
      row.correct[exit] = trace.has_correct && answer.class_id == class_ids[index];
      row.agrees[exit] = answer.class_id == last;
    }
  });
  return trace;
}

}  // namespace offramp
