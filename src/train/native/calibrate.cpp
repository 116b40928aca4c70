#include "offramp/calibrate.h"

#include <ATen/ops/cat.h>

#include "backends/native/nets/model_parts.h"
#include "base/files.h"
#include "base/parallel.h"
#include "gate/stored_tiny_teem.h"
#include "media/pictures.h"
#include "offramp/agreement.h"
#include "offramp/media.h"
#include "train/native/training_scope.h"

namespace offramp {
namespace {

constexpr Precision kNarrowPrecisions[] = {Precision::int16, Precision::int8, Precision::bf16};

/// At most `count` of `items`, evenly spread.
template <class Item>
std::vector<Item> spread(const std::vector<Item>& items, size_t count) {
  std::vector<Item> chosen;
  count = std::min(count, items.size());
  chosen.reserve(count);
  for (size_t index = 0; index < count; ++index) chosen.push_back(items[index * items.size() / count]);
  return chosen;
}

/// The model's inputs for samples of the pictures, and of the start of each video.
std::vector<at::Tensor> read_inputs(const EarlyExitModel& model, const std::vector<fs::path>& paths,
                                    const CalibrateOptions& options) {
  constexpr int64_t kFramesApart = 15;
  const int wanted = options.samples > 0 ? options.samples : model.is_detector() ? 24 : 300;
  const int size = model.is_detector() ? options.size : 0;
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    const std::vector<fs::path> found =
        fs::is_directory(path) ? list_pictures(path, true, options.warn) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  files = spread(files, wanted);
  std::vector<at::Tensor> inputs;
  for (const fs::path& file : files) {
    options.progress("reading samples", std::ssize(inputs), wanted);
    try {
      if (has_picture_extension(file)) {
        inputs.push_back(model.preprocess(read_picture(file).view, size));
        continue;
      }
      const int64_t frames = wanted / std::ssize(files) * kFramesApart;
      const auto video = open_video(file, {.threads = 1, .max_frames = frames, .warn = options.warn});
      while (const std::optional<Frame> frame = video->next()) {
        if (frame->number % kFramesApart == 0) inputs.push_back(model.preprocess(frame->view, size));
      }
    } catch (const InputError& error) {
      options.warn(error.what());
    }
  }
  if (inputs.empty()) throw InputError("there is no picture or frame to calibrate on");
  return inputs;
}

struct Outputs {
  std::vector<at::Tensor> logits;
  Timeline boxes;
};

Outputs outputs_of(const EarlyExitModel& model, const std::vector<at::Tensor>& inputs,
                   const Progress& progress) {
  Outputs outputs{std::vector<at::Tensor>(inputs.size()), Timeline(inputs.size())};
  const auto run = [&](int64_t index) {
    std::vector<at::Tensor> features;
    if (model.is_detector()) {
      outputs.boxes[index] = model.detect(inputs[index], features);
    } else {
      outputs.logits[index] = model.classify(inputs[index], features);
    }
  };
  // A detector's run is long enough that progress must be reported after each.
  const int64_t group = model.is_detector() ? 1 : 16;
  for (int64_t first = 0; first < std::ssize(inputs); first += group) {
    progress("calibrating " + to_string(model.precision()), first, std::ssize(inputs));
    parallel_tasks(std::min(group, std::ssize(inputs) - first), [&](int64_t index) { run(first + index); });
  }
  return outputs;
}

/// Few samples flip, so counting those would be noisy. This sets every sample's shift against every sample's
/// margin between its two best classes.
double classifier_agreement(const at::Tensor& logits, const at::Tensor& exact) {
  if (exact.size(1) < 2) return 1;
  const at::Tensor best_two = std::get<1>(exact.topk(2, 1));
  const auto margins = [&](const at::Tensor& values) { return values.gather(1, best_two).diff().neg(); };
  const at::Tensor shifts = margins(logits).sub(margins(exact));
  const at::Tensor flips = margins(exact).add(shifts.t()).lt(0);
  const at::Tensor seen = logits.argmax(1).ne(exact.argmax(1));  // These include flips to a third class.
  const auto count = static_cast<double>(exact.size(0));
  return 1 - std::max(flips.to(at::kDouble).mean().item<double>(), (seen.sum().item<double>() - 1) / count);
}

double detector_agreement(Timeline shown, const Timeline& exact) {
  // Single pictures have no neighbours to show which boxes are steady, so only the sure ones must be found.
  AgreementTally tally(kSureScore);
  for (size_t frame = 0; frame < exact.size(); ++frame) {
    std::erase_if(shown[frame], [](const Detection& box) { return box.score < kUsualMinScore; });
    tally.add(shown[frame], {exact[frame]}, 0);
  }
  return tally.agreement();
}

Calibration measure(const EarlyExitModel& model, const std::vector<at::Tensor>& inputs,
                    const Progress& progress) {
  ModelFiles files = parts_of(model).files;
  LayerObservers observers;
  const Outputs exact =
      outputs_of(parts_of(model).on_cpu(Precision::f32, files, &observers), inputs, progress);
  Calibration calibration{files.base, model.fingerprint(model.stage_count() - 1), {}, std::ssize(inputs), {}};
  for (const auto& [name, observer] : observers) {
    if (InputStatistics seen = observer->statistics(); !seen.mean.empty())
      calibration.layers[name] = std::move(seen);
  }
  if (files.calibration) calibration.settings = files.calibration->settings;
  files.calibration = calibration;
  for (const Precision precision : kNarrowPrecisions) {
    const Outputs outputs = outputs_of(parts_of(model).on_cpu(precision, files), inputs, progress);
    calibration.agreement[precision] =
        model.is_detector() ? detector_agreement(outputs.boxes, exact.boxes)
                            : classifier_agreement(at::cat(outputs.logits), at::cat(exact.logits));
  }
  return calibration;
}

}  // namespace

CalibrationReport calibrate(const EarlyExitModel& model, const std::vector<fs::path>& paths,
                            const fs::path& folder, const CalibrateOptions& options) {
  const TrainingScope scope(options.threads);
  checked("the number of samples", options.samples, 0, 2000);
  check_input_size(options.size);
  const ModelFiles& files = parts_of(model).files;
  files.prepare_to_save(folder);
  const bool has_exits = fs::exists(folder / ExitsFile::kName);
  if (has_exits && !(files.exits && ExitsFile::read(folder).description["exits"] ==
                                        files.exits->description.value("exits", Json())))
    throw InputError(folder.string(),
                     " holds exits of its own; calibrate it as the model, or choose another output folder");
  Calibration calibration = measure(model, read_inputs(model, paths, options), options.progress);
  if (!files.exits) {
    files.save_weights(folder);
    // What options said of a bare checkpoint must stay with its copy.
    if (files.base.empty() || !parts_of(model).options.class_names.empty())
      calibration.settings["labels"] = model.labels();
    if (!model.is_detector()) calibration.settings["preprocessing"] = describe_crop(parts_of(model).crop());
  } else if (!has_exits) {
    ExitsFile exits = *files.exits;
    exits.description["labels"] = model.labels();
    files.save_with(exits, folder);
    if (model.is_detector()) write_tiny_teem(*tiny_teem_of(model.info()), folder);
  }
  calibration.write(folder);
  return {calibration.samples, calibration.agreement};
}

}  // namespace offramp
