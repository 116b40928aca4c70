#include <CLI/CLI.hpp>
#include <functional>

#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/error.h"

namespace offramp::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

using Action = std::function<int()>;

/// Adds a command that, once parsed, sets `action` to run `function` on the arguments.
template <class Arguments, class Function>
std::pair<CLI::App*, Arguments*> add_command(CLI::App& parent, const char* name, const char* help,
                                             Action& action, Function function) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = parent.add_subcommand(name, help);
  command->callback([&action, arguments, function] { action = [=] { return function(*arguments); }; });
  return {command, arguments.get()};
}

void add_model_options(CLI::App& command, ModelArguments& model) {
  command.add_option("--model", model.name, "A catalogue name, a model folder or a weight file");
  command.add_option("--threads", model.threads, "Cores to use; 0 for all");
  command.add_option("--precision", model.precision, "auto or f32");
  command.add_option("--device", model.device, "cpu");
}

void add_classes_option(CLI::App& command, std::vector<std::string>& classes, const char* help) {
  command.add_option("--classes", classes, help)->delimiter(',')->allow_extra_args(false)->default_str("");
}

void add_detect(CLI::App& app, Action& action) {
  const auto [command, arguments] =
      add_command<DetectArguments>(app, "detect", "Find objects in video", action, detect);
  DetectOptions& options = arguments->options;
  command->add_option("SOURCE", arguments->job.sources, "Video files, folders of frames or pictures")
      ->required()
      ->default_str("");
  command
      ->add_option("-o,--output", arguments->job.outputs, ".jsonl, .csv, .txt (MOT) or .mp4; may be repeated")
      ->allow_extra_args(false)
      ->default_str("-");
  command->add_option("--size", options.size, "The short side of the detector's input");
  command->add_option("--gate", arguments->gate, "auto, teem or off");
  command->add_option("--min-score", options.min_score, "Leave out boxes that score less");
  add_classes_option(*command, options.classes, "Only these, such as person,car");
  command->add_option("--max-age", options.max_age, "Never reuse detections this many seconds old");
  command->add_option("--entropy", options.entropy_threshold,
                      "An exit decides when its entropy is below this, in bits");
  command->add_option("--frames", arguments->job.max_frames,
                      "Stop after this many frames of each source; 0 for all");
  command->add_option("--fps", arguments->job.fps, "The frame rate of a folder of frames");
  add_model_options(*command, arguments->model);
}

void add_train_gate(CLI::App& train, Action& action) {
  const auto [command, arguments] =
      add_command<TrainGateArguments>(train, "gate", "Train a detector's temporal exits", action, train_gate);
  TrainGateOptions& options = arguments->options;
  command->add_option("VIDEO", arguments->videos, "Video files, or folders of frames, of MOT or of CDnet")
      ->required()
      ->default_str("");
  command->add_option("-o,--output", arguments->output, "The model folder to write")
      ->required()
      ->default_str("");
  command->add_option("--labels", arguments->labels, "auto (ground truth where there is some) or detector");
  add_classes_option(*command, options.classes, "The detector's classes that count as objects");
  command
      ->add_option("--hold-out", options.hold_out, "A scene to report on and not train on; may be repeated")
      ->allow_extra_args(false)
      ->default_str("");
  command->add_option("--size", options.size, "The short side of the detector's input");
  command->add_option("--frames", options.frames_per_scene, "Frames to use of each scene");
  command->add_option("--pairs", options.pairs, "Pairs of frames to train on");
  command->add_option("--epochs", options.epochs, "Passes over the pairs");
  command->add_option("--seed", options.seed, "Of the pairs and the first weights");
  command->add_flag("--keep-cache", options.keep_cache, "Keep the cached features for another run");
  add_model_options(*command, arguments->model);
}

int run(int count, char** words) {
  CLI::App app("Vision models that stop as soon as they know the answer.", "offramp");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", version());
  app.require_subcommand(1);
  Action action;
  add_detect(app, action);
  add_train_gate(*app.add_subcommand("train", "Fit exits to your own data")->require_subcommand(1), action);
  const auto [command, model] =
      add_command<ModelArguments>(app, "info", "Say what will run here", action, info);
  add_model_options(*command, *model);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    complain(concat(error.what(), "; see --help"));
    return kUsageError;
  }
  catch_signals();
  return action();
}

}  // namespace
}  // namespace offramp::cli

int main(int count, char** words) {
  using namespace offramp::cli;
  try {
    return run(count, words);
  } catch (const offramp::Cancelled&) {
    say("offramp: stopped");
    return 128 + caught_signal();
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    const std::string message = error.what();
    // LibTorch appends a stack trace to its own messages.
    complain(message.substr(0, message.find("\nException raised from")));
  }
  return kFailure;
}
