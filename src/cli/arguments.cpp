#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/error.h"

namespace offramp::cli {
namespace {

constexpr int kUsageError = 2;

/// Adds a command that, once parsed, sets `action` to run `function` on the arguments.
template <class Arguments, class Function>
std::pair<CLI::App*, Arguments*> add_command(CLI::App& parent, const char* name, const char* help,
                                             Action& action, Function function) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = parent.add_subcommand(name, help);
  command->callback([&action, arguments, function] { action = [=] { return function(*arguments); }; });
  return {command, arguments.get()};
}

template <class Value>
void add_required(CLI::App& command, const char* name, Value& value, const char* help) {
  command.add_option(name, value, help)->required()->default_str("");
}

CLI::Option* add_path_option(CLI::App& command, const char* name, std::filesystem::path& path,
                             const char* help) {
  return command.add_option(name, path, help)->default_str("");
}

void add_model_output(CLI::App& command, std::filesystem::path& folder) {
  add_required(command, "-o,--output", folder, "The model folder to write");
}

void add_model_options(CLI::App& command, ModelArguments& model) {
  command.add_option(
      "--model", model.name,
      "An ONNX, OpenVINO or weight file, a model folder, a catalogue name, or OWNER/NAME on the hub");
  command.add_option("--threads", model.threads, "Cores to use; 0 for all");
  command.add_option("--precision", model.precision, "auto, f32, int16, int8 or bf16; f16 on cuda");
  command.add_option("--device", model.device, "cpu or cuda");
  command.add_option("--proposals", model.proposals,
                     "Regions that Faster R-CNN looks at; 0 for its usual 1,000");
  add_path_option(command, "--class-names", model.class_names, "A file with one name a line, or a JSON list");
  command.add_option("--preprocessing", model.preprocessing,
                     "timm or torchvision, for a classifier's bare checkpoint");
}

void add_token_option(CLI::App& command, std::filesystem::path& file) {
  add_path_option(command, "--token-file", file, "A file with the token; otherwise it is $OFFRAMP_TOKEN");
}

void add_list_option(CLI::App& command, const char* name, std::vector<std::string>& values,
                     const char* help) {
  command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->default_str("");
}

void add_size_option(CLI::App& command, int& size, const char* help) {
  command.add_option("--size", size, help)->default_str("");
}

void add_min_score_option(CLI::App& command, std::vector<std::string>& scores) {
  add_list_option(
      command, "--min-score", scores,
      "Leave out boxes that score less, such as 0.5 or 0.5,person=0.3; by default the model's own");
}

void add_gate_options(CLI::App& command, DetectOptions& options, std::vector<std::string>& min_scores,
                      std::filesystem::path& mask) {
  add_size_option(command, options.size,
                  "The short side of the detector's input; by default the model's own");
  add_min_score_option(command, min_scores);
  add_list_option(command, "--classes", options.classes, "Only these, such as person,car");
  command.add_option("--max-age", options.max_age, "Never reuse detections this many seconds old");
  command.add_option("--entropy", options.entropy_threshold,
                     "An exit decides when its entropy is below this, in bits");
  add_path_option(command, "--mask", mask, "A picture that is white where objects count");
  command.add_option("--agreement", options.agreement, "The agreement with detecting every frame to aim at");
  command.add_option("--lookahead", options.lookahead,
                     "Seconds of a recording to read before giving a frame's result");
}

void add_detect(CLI::App& app, Action& action) {
  const auto [command, arguments] =
      add_command<DetectArguments>(app, "detect", "Find objects in video", action, detect);

  add_required(*command, "SOURCE", arguments->job.sources,
               "Video files, folders of frames, pictures, RTSP or HTTP addresses, or V4L2 devices");
  command
      ->add_option("-o,--output", arguments->job.outputs, ".jsonl, .csv, .txt (MOT) or .mp4; may be repeated")
      ->allow_extra_args(false)
      ->default_str("-");
  command->add_option("--gate", arguments->gate, "auto, teem or off");
  add_gate_options(*command, arguments->options, arguments->min_scores, arguments->mask);
  command->add_option("--frames", arguments->job.max_frames,
                      "Stop after this many frames of each source; 0 for all");
  command->add_option("--fps", arguments->job.fps, "The frame rate of a folder of frames");
  command->add_option("--metrics", arguments->job.metrics,
                      "PORT or HOST:PORT at which to serve Prometheus metrics");
  add_token_option(*command, arguments->token_file);
  add_model_options(*command, arguments->model);
}

void add_compare(CLI::App& app, Action& action) {
  const auto [command, arguments] = add_command<CompareArguments>(
      app, "compare", "Score ways of skipping frames on your own footage", action, compare);
  CompareOptions& options = arguments->options;
  add_required(*command, "VIDEO", arguments->videos, "Video files or folders of frames");
  command->add_option("-o,--output", arguments->outputs, ".svg (a plot), .csv or .jsonl; may be repeated")
      ->allow_extra_args(false)
      ->default_str("");
  add_list_option(*command, "--methods", options.methods,
                  "Only these, of auto,teem,stride,stride+tracker,motion,motion+tracker");
  command->add_option("--frames", options.frames, "Use this many frames of each video; 0 for all");
  add_path_option(*command, "--answers", options.answers,
                  "A folder with each video's stored detections, as NAME.jsonl");
  command->add_flag("--rerun", options.rerun, "Also time auto and its nearest baseline from file to results");
  add_gate_options(*command, options.detect, arguments->min_scores, arguments->mask);
  add_model_options(*command, arguments->model);
}

void add_explain(CLI::App& app, Action& action) {
  const auto [command, arguments] =
      add_command<ExplainArguments>(app, "explain", "Draw where each TEEM sees change", action, explain);
  add_required(*command, "SOURCE", arguments->source, "A video file or a folder of frames");
  add_required(*command, "-o,--output", arguments->output, "The folder for the pictures");
  add_required(*command, "--frame", arguments->frame, "The frame to explain");
  command->add_option("--reference", arguments->reference, "The frame to compare it with");
  command->add_option("--size", arguments->size, "The short side of the detector's input");
  add_model_options(*command, arguments->model);
}

void add_train_gate(CLI::App& train, Action& action) {
  const auto [command, arguments] =
      add_command<TrainGateArguments>(train, "gate", "Train a detector's temporal exits", action, train_gate);
  TrainGateOptions& options = arguments->options;
  add_required(*command, "VIDEO", arguments->videos, "Video files, or folders of frames, of MOT or of CDnet");
  add_model_output(*command, arguments->output);
  command->add_option("--exits", options.exits, "teem0 (for --gate auto), deep (for --gate teem) or all");
  command->add_option("--consecutive-frames", options.consecutive_frames, "Frames of each scene for teem0");
  add_path_option(*command, "--answers", options.answers,
                  "For teem0, a folder with each scene's stored detections, as NAME.jsonl");
  command->add_flag("--fresh", options.fresh, "Train teem0 from random weights");
  command->add_option("--labels", arguments->labels, "auto (ground truth where there is some) or detector");
  add_list_option(*command, "--classes", options.classes, "The detector's classes that count as objects");
  command
      ->add_option("--hold-out", options.hold_out, "A scene to report on and not train on; may be repeated")
      ->allow_extra_args(false)
      ->default_str("");
  add_size_option(*command, options.size,
                  "The short side of the detector's input; by default 320 for a built-in network");
  add_min_score_option(*command, arguments->min_scores);
  command->add_option("--frames", options.frames_per_scene, "Frames of each scene for the deep exits");
  command->add_option("--pairs", options.pairs, "Pairs of frames to train on");
  command->add_option("--epochs", options.epochs, "Passes over the pairs");
  command->add_option("--specialise", options.specialise,
                      "Higher fits the training scenes better, and others worse");
  command->add_option("--seed", options.seed, "Of the pairs and the first weights");
  command->add_flag("--keep-cache", options.keep_cache, "Keep the cached features for another run");
  add_model_options(*command, arguments->model);
}

void add_policy_options(CLI::App& command, PolicyArguments& policy) {
  const auto add = [&](const char* name, std::optional<double>& value, const char* help) {
    return command.add_option_function<double>(name, [&value](double given) { value = given; }, help);
  };
  CLI::Option* agreement =
      add("--agreement", policy.agreement, "Give the whole model's answer on this share of inputs");
  CLI::Option* threshold =
      add("--threshold", policy.threshold, "Leave at this fixed confidence")->excludes(agreement);
  CLI::Option* overhead =
      add("--overhead", policy.overhead, "Learn the threshold for AdaEE's reward, with this cost of going on")
          ->excludes(agreement);
  command.add_option("--learner", policy.learner, "gain, ucb1, random or fixed")
      ->needs(overhead)
      ->excludes(threshold);
  command.add_option("--seed", policy.seed, "Of the random choices");
}

void add_classify(CLI::App& app, Action& action) {
  const auto [command, arguments] = add_command<ClassifyArguments>(
      app, "classify", "Classify pictures; by default with --agreement 0.99", action, classify);
  add_required(*command, "PATH", arguments->job.paths, "Pictures, or folders of them");
  command->add_option("-o,--output", arguments->job.output, ".jsonl or .csv")->default_str("-");
  command->add_option("--exit", arguments->exit, "auto or off");
  add_path_option(*command, "--state", arguments->job.state,
                  "Resume the policy from this file, and save it there");
  CLI::Option* server = command->add_option("--server", arguments->server,
                                            "The address of `offramp serve`, to run the last layers");
  command
      ->add_option("--deadline", arguments->connection.deadline,
                   "Seconds after which this device answers by itself")
      ->needs(server);
  add_path_option(*command, "--certificate", arguments->connection.certificate,
                  "The certificate to trust for HTTPS")
      ->needs(server);
  add_token_option(*command, arguments->token_file);
  add_policy_options(*command, arguments->policy);
  add_model_options(*command, arguments->model);
}

void add_serve(CLI::App& app, Action& action) {
  const auto [command, arguments] =
      add_command<ServeArguments>(app, "serve", "Run a classifier for other devices", action, serve);
  ServeOptions& options = arguments->options;
  command->add_option("--host", options.host, "The address to listen on; any but loopback needs a token");
  command->add_option("--port", options.port, "0 picks a free one");
  add_token_option(*command, arguments->token_file);
  add_path_option(*command, "--certificate", options.certificate, "A PEM file, for HTTPS");
  add_path_option(*command, "--key", options.key, "The certificate's private key");
  command->add_option("--queue", options.queue, "Requests that may wait; any more are refused");
  add_model_options(*command, arguments->model);
}

void add_replay(CLI::App& app, Action& action) {
  const auto [command, arguments] =
      add_command<ReplayArguments>(app, "replay", "Play a policy on logged confidences", action, replay);
  add_required(*command, "TRACE", arguments->trace, "CSV with confidence_1, confidence_2, ...");
  command->add_option("--rounds", arguments->options.rounds, "Inputs to play");
  command->add_flag("--in-order", arguments->options.in_order, "Take the rows in turn instead of at random");
  add_policy_options(*command, arguments->policy);
}

void add_train_exits(CLI::App& train, Action& action) {
  const auto [command, arguments] =
      add_command<TrainExitsArguments>(train, "exits", "Train a classifier's exits", action, train_exits);
  TrainExitsOptions& options = arguments->options;
  add_required(*command, "FOLDER", arguments->pictures,
               "Pictures: in a folder for each class, or without labels");
  add_model_output(*command, arguments->output);
  add_list_option(*command, "--exits", options.exits,
                  "These, such as glance96,branch10 or paper, instead of the fastest");
  command->add_flag("--ignore-labels", options.ignore_labels,
                    "Keep the model's classes, and learn from its own answers");
  CLI::Option* joint =
      command->add_flag("--joint", options.joint, "Train the whole network with the paper's side branch");
  command->add_option("--epochs", options.epochs, "Passes of joint training")->needs(joint);
  command->add_option("--agreement", options.agreement, "Pick the exits for this agreement");
  command->add_option("--seed", options.seed, "Of the split");
  add_model_options(*command, arguments->model);
}

void add_train_calibration(CLI::App& train, Action& action) {
  const auto [command, arguments] = add_command<CalibrateArguments>(
      train, "calibration", "Prepare a model for int8, and measure each precision", action, calibrate);
  add_required(*command, "PATH", arguments->paths, "Pictures, videos or folders of pictures");
  add_model_output(*command, arguments->output);
  command->add_option("--samples", arguments->options.samples,
                      "The most to use; 0 for 300 pictures, or 24 for a detector");
  command->add_option("--size", arguments->options.size, "The short side of a detector's input");
  add_model_options(*command, arguments->model);
}

std::string missing_command(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const std::vector<std::string> unknown = app.remaining();
  return concat(unknown.empty() ? "a command is missing" : concat("there is no command '", unknown[0], "'"),
                "; expected one of ", join(names));
}

}  // namespace

Action parse_arguments(int count, char** words) {
  CLI::App app("Vision models that stop as soon as they know the answer.", "offramp");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", version());
  app.require_subcommand(1);
  Action action;
  add_detect(app, action);
  add_compare(app, action);
  add_explain(app, action);
  add_classify(app, action);
  add_serve(app, action);
  add_replay(app, action);
  CLI::App& train =
      *app.add_subcommand("train", "Fit exits or a calibration to your own data")->require_subcommand(1);
  add_train_exits(train, action);
  add_train_gate(train, action);
  add_train_calibration(train, action);
  const auto [command, model] =
      add_command<ModelArguments>(app, "info", "Say what will run here", action, info);
  add_model_options(*command, *model);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return [status = app.exit(error)] { return status; };
    const CLI::App& chooser = train.parsed() ? train : app;
    std::string message = chooser.get_subcommands().empty() ? missing_command(chooser) : error.what();
    for (const std::string word : std::span(words, count)) {
      if (const size_t at = message.find(word); at != std::string::npos)
        message.replace(at, word.size(), without_password(word));
    }
    complain(message + "; see --help");
    return [] { return kUsageError; };
  }
  return action;
}

}  // namespace offramp::cli
