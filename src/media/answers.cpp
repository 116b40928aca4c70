#include "media/answers.h"

#include "base/files.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "nets/model_parts.h"
#include "offramp/results.h"
#include "pipeline/model_detector.h"
#include "store/catalogue.h"

namespace offramp {
namespace {

void add_identity(Hash& hash, const fs::path& file) {
  hash.add(concat(fs::canonical(file), fs::file_size(file), " ",
                  fs::last_write_time(file).time_since_epoch().count()));
}

Timeline read_answers(const fs::path& path, int64_t most_frames) {
  constexpr size_t kLongestLine = 1 << 20;
  Timeline answers;
  for_each_line(
      path,
      [&](int64_t number, std::string_view line) {
        if (trim(line).empty() || (most_frames > 0 && std::ssize(answers) == most_frames)) return;
        const std::string origin = concat("line ", number, " of ", path.string());
        const Json record = parse_json(line, origin);
        reading_fields_of(origin, [&] {
          if (record.at("frame") != answers.size() ||
              record.value("exit", kFullExit) != std::string(kFullExit)) {
            throw InputError(origin, " is not the whole detector's answer for frame ", answers.size(),
                             "; write the file with --gate off");
          }
          std::vector<Detection>& boxes = answers.emplace_back();
          for (const Json& found : record.at("detections")) {
            const std::array<float, 4> edges = found.at("box");
            boxes.push_back({{edges[0], edges[1], edges[2], edges[3]},
                             checked<float>("a stored score", found.at("score"), 0, 1),
                             found.at("class_id")});
            for (const float edge : edges)
              checked<float>("a stored box's edge", edge, -kMaxSide, 2 * kMaxSide);
          }
          std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
        });
      },
      kLongestLine);
  return answers;
}

void complete_cache(const EarlyExitModel& model, const Scene& scene, const AnswerOptions& options,
                    const fs::path& path) {
  constexpr double kSecondsBetweenSaves = 30;
  std::string lines = fs::exists(path) ? read_file(path) : "";
  const int64_t known = std::ranges::count(lines, '\n');
  const Detector detector = model_detector(model, options.detect);
  const auto source = open_video(
      scene.frames, {.threads = options.detect.threads, .max_frames = options.frames, .warn = options.warn});
  make_folder(path.parent_path());
  Stopwatch unsaved;
  try {
    while (const std::optional<Frame> frame = source->next()) {
      if (frame->number >= known) {
        lines +=
            to_json("", {.frame = frame->number, .detections = detector(frame->view), .size = {}}) + "\n";
      }
      if (unsaved.seconds() > kSecondsBetweenSaves) write_file(path, lines), unsaved = {};
      options.progress("detecting every frame of " + scene.path.string(), frame->number + 1,
                       source->expected_frames());
    }
  } catch (...) {
    if (!lines.empty()) write_file(path, lines);
    throw;
  }
  write_file(path, lines);
}

}  // namespace

std::string cache_key(const EarlyExitModel& model, const Scene& scene, int size) {
  Hash key;
  key.add(concat(version(), " ", size, dump_json(model.parts().config.settings)));
  add_identity(key, model.parts().files.weights);
  for (const fs::path& file :
       fs::is_directory(scene.frames) ? list_pictures(scene.frames) : std::vector{scene.frames}) {
    if (fs::is_regular_file(file)) add_identity(key, file);
  }
  return key.hex();
}

Timeline answers_for(const EarlyExitModel& model, const Scene& scene, const AnswerOptions& options) try {
  fs::path path;
  if (options.folder.empty()) {
    path = cache_folder() / "answers" / (cache_key(model, scene, options.detect.size) + ".jsonl");
    AnswerOptions everything = options;
    everything.detect.classes = {};
    everything.detect.min_score = kFaintScore;
    complete_cache(model, scene, everything, path);
  } else {
    path = options.folder / (fs::canonical(scene.path).stem() += ".jsonl");
  }
  Timeline answers = read_answers(path, options.frames);
  if (answers.empty()) throw InputError(path.string(), " holds no results");
  const std::vector<int> wanted = model.class_ids(options.detect.classes);
  for (std::vector<Detection>& boxes : answers) {
    std::erase_if(boxes, [&](const Detection& found) {
      return found.score < kFaintScore || found.box.area() == 0 ||
             (!wanted.empty() && std::ranges::count(wanted, found.class_id) == 0);
    });
  }
  return answers;
} catch (const ModelError& error) {
  throw InputError(error.what());
}

}  // namespace offramp
