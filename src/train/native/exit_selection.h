#pragma once

#include "backends/native/nets/model_parts.h"

namespace offramp {

/// The sites that `names` asks for; without names, all that are worth trying. Glances come first, smallest
/// first, and then branches. Glances get `glance_taps`.
std::vector<ExitSite> exit_sites(const ModelParts& model, const std::vector<std::string>& names,
                                 const std::vector<Tap>& glance_taps);

/// The last stage, with the middle ones on a coarse grid: together they tell classes apart best.
std::vector<Tap> rich_taps(const ModelParts& model);

struct Candidate {
  ClassifierExit exit;
  at::Tensor logits;  ///< On the validation split.
};

/// Times the candidates on `picture`, plays the agreement policy on the validation split with each set of
/// them (or only with all, if `keep_all`), and returns the fastest with its costs and evidence. The last
/// candidate is the last layer, and ends the result too.
std::vector<ClassifierExit> select_exits(const ModelParts& model, const std::vector<Candidate>& candidates,
                                         const FrameView& picture, double agreement, bool keep_all,
                                         const Progress& progress);

}  // namespace offramp
