#include "convert.h"
#include "offramp/agreement_policy.h"
#include "offramp/error.h"
#include "offramp/learners.h"
#include "offramp/trace.h"

namespace offramp::python {
namespace {

template <class Value>
using Matrix = py::array_t<Value, py::array::c_style | py::array::forcecast>;

template <class Policy, class... Arguments>
std::shared_ptr<Policy> make(Arguments... arguments, int exits) {
  auto policy = std::make_shared<Policy>(arguments...);
  policy->attach(std::vector<ExitInfo>(checked("the number of exits", exits, 1, kMaxExits)));
  return policy;
}

void update(ExitPolicy& policy, const Plan& plan, const std::vector<double>& confidences,
            const std::vector<bool>& agrees) {
  std::array<bool, kMaxExits> flags{};
  std::copy_n(agrees.begin(), checked("the number of agreements", agrees.size(), 0, kMaxExits),
              flags.begin());
  policy.update(plan, {confidences, std::span(flags).first(agrees.size())});
}

void bind_plan(py::module_& module) {
  py::class_<Plan>(module, "Plan",
                   "A policy's decision for one input. Hand it back with the feedback, at any later time.")
      .def_property_readonly(
          "threshold", [](const Plan& plan) { return plan.thresholds[0]; }, "Of the first exit.")
      .def_readonly("thresholds", &Plan::thresholds)
      .def_readonly("audit", &Plan::audit)
      .def_readonly("bypass", &Plan::bypass)
      .def_readonly("round", &Plan::round)
      .def(
          "leaves",
          [](const Plan& plan, double confidence, int exit) {
            return plan.leaves(checked("the exit", exit, 0, kMaxExits - 1),
                               checked("the confidence", confidence, 0, 1));
          },
          "confidence"_a, "exit"_a = 0, "Whether an input with this confidence leaves at this exit.")
      .def("__repr__", [](const Plan& p) {
        return py::str("Plan(round={}, threshold={:.3f}, audit={})")
            .format(p.round, p.thresholds[0], p.audit);
      });
}

void bind_policy_classes(py::module_& module) {
  py::class_<ExitPolicy, std::shared_ptr<ExitPolicy>>(
      module, "ExitPolicy", "Decides when inputs leave a classifier, from anybody's confidences.")
      .def("choose", &ExitPolicy::choose)
      .def("update", &update, "plan"_a, "confidences"_a, "agrees"_a = py::list(),
           "`confidences` has those of the exits reached, and the last layer's if the input got there.\n"
           "In that case `agrees` says whether each exit gave the last layer's answer; only AgreementPolicy "
           "needs it.")
      .def("save", &ExitPolicy::save, "path"_a)
      .def("load", &ExitPolicy::load, "path"_a)
      .def_property_readonly("name", &ExitPolicy::name)
      .def_property_readonly("overhead", &ExitPolicy::overhead)
      .def_property("delay_overhead", &ExitPolicy::delay_overhead, &ExitPolicy::set_delay_overhead,
                    "What getting to the last layer costs at present on top of the overhead.")
      .def_property_readonly("exit_count", &ExitPolicy::exit_count)
      .def_property_readonly("rounds", &ExitPolicy::rounds);
  py::class_<UCB1, ExitPolicy, std::shared_ptr<UCB1>>(module, "UCB1", "AdaEE's published learner.")
      .def(py::init(&make<UCB1, double, double>), "overhead"_a, "c"_a = 1.0, py::kw_only(), "exits"_a = 1);
  py::class_<GainLearner, ExitPolicy, std::shared_ptr<GainLearner>>(module, "GainLearner",
                                                                    "The default learner for AdaEE's reward.")
      .def(py::init(&make<GainLearner, double>), "overhead"_a, py::kw_only(), "exits"_a = 1)
      .def_property_readonly("changes", &GainLearner::changes);
  py::class_<FixedThreshold, ExitPolicy, std::shared_ptr<FixedThreshold>>(module, "FixedThreshold")
      .def(py::init(&make<FixedThreshold, double, std::optional<double>>), "threshold"_a,
           "overhead"_a = py::none(), py::kw_only(), "exits"_a = 1);
  py::class_<RandomThreshold, ExitPolicy, std::shared_ptr<RandomThreshold>>(module, "RandomThreshold")
      .def(py::init(&make<RandomThreshold, double, uint64_t>), "overhead"_a, "seed"_a = 0, py::kw_only(),
           "exits"_a = 1);
  py::class_<AgreementPolicy, ExitPolicy, std::shared_ptr<AgreementPolicy>>(
      module, "AgreementPolicy",
      "Exits as early as it can while giving the whole model's answer on this share of inputs.")
      .def(py::init(&make<AgreementPolicy, double, uint64_t>), "agreement"_a = AgreementPolicy::kAgreement,
           "seed"_a = 0, py::kw_only(), "exits"_a = 1)
      .def_property_readonly("estimated_agreement", &AgreementPolicy::estimated_agreement)
      .def_property_readonly("audits", &AgreementPolicy::audits);
}

Trace make_trace(const Matrix<double>& confidence, const std::optional<Matrix<bool>>& correct,
                 const std::optional<Matrix<bool>>& agrees) {
  const auto fits = [&](const auto& flags) {
    return !flags || (flags->ndim() == 2 && flags->shape(0) == confidence.shape(0) &&
                      flags->shape(1) == confidence.shape(1));
  };
  if (confidence.ndim() != 2 || !fits(correct) || !fits(agrees))
    throw InputError("expected arrays of one shape, (inputs, exits + 1)");
  Trace trace{static_cast<int>(checked("the number of exits", confidence.shape(1) - 1, 1, kMaxExits)),
              correct.has_value(), agrees.has_value(), std::vector<Trace::Row>(confidence.shape(0))};
  for (py::ssize_t row = 0; row < confidence.shape(0); ++row) {
    for (int exit = 0; exit <= trace.exits; ++exit) {
      trace.rows[row].confidences[exit] = checked("a confidence", confidence.at(row, exit), 0, 1);
      trace.rows[row].correct[exit] = correct && correct->at(row, exit);
      trace.rows[row].agrees[exit] = exit == trace.exits || (agrees && agrees->at(row, exit));
    }
  }
  return trace;
}

template <class Value>
py::array_t<Value> table(const Trace& trace, std::array<Value, kMaxExits + 1> Trace::Row::* field) {
  py::array_t<Value> values({std::ssize(trace.rows), py::ssize_t{trace.exits} + 1});
  Value* out = values.mutable_data();
  for (const Trace::Row& row : trace.rows) out = std::copy_n((row.*field).begin(), trace.exits + 1, out);
  return values;
}

void bind_replay(py::module_& module) {
  py::class_<Trace>(
      module, "Trace",
      "What every exit and the last layer said about a set of inputs, as (inputs, exits + 1) arrays.")
      .def(py::init(&make_trace), "confidence"_a, "correct"_a = py::none(), "agrees"_a = py::none())
      .def_static("read", &Trace::read, "path"_a)
      .def("write", &Trace::write, "path"_a)
      .def("__len__", [](const Trace& trace) { return trace.rows.size(); })
      .def_property_readonly("confidence", [](const Trace& t) { return table(t, &Trace::Row::confidences); })
      .def_property_readonly("correct",
                             [](const Trace& t) {
                               return t.has_correct ? std::optional(table(t, &Trace::Row::correct))
                                                    : std::nullopt;
                             })
      .def_property_readonly("agrees", [](const Trace& t) {
        return t.has_agrees ? std::optional(table(t, &Trace::Row::agrees)) : std::nullopt;
      });
  const auto each_round = [](auto field) {
    return [field](const ReplayResult& result) { return column(result.history, field); };
  };
  py::class_<ReplayResult>(module, "ReplayResult")
      .def_readonly("regret", &ReplayResult::regret)
      .def_readonly("best_thresholds", &ReplayResult::best_thresholds)
      .def_readonly("best_reward", &ReplayResult::best_reward)
      .def_readonly("mean_reward", &ReplayResult::mean_reward)
      .def_readonly("exit_rate", &ReplayResult::exit_rate)
      .def_readonly("accuracy", &ReplayResult::accuracy)
      .def_readonly("agreement", &ReplayResult::agreement)
      .def_property_readonly("threshold_by_round", each_round(&ReplayRound::threshold))
      .def_property_readonly("regret_by_round", each_round(&ReplayRound::regret))
      .def_property_readonly("exit_by_round", each_round(&ReplayRound::exit))
      .def_property_readonly("correct_by_round", each_round(&ReplayRound::correct))
      .def_property_readonly("agrees_by_round", each_round(&ReplayRound::agrees));
  module.def(
      "replay",
      [](ExitPolicy& policy, const Trace& trace, int64_t rounds, uint64_t seed, bool in_order, int batch) {
        return replay(policy, trace, {rounds, seed, in_order, true, interruptible(), batch});
      },
      "policy"_a, "trace"_a, "rounds"_a = ReplayOptions{}.rounds, py::kw_only(), "seed"_a = 0,
      "in_order"_a = false, "batch"_a = 1,
      "Plays a policy on a trace. The policy goes on from where it is, so a second call is a change of "
      "context.");
}

}  // namespace

void bind_exit_policies(py::module_& module) {
  bind_plan(module);
  bind_policy_classes(module);
  bind_replay(module);
}

}  // namespace offramp::python
