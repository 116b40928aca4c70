#include <iostream>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/error.h"
#include "ops/thread_scope.h"
#include "store/catalogue.h"

namespace offramp::cli {

EarlyExitModel ModelArguments::load() const {
  check_device(device);
  return EarlyExitModel::load(name, {.precision = parse_precision(precision),
                                     .threads = threads,
                                     .progress = show_progress,
                                     .proposals = proposals,
                                     .preprocessing = preprocessing,
                                     .class_names = class_names});
}

int info(const ModelArguments& arguments) {
  std::cout << "offramp " << version() << ", built for LibTorch " << torch_version() << "\n"
            << "kernels: " << instruction_sets().front() << ", f32, " << resolve_threads(arguments.threads)
            << " threads\n"
            << "cache: " << cache_folder().string() << "\n"
            << "catalogue: " << join(EarlyExitModel::catalogue()) << "\n";
  if (arguments.name.empty()) return 0;
  const EarlyExitModel model = arguments.load();
  std::cout << "model: " << model.name() << "\n"
            << "exits: " << (model.exit_names().empty() ? "none" : join(model.exit_names())) << "\n"
            << "classes: " << join(model.labels()) << "\n";
  return 0;
}

}  // namespace offramp::cli
