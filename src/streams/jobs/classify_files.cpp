#include "base/json.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "media/text_output.h"
#include "offramp/results.h"

namespace offramp {
namespace {

constexpr int kConfidenceDecimals = 4;

std::string csv_row(const std::string& file, const Classification& result) {
  return join({csv_text(file), std::to_string(result.class_id), csv_text(result.label),
               number_text(rounded(result.confidence, kConfidenceDecimals)), result.exit},
              ",") +
         (result.answered_by.empty() ? "" : concat(",", result.answered_by, ",", result.fallback));
}

std::vector<fs::path> expand_folders(const std::vector<fs::path>& paths, const Warn& unreadable) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    try {
      std::error_code missing;  // Reading it as a file will name the cause.
      const std::vector<fs::path> found =
          fs::is_directory(path, missing) ? list_pictures(path, true, unreadable) : std::vector{path};
      if (found.empty()) throw InputError("the folder ", path.string(), " holds no pictures");
      files.insert(files.end(), found.begin(), found.end());
    } catch (const InputError& error) {
      unreadable(error.what());
    }
  }
  return files;
}

}  // namespace

std::string to_json(const std::string& file, const Classification& result) {
  OrderedJson record{{"file", file},
                     {"class_id", result.class_id},
                     {"label", result.label},
                     {"confidence", rounded(result.confidence, kConfidenceDecimals)},
                     {"exit", result.exit}};
  if (!result.answered_by.empty()) record["answered_by"] = result.answered_by;
  if (!result.fallback.empty()) record["fallback"] = result.fallback;
  return dump_json(record);
}

void classify_files(Classifier& classifier, const std::vector<fs::path>& paths,
                    const std::function<void(const fs::path&, const Classification&)>& receive,
                    const Warn& unreadable, const Progress& progress) {
  const std::vector<fs::path> files = expand_folders(paths, unreadable);
  classifier.run(
      std::ssize(files),
      [&](int64_t index) { return read_picture(files[index], classifier.decoding_size()); },
      [&](int64_t index, const Classification& result) {
        if (result.error.empty()) {
          receive(files[index], result);
        } else {
          unreadable(result.error);
        }
        progress("classifying", index + 1, std::ssize(files));
      });
}

void classify_files(Classifier& classifier, const ClassifyJob& job) {
  constexpr double kSecondsBetweenSaves = 10;
  const std::string extension = extension_of(job.output);
  const bool csv = extension == ".csv";
  if (!csv && extension != ".jsonl" && job.output != "-") {
    throw InputError("cannot tell the format of ", job.output.string(), "; end its name in .jsonl or .csv");
  }
  const std::shared_ptr<ExitPolicy>& policy = classifier.policy();
  if (!job.state.empty() && !policy) throw InputError("there is no state to keep when exits are off");
  if (!job.state.empty() && fs::exists(job.state)) policy->load(job.state);
  const auto save_state = [&] {
    if (!job.state.empty()) policy->save(job.state);
  };
  save_state();  // If it cannot be written, better to know before the work.

  TextOutput output(job.output);
  if (csv)
    output.write(concat("file,class_id,label,confidence,exit",
                        classifier.has_server() ? ",answered_by,fallback\n" : "\n"));
  bool has_results = false;
  Stopwatch since_saved;
  const auto write = [&](const fs::path& file, const Classification& result) {
    output.write((csv ? csv_row(file, result) : to_json(file, result)) + "\n");
    has_results = true;
    if (since_saved.seconds() < kSecondsBetweenSaves) return;
    save_state();
    since_saved = {};
  };
  const auto finish = [&] {
    if (has_results) output.finish();
    save_state();
  };
  const auto set_aside = [&] {
    try {
      save_state();
    } catch (const WriteError& error) {
      job.warn(error.what());
    }
    return std::vector{output.set_aside()};
  };
  run_keeping_results(
      [&](const Progress& progress) {
        classify_files(classifier, job.paths, write, job.unreadable, progress);
      },
      finish, set_aside, job.progress, job.warn);
}

}  // namespace offramp
