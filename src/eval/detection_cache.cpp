#include "eval/detection_cache.h"

#include "base/files.h"

#include "backends/native/nets/model_parts.h"
#include "base/text.h"
#include "hub/catalogue.h"
#include "offramp/media.h"
#include "offramp/result_writer.h"
#include "streams/model_detector.h"

namespace offramp {
namespace {

void add_identity(Hash& hash, const fs::path& file) {
  hash.add(concat(fs::canonical(file), fs::file_size(file), " ",
                  fs::last_write_time(file).time_since_epoch().count()));
}

/// Adds the file's frames to `answers`, which they must follow on from.
void read_detections(const fs::path& path, int64_t most_frames, Timeline& answers) {
  constexpr size_t kLongestLine = 1 << 20;
  for_each_line(
      path,
      [&](int64_t number, std::string_view line) {
        if (trim(line).empty() || (most_frames > 0 && std::ssize(answers) == most_frames)) return;
        const std::string origin = concat("line ", number, " of ", path.string());
        const Json record = parse_json(line, origin);
        reading_fields_of(origin, [&] {
          if (record.at("frame") != answers.size())
            throw InputError(origin, " is not for frame ", answers.size(),
                             "; expected a line for every frame, in order");
          if (record.value("exit", kFullExit) != std::string(kFullExit))
            throw InputError(origin, " is not the whole detector's answer; write the file with --gate off");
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
}

/// The cache has a file for every so many frames, so that saving never rewrites much.
constexpr int64_t kFramesInAFile = 200;

fs::path cache_file(const fs::path& folder, int64_t frame) {
  return folder / concat(frame / kFramesInAFile, ".jsonl");
}

/// Returns the number of frames.
int64_t complete_cache(const EarlyExitModel& model, const Scene& scene, const AnswerOptions& options,
                       const fs::path& folder) {
  const Detector detector = model_detector(
      model, {.size = options.detect.size, .min_score = kFaintScore, .threads = options.detect.threads});
  const auto source = open_video(
      scene.frames, {.threads = options.detect.threads, .max_frames = options.frames, .warn = options.warn});
  make_folder(folder);
  fs::path path;
  std::string lines;
  int64_t count = 0, known = 0;
  const auto save = [&] {
    if (count > known) write_file(path, lines);
  };
  try {
    while (const std::optional<Frame> frame = source->next()) {
      if (count % kFramesInAFile == 0) {
        save();
        path = cache_file(folder, count);
        lines = fs::exists(path) ? read_file(path) : "";
        known = count + std::ranges::count(lines, '\n');
      }
      if (count >= known)
        lines += to_json("", {.frame = count, .detections = detector(frame->view), .size = {}}) + "\n";
      options.progress("detecting every frame of " + scene.path.string(), ++count, source->expected_frames());
    }
  } catch (...) {
    save();
    throw;
  }
  save();
  return count;
}

fs::path answers_file(const Scene& scene) {
  const fs::path path = fs::absolute(scene.path).lexically_normal();
  return (!fs::is_directory(path) ? path.stem()
          : path.has_filename()   ? path.filename()
                                  : path.parent_path().filename()) += ".jsonl";
}

}  // namespace

std::unique_ptr<FrameSource> open_quietly(const fs::path& video, int threads, int64_t max_frames) {
  return open_video(video, {.threads = threads, .max_frames = max_frames, .warn = [](const std::string&) {}});
}

void check_answer_names(const std::vector<Scene>& scenes) {
  std::map<fs::path, fs::path> owners;
  for (const Scene& scene : scenes) {
    if (const auto [owner, added] = owners.try_emplace(answers_file(scene), scene.path); !added) {
      throw InputError(owner->second.string(), " and ", scene.path.string(), " would share the answers in ",
                       owner->first.string(), "; rename one");
    }
  }
}

fs::path answers_cache(const EarlyExitModel& model, const Scene& scene, int size) {
  return cache_folder() / "answers" / cache_key(model, scene, size);
}

std::string cache_key(const EarlyExitModel& model, const Scene& scene, int size) {
  Hash key;
  key.add(concat(version(), " ", to_string(model.precision()), " ", size,
                 dump_json(model.parts().config.settings)));
  add_identity(key, model.parts().files.weights);
  for (const fs::path& file :
       fs::is_directory(scene.frames) ? list_pictures(scene.frames) : std::vector{scene.frames}) {
    if (fs::is_regular_file(file)) add_identity(key, file);
  }
  return key.hex();
}

Timeline answers_for(const EarlyExitModel& model, const Scene& scene, const AnswerOptions& options) try {
  Timeline answers;
  if (options.folder.empty()) {
    const fs::path folder = answers_cache(model, scene, options.detect.size);
    const int64_t count = complete_cache(model, scene, options, folder);
    for (int64_t frame = 0; frame < count; frame += kFramesInAFile)
      read_detections(cache_file(folder, frame), count, answers);
  } else {
    read_detections(options.folder / answers_file(scene), options.frames, answers);
  }
  if (answers.empty()) throw InputError("there are no answers for ", scene.path.string());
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
