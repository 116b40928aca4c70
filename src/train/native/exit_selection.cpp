#include "train/native/exit_selection.h"

#include <bit>
#include <cmath>

#include "backends/native/ops/torch_threads.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "offramp/agreement_policy.h"
#include "offramp/trace.h"

namespace offramp {
namespace {

/// The finest grid, up to 4x4, that gives at most `features`.
Tap gridded(const ModelParts& model, int stage, double features) {
  const auto channels = static_cast<double>(model.network.backbone->stages()[stage].channels);
  return {stage, std::clamp(static_cast<int>(std::sqrt(features / channels)), 1, 4)};
}

/// Each candidate's time from the picture to its logits, as a share of the last one's.
std::vector<double> measure_costs(const ModelParts& model, const std::vector<Candidate>& candidates,
                                  const FrameView& picture, const Progress& progress) {
  constexpr int kRepeats = 15;
  const ThreadScope one_picture_to_a_core(torch_threads(1));
  std::vector<double> seconds(candidates.size(), INFINITY);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    progress("timing the exits", repeat, kRepeats);
    for (size_t index = 0; index < candidates.size(); ++index) {
      const Stopwatch clock;
      model.start_pass(picture).logits(candidates[index].exit);
      seconds[index] = std::min(seconds[index], clock.seconds());
    }
  }
  for (double& time : seconds) time /= seconds.back();
  return seconds;
}

struct Cascade {
  std::vector<ClassifierExit> exits;
  double mean_cost = INFINITY;
};

Cascade try_cascade(const std::vector<Candidate>& candidates, const std::vector<double>& costs,
                    unsigned chosen, double agreement) {
  constexpr int64_t kRounds = 20000;
  constexpr double kLeastCost = 0.01;
  const at::Tensor whole_answers = candidates.back().logits.argmax(1);
  Trace trace{std::popcount(chosen), false, true, std::vector<Trace::Row>(whole_answers.numel())};
  Cascade cascade;
  std::map<int, double> paid;  // For the pass at each size.
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (index + 1 < candidates.size() && (chosen >> index & 1) == 0) continue;
    const size_t column = cascade.exits.size();
    ClassifierExit& exit = cascade.exits.emplace_back(candidates[index].exit);
    exit.cost = std::max(kLeastCost, costs[index] - std::exchange(paid[exit.site.size], costs[index]));
    const auto [confidences, answers] = candidates[index].logits.softmax(1).max(1);
    const at::Tensor agrees = answers.eq(whole_answers);
    for (size_t row = 0; row < trace.rows.size(); ++row) {
      trace.rows[row].confidences[column] = confidences.const_data_ptr<float>()[row];
      trace.rows[row].agrees[column] = agrees.const_data_ptr<bool>()[row];
    }
  }

  AgreementPolicy policy(agreement);
  std::vector<ExitInfo> infos = exit_infos(cascade.exits);
  infos[0].cost = 0;  // Or the policy would hide a poor cascade by going round it.
  policy.attach(infos);
  const std::vector<ReplayRound> history =
      replay(policy, trace, {.rounds = kRounds, .keep_rounds = true}).history;
  cascade.mean_cost = 0;
  for (const ReplayRound& round : history) {
    for (int exit = 0; exit <= round.exit; ++exit) cascade.mean_cost += cascade.exits[exit].cost / kRounds;
  }
  const Plan settled = policy.choose();
  for (const Trace::Row& row : trace.rows) {
    for (int exit = 0; exit < trace.exits; ++exit) {
      cascade.exits[exit].evidence.add(row.confidences[exit], row.agrees[exit]);
      if (row.confidences[exit] >= settled.thresholds[exit]) break;
    }
  }
  return cascade;
}

}  // namespace

std::vector<Tap> rich_taps(const ModelParts& model) {
  std::vector<Tap> taps{{static_cast<int>(model.network.backbone->stages().size()) - 1}};
  for (const int stage : model.layout().middle_stages) taps.push_back(gridded(model, stage, 1100));
  return taps;
}

std::vector<ExitSite> exit_sites(const ModelParts& model, const std::vector<std::string>& names,
                                 const std::vector<Tap>& glance_taps) {
  constexpr int kStep = 32;
  const int size = model.crop().size;
  const std::vector<int>& usual_branches = model.layout().branch_stages;
  std::vector<ExitSite> sites;
  std::vector<std::string> known;
  const auto offer = [&](const ExitSite& site, bool usual) {
    known.push_back(site.name);
    if (names.empty() ? usual : std::ranges::count(names, site.name) > 0) sites.push_back(site);
  };
  for (int side = kStep; side < size; side += kStep) {
    offer({concat("glance", side), side, glance_taps},
          side * 4 > size && side * 4 < size * 3 && sites.size() < 4);
  }
  for (int stage = 0; stage + 1 < std::ssize(model.network.backbone->stages()); ++stage) {
    if (stage == usual_branches[0]) offer({"paper", size, {{stage}}}, false);
    offer({concat("branch", stage + 1), size, {gridded(model, stage, 4200)}},
          std::ranges::count(usual_branches, stage) > 0);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("there is no exit '", name, "'; expected some of ", join(known));
  }
  if (!names.empty()) checked("the number of exits", std::ssize(sites), 1, kMaxExits);
  return sites;
}

std::vector<ClassifierExit> select_exits(const ModelParts& model, const std::vector<Candidate>& candidates,
                                         const FrameView& picture, double agreement, bool keep_all,
                                         const Progress& progress) {
  constexpr double kPriceOfAnExit = 0.015;  // Each is one more risk to learn, so a near tie goes to fewer.
  const std::vector<double> costs = measure_costs(model, candidates, picture, progress);
  const unsigned all = (1U << (candidates.size() - 1)) - 1;
  Cascade best;
  for (unsigned chosen = keep_all ? all : 1; chosen <= all; ++chosen) {
    progress("picking the exits", chosen, all);
    if (std::popcount(chosen) > kMaxExits) continue;
    Cascade cascade = try_cascade(candidates, costs, chosen, agreement);
    cascade.mean_cost += kPriceOfAnExit * std::popcount(chosen);
    if (cascade.mean_cost < best.mean_cost) best = std::move(cascade);
  }
  return best.exits;
}

}  // namespace offramp
