#include "train/native/exit_fitter.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include "base/parallel.h"
#include "offramp/media.h"

namespace offramp {

LinearWeights weights_of(const Linear& layer, int64_t inputs) {
  const at::Tensor bias = layer(at::zeros({1, inputs}))[0].clone();
  return {layer(at::eye(inputs)).sub(bias).t().contiguous(), bias};
}

ExitFitter::ExitFitter(const ModelParts& model, const PictureSet& pictures, std::vector<ExitSite> sites,
                       Progress progress)
    : model_(model),
      sites_(std::move(sites)),
      progress_(std::move(progress)),
      labelled_(!pictures.classes.empty()),
      classes_(labelled_ ? std::ssize(pictures.classes) : model.exits().back().linear->outputs()) {
  constexpr int64_t kPicturesToLearnAnAnswer = 5;
  compute_features(pictures);
  if (labelled_) return;
  class_ids_ = (*model.exits().back().linear)(features_.at(kFullExit).to(at::kFloat)).argmax(1);
  learns_ = std::ssize(pictures.training) >=
            kPicturesToLearnAnAnswer * class_ids_.bincount().count_nonzero().item<int64_t>();
}

void ExitFitter::compute_features(const PictureSet& pictures) {
  constexpr int64_t kMostRows = 16000;
  const int64_t training = std::ssize(pictures.training);
  const int64_t validation = std::ssize(pictures.validation);
  const int64_t views = 2 * (training + validation) <= kMostRows ? 2 : 1;
  training_rows_ = views * training;
  validation_rows_ = validation;
  class_ids_ = at::empty({views * (training + validation)}, at::kLong);
  for (const ExitSite& site : sites_) {
    features_[site.name] =
        at::empty({class_ids_.numel(), feature_count(site, *model_.network.backbone)}, at::kHalf);
  }
  const CentreCrop& crop = model_.crop();
  parallel_with_progress("computing features", training + validation, progress_, [&](int64_t index) {
    const c10::NoGradGuard no_gradients;
    const Example& example =
        index < training ? pictures.training[index] : pictures.validation[index - training];
    const Picture picture = read_picture(example.file, crop.decoding_size());
    for (int64_t view = 0; view < views; ++view) {
      const int64_t row =
          index < training ? view * training + index : training_rows_ + view * validation + index - training;
      ClassifierPass pass(*model_.network.backbone, [&](int size) {
        const at::Tensor input = crop(picture.view, size);
        return view == 0 ? input : input.flip(3);
      });
      for (const ExitSite& site : sites_) features_.at(site.name)[row].copy_(pass.pooled(site)[0]);
      class_ids_.mutable_data_ptr<int64_t>()[row] = example.class_id;
    }
  });
}

bool ExitFitter::can_fit(const ExitSite& site) const {
  return learns_ || site.last_stage() == sites_.back().last_stage();
}

TensorMap ExitFitter::fit_weights(const ExitSite& site, int64_t rows) const {
  if (!labelled_ && (!learns_ || site.name == kFullExit)) return {};
  const at::Tensor& features = features_.at(site.name);
  std::vector<int64_t> widths;
  widths.reserve(site.taps.size());
  for (const Tap tap : site.taps)
    widths.push_back(feature_count({"", site.size, {tap}}, *model_.network.backbone));
  // Starting from the model's own layer, a glance still knows the classes that the pictures lack.
  std::optional<LinearWeights> start;
  if (!labelled_ && site.last_stage() == sites_.back().last_stage())
    start = weights_of(*model_.exits().back().linear, features.size(1));
  int64_t steps = 0;
  return fit_softmax(features.narrow(0, 0, rows), widths, class_ids_.narrow(0, 0, rows), classes_, start,
                     [&] { progress_("fitting " + site.name, steps++, 0); });
}

Candidate ExitFitter::fit(const ExitSite& site) const {
  Candidate fitted{{site, model_.exits().back().linear}, {}};
  const TensorMap tensors = fit_weights(site, training_rows_);
  const at::Tensor features =
      features_.at(site.name).narrow(0, training_rows_, validation_rows_).to(at::kFloat);
  if (!tensors.empty()) {
    fitted.exit.linear =
        std::make_shared<Linear>(read_exit_layer(Weights(tensors, site.name), features.size(1), {}));
  }
  const at::Tensor logits = (*fitted.exit.linear)(features);
  fitted.exit.temperature =
      labelled_ || site.name != kFullExit
          ? fit_temperature(logits, class_ids_.narrow(0, training_rows_, validation_rows_))
          : model_.exits().back().temperature;
  fitted.logits = logits.div(fitted.exit.temperature);
  return fitted;
}

}  // namespace offramp
