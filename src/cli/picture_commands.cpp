#include <iostream>
#include <thread>

#include "base/json.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/learners.h"

namespace offramp::cli {

std::shared_ptr<ExitPolicy> PolicyArguments::make() const {
  if (threshold) return std::make_shared<FixedThreshold>(*threshold, overhead);
  if (overhead) return make_learner(learner, *overhead, seed);
  return agreement ? std::make_shared<AgreementPolicy>(*agreement, seed) : nullptr;
}

int classify(ClassifyArguments arguments) {
  arguments.job.progress = show_progress;
  arguments.job.warn = warn;
  arguments.job.unreadable = complain;
  arguments.connection.warn = warn;
  if (!arguments.server.empty()) arguments.connection.token = read_token(arguments.token_file);
  PolicyArguments& policy = arguments.policy;
  const bool promises = arguments.exit == "auto" && !policy.threshold && !policy.overhead;
  if (promises && !policy.agreement) policy.agreement = AgreementPolicy::kAgreement;
  Classifier classifier(
      arguments.model.open(promises ? *policy.agreement : 0),
      {parse_exit_mode(arguments.exit), policy.make(), arguments.model.threads,
       arguments.server.empty() ? nullptr : connect(arguments.server, arguments.connection)});
  const Stopwatch clock;
  classify_files(classifier, arguments.job);
  const ClassifyStats& stats = classifier.stats();
  if (stats.pictures > 0) say(pace(stats.pictures, "pictures", clock.seconds(), stats.exits));
  if (classifier.has_server())
    say(concat("The server answered ", stats.served, "; this device stood in for it on ", stats.fallbacks,
               "."));
  return has_complained() ? 1 : 0;
}

int serve(ServeArguments arguments) {
  arguments.options.token = read_token(arguments.token_file);
  arguments.options.threads = arguments.model.threads;
  const Server server(arguments.model.open(), arguments.options);
  say(concat("Serving ", server.model_name(), " at ", server.url()));
  if (!arguments.options.token.empty() && arguments.options.certificate.empty() &&
      arguments.options.host != ServeOptions{}.host)
    warn("without --certificate, the token and the pictures cross the network in the clear");
  while (caught_signal() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return 0;
}

int replay(ReplayArguments arguments) {
  const std::shared_ptr<ExitPolicy> policy = arguments.policy.make();
  if (!policy) throw InputError("say which policy to replay, with --overhead, --threshold or --agreement");
  const Trace trace = Trace::read(arguments.trace);
  arguments.options.seed = arguments.policy.seed;
  arguments.options.progress = show_progress;
  const ReplayResult result = offramp::replay(*policy, trace, arguments.options);
  OrderedJson json = OrderedJson::object();
  if (policy->overhead()) {
    json = {{"regret", result.regret},
            {"best_threshold", result.best_thresholds[0]},
            {"best_thresholds", result.best_thresholds},
            {"best_reward", result.best_reward},
            {"mean_reward", result.mean_reward}};
  }
  json.update(
      {{"policy", policy->name()}, {"rounds", arguments.options.rounds}, {"exit_rate", result.exit_rate}});
  if (result.accuracy) json["accuracy"] = *result.accuracy;
  if (result.agreement) json["agreement"] = *result.agreement;
  std::cout << json << "\n";
  return 0;
}

int train_exits(TrainExitsArguments arguments) {
  arguments.options.threads = arguments.model.threads;
  arguments.options.progress = show_progress;
  arguments.options.warn = warn;
  const ExitsReport report =
      offramp::train_exits(arguments.model.open(), arguments.pictures, arguments.output, arguments.options);
  std::vector<std::string> rates;
  rates.reserve(report.exit_rates.size());
  for (const auto& [name, rate] : report.exit_rates)
    rates.push_back(concat(name, " ", fixed(100 * rate, 0), "%"));
  say(concat("Trained on ", report.trained_on, " pictures. On ", report.held_out.size(), " held out:"));
  if (report.accuracy && report.whole_accuracy) {
    say(concat("  top-1      ", fixed(*report.accuracy, 3), " with exits, ", fixed(*report.whole_accuracy, 3),
               " without"));
  }
  say("  agreement  " + fixed(report.agreement, 3));
  say("  exits      " + join(rates));
  say(concat("  time       ", fixed(report.seconds, 2), " s with exits, ", fixed(report.whole_seconds, 2),
             " s without (", fixed(report.whole_seconds / report.seconds, 2), "x)"));
  say("Use it with --model " + arguments.output.string());
  return 0;
}

}  // namespace offramp::cli
