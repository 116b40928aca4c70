#include "backends/native/nets/native_classifier.h"

#include <c10/core/GradMode.h>

#include "backends/native/ops/torch_threads.h"

namespace offramp {
namespace {

class NativePass : public ClassifierModel::Pass {
 public:
  NativePass(const ModelParts& parts, std::vector<FrameView> pictures)
      : parts_(parts),
        pictures_(std::move(pictures)),
        pass_(
            *parts.network.backbone, [this](int size) { return parts_.crop()(pictures_, size); },
            &parts.tapped_stages) {}

  Logits logits(int exit) override {
    const c10::NoGradGuard no_gradients;
    const at::Tensor values = pass_.logits(parts_.exits().at(exit));
    if (parts_.backend.precision == Precision::f16) check_half_results(values);
    Logits rows(values.size(0));
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      const float* const first = values.const_data_ptr<float>() + row * values.stride(0);
      rows[row].assign(first, first + values.size(1));
    }
    return rows;
  }

  void keep_rows(const std::vector<int64_t>& rows) override {
    const c10::NoGradGuard no_gradients;
    pass_.keep_rows(rows);
    for (size_t kept = 0; kept < rows.size(); ++kept) pictures_[kept] = pictures_[rows[kept]];
    pictures_.resize(rows.size());
  }

  ResumePoint resume_point(int64_t row) const {
    const ExitSite& last = parts_.exits().back().site;
    const auto [stage, maps] = pass_.furthest(last.size);
    const bool enough =
        stage >= 0 && std::ranges::none_of(last.taps, [at = stage](Tap tap) { return tap.stage < at; });
    return enough ? ResumePoint{stage, maps.narrow(0, row, 1)} : ResumePoint{};
  }

 private:
  const ModelParts& parts_;
  std::vector<FrameView> pictures_;
  ClassifierPass pass_;
};

}  // namespace

int NativeClassifier::usual_threads() const { return torch_threads(0); }

Logits NativeClassifier::logits(std::span<const FrameView> pictures) const {
  return start({pictures.begin(), pictures.end()})->logits(static_cast<int>(parts_.exits().size()) - 1);
}

std::unique_ptr<ClassifierModel::Pass> NativeClassifier::start(std::vector<FrameView> pictures) const {
  return std::make_unique<NativePass>(parts_, std::move(pictures));
}

// `auto` chose its precision for the default agreement, and int8 may be too coarse for a stricter one.
std::optional<Model> NativeClassifier::finer_for(double agreement) const {
  if (parts_.options.precision != Precision::automatic || info().precision != Precision::int8 ||
      info().precision_agreement >= agreement)
    return std::nullopt;
  return parts_.on_cpu(usual_precision(Device::cpu), parts_.files);
}

ResumePoint resume_point(const ClassifierModel::Pass& pass, int64_t row) {
  return dynamic_cast<const NativePass&>(pass).resume_point(row);
}

}  // namespace offramp
