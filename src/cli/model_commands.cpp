#include <iostream>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

#include "base/installation.h"
#include "base/threads.h"
#include "offramp/error.h"

namespace offramp::cli {

std::string read_token(const fs::path& file) {
  if (file.empty()) {
    const char* const token = std::getenv("OFFRAMP_TOKEN");
    return std::string(trim(token != nullptr ? token : ""));
  }
  const std::string text = read_file(file);
  const std::string_view token =
      trim(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  if (token.empty()) throw InputError("the token file ", file.string(), " is empty");
  return std::string(token);
}

Model ModelArguments::open(double agreement) const {
  Model model = open_model(name, {.precision = parse_precision(precision),
                                  .threads = threads,
                                  .progress = show_progress,
                                  .proposals = proposals,
                                  .preprocessing = preprocessing,
                                  .class_names = class_names,
                                  .device = parse_device(device)});
  if (const double best = model.precision_agreement().value_or(1); best < agreement && precision != "auto") {
    warn(concat("in ", precision, ", the whole model's agreement with f32 is ", fixed(best, 3),
                ", which leaves nothing of ", agreement,
                " for exits; lower --agreement, or use --precision auto"));
  }
  return model;
}

int calibrate(CalibrateArguments arguments) {
  arguments.options.threads = arguments.model.threads;
  arguments.options.progress = show_progress;
  arguments.options.warn = warn;
  const CalibrationReport report =
      offramp::calibrate(arguments.model.open(), arguments.paths, arguments.output, arguments.options);
  say(concat("Agreement with f32 on ", report.samples, " samples:"));
  for (const auto& [precision, agreement] : report.agreement)
    say(concat("  ", to_string(precision), "  ", fixed(agreement, 4)));
  say("Use it with --model " + arguments.output.string());
  return 0;
}

int info(const ModelArguments& arguments) {
  const auto runtime = [](const char* name, const std::string& version) {
    return version.empty() ? concat("without ", name) : concat("built for ", name, " ", version);
  };
  std::cout << "offramp " << version() << ", " << runtime("LibTorch", torch_version()) << ", "
            << runtime("OpenVINO", openvino_version()) << "\n"
            << "kernels: " << instruction_sets().front() << ", " << resolve_threads(arguments.threads)
            << " threads\n"
            << "cache: " << cache_folder().string() << "\n"
            << "catalogue: "
            << (torch_version().empty() ? "needs LibTorch" : join(EarlyExitModel::catalogue())) << "\n";
  if (arguments.name.empty()) {
    check_device(arguments.device);

    std::cout << "precision: " << to_string(usual_precision(parse_device(arguments.device)))
              << ", unless a model's calibration says otherwise\n";
    return 0;
  }
  const Model model = arguments.open();
  const std::optional<double> agreement = model.precision_agreement();
  const ModelInfo& about = model.info();
  std::cout << "model: " << model.name() << "\n"
            << "kind: " << about.family << "\n"
            << "device: " << to_string(model.device())
            << (model.device() == Device::cpu ? ""
                : has_cuda_graphs()           ? ", with graphs"
                                              : ", without graphs")
            << "\n"
            << "precision: " << to_string(model.precision())
            << (agreement ? concat(", with an agreement of ", fixed(*agreement, 4)) : "") << "\n"
            << "exits: " << (model.exit_names().empty() ? "none" : join(model.exit_names())) << "\n"
            << (about.usual_size > 0 ? concat("size: ", about.usual_size, "\n") : "")
            << (model.is_detector() ? concat("minimum score: ", about.usual_min_score, "\n") : "")
            << "classes: " << join(model.labels()) << "\n";
  return 0;
}

}  // namespace offramp::cli
