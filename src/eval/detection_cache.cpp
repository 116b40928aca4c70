#include "eval/detection_cache.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/installation.h"
#include "base/json.h"
#include "base/text.h"
#include "models/class_names.h"
#include "offramp/media.h"
#include "offramp/result_writer.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

/// Adds the file's frames to `timeline`, which they must follow on from.
void read_detections(const fs::path& path, int64_t most_frames, Timeline& timeline) try {
  constexpr size_t kLongestLine = 1 << 20;
  for_each_line(
      path,
      [&](int64_t number, std::string_view line) {
        if (trim(line).empty() || (most_frames > 0 && std::ssize(timeline) == most_frames)) return;
        const std::string origin = concat("line ", number, " of ", path.string());
        const Json record = parse_json(line, origin);
        reading_fields_of(origin, [&] {
          if (record.at("frame") != timeline.size())
            throw InputError(origin, " is not for frame ", timeline.size(),
                             "; expected a line for every frame, in order");
          if (record.value("exit", kFullExit) != std::string(kFullExit))
            throw InputError(origin, " is not the whole detector's answer; write the file with --gate off");
          std::vector<Detection>& boxes = timeline.emplace_back();
          for (const Json& found : record.at("detections")) {
            const std::array<float, 4> edges = found.at("box");
            boxes.push_back({{edges[0], edges[1], edges[2], edges[3]},
                             checked<float>("a stored score", found.at("score"), 0, 1),
                             checked<int>("a stored class", found.at("class_id"), 0, INT32_MAX),
                             found.value("label", "")});
            if (boxes.back().label == std::to_string(boxes.back().class_id)) boxes.back().label.clear();

            for (const float edge : edges)
              checked<float>("a stored box's edge", edge, -kMaxSide, 2 * kMaxSide);
            if (boxes.back().box.area() == 0) boxes.pop_back();
          }
          sort_best_first(boxes);
        });
      },
      kLongestLine);
} catch (const ModelError& error) {
  throw InputError(error.what());
}

/// The cache has a file for every so many frames, so that saving never rewrites much.
constexpr int64_t kFramesInAFile = 200;

fs::path cache_file(const fs::path& folder, int64_t frame) {
  return folder / concat(frame / kFramesInAFile, ".jsonl");
}

/// Gives every class, down to the scores that a gate with these options can use.
StreamDetector unfiltered(const Model& model, const DetectOptions& options) {
  const float least = DetectionFilter(model, options).least_useful_score();
  return {model, {.size = options.size, .min_score = least, .threads = options.threads}, false};
}

std::unique_ptr<FrameSource> open_scene(const Scene& scene, const ReferenceOptions& options) {
  return open_video(scene.frames,
                    {.threads = options.detect.threads, .max_frames = options.frames, .warn = options.warn});
}

std::string task_of(const Scene& scene) { return "detecting every frame of " + scene.path.string(); }

Timeline detect_in_memory(const Model& model, const Scene& scene, const ReferenceOptions& options) {
  StreamDetector detector = unfiltered(model, options.detect);
  DetectStats stats;
  Timeline timeline;
  for (const auto source = open_scene(scene, options); const std::optional<Frame> frame = source->next();) {
    timeline.push_back(detector(frame->view, stats));
    options.progress(task_of(scene), std::ssize(timeline), source->expected_frames());
  }
  return timeline;
}

/// Returns the number of frames.
int64_t complete_cache(const Model& model, const Scene& scene, const ReferenceOptions& options,
                       const fs::path& folder) {
  StreamDetector detector = unfiltered(model, options.detect);
  DetectStats stats;
  const auto source = open_scene(scene, options);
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
        lines += to_json("", {.frame = count, .detections = detector(frame->view, stats), .size = {}}) + "\n";
      options.progress(task_of(scene), ++count, source->expected_frames());
    }
  } catch (...) {
    save();
    throw;
  }
  save();
  return count;
}

fs::path stored_file(const Scene& scene) {
  const fs::path path = fs::absolute(scene.path).lexically_normal();
  return (!fs::is_directory(path) ? path.stem()
          : path.has_filename()   ? path.filename()
                                  : path.parent_path().filename()) += ".jsonl";
}

}  // namespace

std::unique_ptr<FrameSource> open_quietly(const fs::path& video, int threads, int64_t max_frames) {
  return open_video(video, {.threads = threads, .max_frames = max_frames, .warn = [](const std::string&) {}});
}

void check_stored_names(const std::vector<Scene>& scenes) {
  std::map<fs::path, fs::path> owners;
  for (const Scene& scene : scenes) {
    if (const auto [owner, added] = owners.try_emplace(stored_file(scene), scene.path); !added) {
      throw InputError(owner->second.string(), " and ", scene.path.string(), " would share the answers in ",
                       owner->first.string(), "; rename one");
    }
  }
}

fs::path detection_cache(const Model& model, const Scene& scene, const DetectOptions& options) {
  const float least = DetectionFilter(model, options).least_useful_score();
  return cache_folder() / "detections" / concat(cache_key(model, scene, options.size), "-", least);
}

std::string cache_key(const Model& model, const Scene& scene, int size) {
  Hash key;
  key.add(concat(version(), " ", model.info().identity, " ", size > 0 ? size : model.info().usual_size, " ",
                 join(model.labels())));
  if (fs::is_regular_file(scene.frames)) key.add(file_stamp(scene.frames));
  if (!fs::is_directory(scene.frames)) return key.hex();
  for (const fs::path& file : list_pictures(scene.frames)) {
    if (fs::is_regular_file(file)) key.add(file_stamp(file));
  }
  return key.hex();
}

std::optional<Detection> foreign_box(const Timeline& stored, const Model& model) {
  const std::vector<std::string>& labels = model.labels();
  if (labels.empty()) return std::nullopt;
  for (const std::vector<Detection>& boxes : stored) {
    for (const Detection& found : boxes) {
      if (found.class_id >= std::ssize(labels) ||
          (!found.label.empty() && class_key(found.label) != class_key(labels[found.class_id])))
        return found;
    }
  }
  return std::nullopt;
}

Timeline detect_every_frame(const Model& model, const Scene& scene, const ReferenceOptions& options) {
  Timeline timeline;
  if (!options.folder.empty()) {
    read_detections(options.folder / stored_file(scene), options.frames, timeline);
  } else if (model.info().identity.empty()) {
    timeline = detect_in_memory(model, scene, options);
  } else {
    const fs::path folder = detection_cache(model, scene, options.detect);
    const int64_t count = complete_cache(model, scene, options, folder);
    for (int64_t frame = 0; frame < count; frame += kFramesInAFile)
      read_detections(cache_file(folder, frame), count, timeline);
  }
  if (timeline.empty()) throw InputError("there are no answers for ", scene.path.string());
  return timeline;
}

}  // namespace offramp
