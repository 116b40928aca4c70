#include "offramp/train_exits.h"

#include "backends/native/nets/stored_exits.h"
#include "base/files.h"
#include "base/stopwatch.h"
#include "offramp/calibrate.h"
#include "offramp/classifier.h"
#include "offramp/media.h"
#include "train/native/exit_fitter.h"
#include "train/native/joint_training.h"
#include "train/native/training_scope.h"

namespace offramp {
namespace {

/// The early exits to try, and then the last layer.
std::vector<ExitSite> sites_for(const ModelParts& model, bool labelled, const TrainExitsOptions& options) {
  ExitSite last = model.exits().back().site;
  if (labelled) last.taps = rich_taps(model);
  std::vector<std::string> names = options.exits;
  if (options.joint && names.empty()) names.emplace_back("paper");
  std::vector<ExitSite> sites = exit_sites(model, names, last.taps);
  if (labelled && names.size() == 1 && names[0] == "paper") last.taps.resize(1);  // The paper's whole model.
  sites.push_back(last);
  return sites;
}

// Where jointly trained weights wait for their exits: without those, they would run with the old last layer.
constexpr const char* kStaging = "joint.partial";

EarlyExitModel with_trained_backbone(const ModelParts& model, const PictureSet& pictures,
                                     const fs::path& folder, const TrainExitsOptions& options) {
  if (pictures.classes.empty())
    throw InputError("joint training needs labels: a folder of pictures for each class");
  if (fs::exists(folder / ModelFiles::kWeightsName) || fs::exists(folder / ExitsFile::kName) ||
      fs::exists(folder / Calibration::kName)) {
    throw InputError(
        folder.string(),
        " already holds a model, and joint training would replace its weights; choose a new folder");
  }
  const std::vector<ExitSite> sites = sites_for(model, true, {.exits = {"paper"}});
  std::vector<LinearWeights> heads;
  {
    const ExitFitter fitter(model, pictures, sites, options.progress);
    for (const ExitSite& site : sites)
      heads.push_back(
          weights_of(*fitter.fit(site).exit.linear, feature_count(site, *model.network.backbone)));
  }
  const fs::path staging = folder / kStaging;
  make_folder(staging);
  write_safetensors(staging / ModelFiles::kWeightsName,
                    {train_jointly(model, pictures.training, heads[0], heads[1], options)});
  write_file(staging / "config.json", dump_json(Json{{"pretrained_cfg", describe_crop(model.crop())}}, 2));
  return EarlyExitModel::load(staging, {.threads = options.threads});
}

ExitsFile fit_and_select(const ModelParts& model, const PictureSet& pictures,
                         const TrainExitsOptions& options) {
  const bool labelled = !pictures.classes.empty();
  const std::vector<ExitSite> sites = sites_for(model, labelled, options);
  const ExitFitter fitter(model, pictures, sites, options.progress);
  std::vector<Candidate> candidates;
  for (const ExitSite& site : sites) {
    if (fitter.can_fit(site)) {
      candidates.push_back(fitter.fit(site));
    } else if (!options.exits.empty()) {
      throw InputError("there are too few pictures to train ", site.name,
                       " without labels; add more, or choose a glance");
    }
  }
  const Picture typical = read_picture(pictures.training[0].file, model.crop().decoding_size());
  const bool keep_all = options.joint || !options.exits.empty();

  ExitsFile file;
  for (const ClassifierExit& exit :
       select_exits(model, candidates, typical.view, options.agreement, keep_all, options.progress)) {
    file.description["exits"].push_back(describe_exit(exit, *model.network.backbone));
    for (const auto& [name, tensor] : fitter.refit(exit.site))
      file.tensors[exit.site.name + "." + name] = tensor;
  }
  const std::optional<ExitsFile>& earlier = model.files.exits;
  for (const auto& [name, tensor] : earlier && !labelled ? earlier->tensors : TensorMap{}) {
    if (name.starts_with(concat(kFullExit, ".")))
      file.tensors[name] = tensor;  // A head from earlier training.
  }
  file.description["preprocessing"] = describe_crop(model.crop());
  file.description["labels"] = labelled ? pictures.classes : model.config.labels;
  return file;
}

struct Run {
  std::vector<Classification> results;
  double seconds = 0;
};

Run classify_all(Classifier classifier, const std::vector<Example>& examples, const Progress& progress) {
  Run run;
  const Stopwatch clock;
  classifier.run(
      std::ssize(examples),
      [&](int64_t index) { return read_picture(examples[index].file, classifier.decoding_size()); },
      [&](int64_t index, const Classification& result) {
        run.results.push_back(result);
        progress("testing", index, std::ssize(examples));
      });
  run.seconds = clock.seconds();
  return run;
}

ExitsReport evaluate(const EarlyExitModel& model, const PictureSet& pictures, const fs::path& root,
                     const TrainExitsOptions& options) {
  const auto policy = std::make_shared<AgreementPolicy>(options.agreement);
  const Run whole = classify_all(Classifier(model, {.exits = false, .threads = options.threads}),
                                 pictures.held_out, options.progress);
  const Run early = classify_all(Classifier(model, {.policy = policy, .threads = options.threads}),
                                 pictures.held_out, options.progress);
  ExitsReport report;
  report.trained_on = std::ssize(pictures.training) + std::ssize(pictures.validation);
  report.seconds = early.seconds;
  report.whole_seconds = whole.seconds;
  double correct = 0, whole_correct = 0;
  for (size_t index = 0; index < pictures.held_out.size(); ++index) {
    const Example& example = pictures.held_out[index];
    report.held_out.push_back(example.file.lexically_relative(root));
    report.exit_rates[early.results[index].exit] += 1;
    report.agreement += early.results[index].class_id == whole.results[index].class_id ? 1 : 0;
    correct += early.results[index].class_id == example.class_id ? 1 : 0;
    whole_correct += whole.results[index].class_id == example.class_id ? 1 : 0;
  }
  const auto count = static_cast<double>(pictures.held_out.size());
  for (auto& entry : report.exit_rates) entry.second /= count;
  report.agreement /= count;
  if (!pictures.classes.empty()) {
    report.accuracy = correct / count;
    report.whole_accuracy = whole_correct / count;
  }
  return report;
}

std::string to_json(const ExitsReport& report) {
  OrderedJson json = {{"trained_on", report.trained_on},
                      {"agreement", report.agreement},
                      {"exit_rates", report.exit_rates},
                      {"seconds", report.seconds},
                      {"whole_seconds", report.whole_seconds}};
  if (report.accuracy) json["accuracy"] = *report.accuracy;
  if (report.whole_accuracy) json["whole_accuracy"] = *report.whole_accuracy;
  json["held_out"] = report.held_out;
  return dump_json(json, 2) + "\n";
}

}  // namespace

ExitsReport train_exits(const EarlyExitModel& model, const fs::path& pictures, const fs::path& folder,
                        const TrainExitsOptions& options) {
  const TrainingScope scope(options.threads);
  checked("the number of epochs", options.epochs, 1, 1000);
  const AgreementPolicy valid_agreement(options.agreement);
  sites_for(parts_of(model), true, options);
  const PictureSet set = PictureSet::read(pictures, options);
  parts_of(model).files.prepare_to_save(folder);

  const EarlyExitModel frozen =
      options.joint ? with_trained_backbone(parts_of(for_training(model)), set, folder, options)
                    : for_training(model);
  ExitsFile exits = fit_and_select(parts_of(frozen), set, options);
  fs::remove(folder / Calibration::kName);  // An older one spoke of another last layer.
  parts_of(frozen).files.save_with(std::move(exits), folder);
  if (options.joint) fs::remove_all(folder / kStaging);
  const EarlyExitModel trained = EarlyExitModel::load(folder, {.threads = options.threads});
  ExitsReport report = evaluate(trained, set, pictures, options);
  write_file(folder / "report.json", to_json(report));

  // The pictures that a layer was fitted to are so far from a tie that no rounding would show.
  std::vector<fs::path> samples;
  samples.reserve(set.held_out.size());
  for (const Example& example : set.held_out) samples.push_back(example.file);
  calibrate(trained, samples, folder,
            {.threads = options.threads, .progress = options.progress, .warn = options.warn});
  return report;
}

}  // namespace offramp
