#include "backends/native/nets/network.h"

#include "backends/native/ops/cuda.h"

namespace offramp {
namespace {

class CudaBackbone : public Backbone {
 public:
  CudaBackbone(std::unique_ptr<const Backbone> layers, const Backend& backend)
      : layers_(std::move(layers)), backend_(backend) {
    stages_ = layers_->stages();
  }

  at::Tensor run_stage(int stage, const at::Tensor& input) const override {
    return run_stages(stage, stage, input);
  }

  at::Tensor run_stages(int first, int last, const at::Tensor& input) const override {
    return graphs_.run(first * static_cast<int>(stages_.size()) + last, backend_.place(input),
                       [&](const at::Tensor& maps) { return layers_->run_stages(first, last, maps); });
  }

 private:
  std::unique_ptr<const Backbone> layers_;
  Backend backend_;
  GraphCache graphs_;
};

}  // namespace

at::Tensor Backbone::run_stages(int first, int last, const at::Tensor& input) const {
  at::Tensor maps = input;
  for (int stage = first; stage <= last; ++stage) maps = run_stage(stage, maps);
  return maps;
}

std::unique_ptr<const Backbone> on_cuda(std::unique_ptr<const Backbone> layers, const Backend& backend) {
  return std::make_unique<CudaBackbone>(std::move(layers), backend);
}

}  // namespace offramp
