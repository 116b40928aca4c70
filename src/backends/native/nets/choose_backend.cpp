#include "backends/native/nets/choose_backend.h"

#include "backends/native/ops/kernels/gemm.h"
#include "offramp/agreement_policy.h"

namespace offramp {
namespace {

Precision fastest_accurate(Device device, const ModelFiles& files) {
  // Rounding flips only near ties, almost as often for the better, so the default agreement keeps top-1
  // within half a point. Trained exits gain more from that budget than int8 does, and so keep half of it.
  const double least_agreement = files.exits ? 0.995 : AgreementPolicy::kAgreement;
  constexpr int64_t kFewestSamples = 100;
  const std::optional<Calibration>& calibration = files.calibration;
  const auto agreement = [&](Precision precision) {
    const bool measured =
        calibration && calibration->samples >= kFewestSamples && calibration->agreement.contains(precision);
    return measured ? std::optional(calibration->agreement.at(precision)) : std::nullopt;
  };
  if (device == Device::cpu && kernels::speeds_up(Precision::int8) &&
      agreement(Precision::int8).value_or(0) >= least_agreement)
    return Precision::int8;
  return agreement(usual_precision(device)).value_or(1) >= least_agreement ? usual_precision(device)
                                                                           : Precision::f32;
}

}  // namespace

Backend choose_backend(const std::string& name, const ModelFiles& files, const LoadOptions& options) {
  Backend backend{options.engine, options.precision, options.device};
  const bool on_gpu = options.device == Device::cuda;
  if (options.precision == Precision::automatic) {
    backend.precision =
        options.engine == Engine::reference ? Precision::f32 : fastest_accurate(options.device, files);
  }
  if (options.engine == Engine::reference && (on_gpu || backend.precision != Precision::f32))
    throw ModelError("the reference engine runs only in f32 on the CPU");
  const bool integers = backend.precision == Precision::int8 || backend.precision == Precision::int16;
  if (on_gpu ? integers : backend.precision == Precision::f16) {
    throw ModelError("the device ", to_string(options.device), " does not run ", to_string(backend.precision),
                     "; expected auto, f32, bf16", on_gpu ? " or f16" : ", int16 or int8");
  }
  if (backend.precision == Precision::int8) {
    if (!files.calibration) {
      throw ModelError(name, " has no calibration, so it cannot run in int8; make one with `offramp train ",
                       "calibration PATH... --model ", name, " -o DIR`, then use `--model DIR`");
    }
    backend.statistics = &files.calibration->layers;
  }
  return backend;
}

}  // namespace offramp
