#pragma once

#include "train/native/exit_selection.h"
#include "train/native/picture_set.h"
#include "train/native/softmax_fit.h"

namespace offramp {

/// The weights of a prepared layer with this many inputs.
LinearWeights weights_of(const Linear& layer, int64_t inputs);

/// Fits linear exits on the pooled features of a frozen backbone, which it computes once.
class ExitFitter {
 public:
  /// The last of `sites` is the last layer's.
  ExitFitter(const ModelParts& model, const PictureSet& pictures, std::vector<ExitSite> sites,
             Progress progress);

  /// Whether the site can have an exit. Without labels, a branch needs enough pictures of each answer.
  bool can_fit(const ExitSite& site) const;
  /// Fits on the training split, and calibrates on the validation split.
  Candidate fit(const ExitSite& site) const;
  /// Fits on both splits. There are no tensors for an exit that shares the last layer.
  TensorMap refit(const ExitSite& site) const { return fit_weights(site, class_ids_.numel()); }

 private:
  void compute_features(const PictureSet& pictures);
  TensorMap fit_weights(const ExitSite& site, int64_t rows) const;

  const ModelParts& model_;
  std::vector<ExitSite> sites_;
  Progress progress_;
  bool labelled_;
  bool learns_ = true;
  int64_t classes_;
  // The rows are the training pictures and then the validation pictures. If memory allows, each split is
  // followed by its mirror images.
  int64_t training_rows_ = 0, validation_rows_ = 0;
  std::map<std::string, at::Tensor> features_;
  at::Tensor class_ids_;
};

}  // namespace offramp
