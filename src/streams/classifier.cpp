#include "offramp/classifier.h"

#include "base/parallel.h"
#include "base/threads.h"
#include "offramp/agreement_policy.h"
#include "offramp/error.h"
#include "streams/offload.h"

namespace offramp {
namespace {

Model exact_enough(const Model& model, const ExitPolicy* policy) {
  const auto* const promise = dynamic_cast<const AgreementPolicy*>(policy);
  return promise == nullptr ? model : model.classifier().finer_for(promise->agreement()).value_or(model);
}

}  // namespace

bool parse_exit_mode(const std::string& name) {
  if (name != "auto" && name != "off")
    throw InputError("there is no exit mode '", name, "'; expected auto or off");
  return name == "auto";
}

Classifier::Classifier(const Model& model, ClassifyOptions options)
    : model_(exact_enough(model, options.policy.get())),
      policy_(std::move(options.policy)),
      threads_(options.threads) {
  const std::vector<ExitInfo> exits = model_.classifier().early_exits();
  if (exits.size() != model_.exit_names().size())
    throw ModelError(model_.name(), " has ", exits.size(), " early exits, but names ",
                     model_.exit_names().size());
  resolve_threads(threads_);
  if (!options.exits && policy_) throw InputError("a policy has nothing to decide when exits are off");
  if (options.server) offload_ = std::make_shared<Offload>(model_, std::move(options.server), threads_);
  if (!options.exits || (exits.empty() && !policy_)) return;
  if (!policy_) policy_ = std::make_shared<AgreementPolicy>();
  policy_->attach(exits, model_.info().identity, 1 - model_.precision_agreement().value_or(1));
}

Classifier::Classifier(const std::string& model, const ClassifyOptions& options)
    : Classifier(open_model(model, {.threads = options.threads}), options) {}

int Classifier::decoding_size() const { return model_.classifier().decoding_size(); }

Plan Classifier::plan() const {
  if (!policy_) return {.bypass = true};
  if (offload_) policy_->set_delay_overhead(offload_->delay_overhead());
  Plan plan = policy_->choose();
  plan.bypass = plan.bypass && !offload_;  // Exits that lose time here still spare the network.
  return plan;
}

Classification Classifier::conclude(const ClassifyTask& task) {
  if (task.predictions.empty()) return {.error = task.error};
  const std::vector<std::string>& early_exits = model_.exit_names();
  const size_t reached = task.predictions.size();
  Prediction prediction = task.predictions.back();
  if (!task.plan.bypass) {
    std::array<double, kMaxExits + 1> confidences{};
    std::array<bool, kMaxExits + 1> agrees{};
    for (size_t exit = 0; exit < reached; ++exit) {
      confidences[exit] = task.predictions[exit].confidence;
      agrees[exit] = task.predictions[exit].class_id == prediction.class_id;
    }
    const Feedback feedback{std::span(confidences).first(reached),
                            std::span(agrees).first(reached > early_exits.size() ? reached - 1 : 0)};
    policy_->update(task.plan, feedback);
    prediction = task.predictions[policy_->answering_exit(feedback.confidences)];
  }
  const std::string exit =
      task.plan.bypass || reached > early_exits.size() ? kFullExit : early_exits[reached - 1];
  ++stats_.pictures;
  ++stats_.exits[exit];
  stats_.served += task.served ? 1 : 0;
  stats_.fallbacks += task.fallback.empty() ? 0 : 1;
  return {prediction.class_id,
          model_.labels()[prediction.class_id],
          static_cast<float>(prediction.confidence),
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
  // The policy hears of a group's pictures together. A fixed size keeps the answers the same on any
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
      const ThreadScope threads(model_.threads(threads_));
      load_and_run_exits(model_, group, [&](int64_t index) { return load(first + index); });
    }
    std::vector<Classification> results(tasks.size());
    std::ranges::transform(tasks, results.begin(), [&](const ClassifyTask& task) { return conclude(task); });
    for (const Classification& result : results) receive(first++, result);
  }
}

Trace record_trace(const Model& model, int64_t count, const LoadPicture& load, std::span<const int> class_ids,
                   int threads, const Progress& progress) {
  if (!class_ids.empty() && std::ssize(class_ids) != count)
    throw InputError("got ", count, " pictures but ", class_ids.size(), " class ids");
  const ThreadScope scope(model.threads(threads));
  Trace trace{static_cast<int>(model.classifier().early_exits().size()), !class_ids.empty(), true,
              std::vector<Trace::Row>(count)};
  parallel_with_progress("recording the trace", count, progress, [&](int64_t index) {
    const Picture picture = load(index);
    picture.view.check();
    const std::unique_ptr<ClassifierModel::Pass> pass = model.classifier().start({picture.view});
    std::array<Prediction, kMaxExits + 1> predictions;
    for (int exit = 0; exit <= trace.exits; ++exit)
      predictions.at(exit) = prediction_of(checked_logits(model, *pass, exit, 1)[0], model.name());
    const int last = predictions[trace.exits].class_id;
    Trace::Row& row = trace.rows[index];
    for (int exit = 0; exit <= trace.exits; ++exit) {
      const Prediction& prediction = predictions[exit];
      row.confidences[exit] = prediction.confidence;
      row.correct[exit] = trace.has_correct && prediction.class_id == class_ids[index];
      row.agrees[exit] = prediction.class_id == last;
    }
  });
  return trace;
}

}  // namespace offramp
