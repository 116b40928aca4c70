#include "train/native/feature_cache.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include <set>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/tensors.h"
#include "base/files.h"
#include "eval/detection_cache.h"
#include "hub/catalogue.h"
#include "offramp/media.h"
#include "streams/detection_filter.h"

namespace offramp {
namespace {

constexpr int64_t kBoxColumns = 6;  // x1, y1, x2, y2, score, class

void store_frame(const EarlyExitModel& model, const FrameView& frame, int size, const fs::path& path) {
  const at::Tensor input = model.preprocess(frame, size);
  std::vector<at::Tensor> features;
  std::vector<float> rows;
  for (const Detection& found : model.detect(input, features)) {
    if (found.score < kFaintScore) continue;
    const Box box =
        found.box.scaled(1 / static_cast<float>(input.size(3)), 1 / static_cast<float>(input.size(2)));
    rows.insert(rows.end(),
                {box.x1, box.y1, box.x2, box.y2, found.score, static_cast<float>(found.class_id)});
  }
  TensorFile file{{{"boxes", at::from_blob(rows.data(), {std::ssize(rows)}, at::kFloat)}}};
  // A network that pads its input has maps that reach past the picture.
  const auto covered = [&](int axis) {
    return static_cast<float>(input.size(axis)) / static_cast<float>(kFinestStride * features[0].size(axis));
  };
  file.tensors["covered"] = at::tensor({covered(3), covered(2)});
  for (size_t stage = 0; stage < features.size(); ++stage) {
    const at::Tensor values = features[stage][0].permute({1, 2, 0});  // After a ReLU, so never negative.
    const at::Tensor scale = values.amax({0, 1}).clamp_min(1e-6).div(255);
    file.tensors[concat("scale", stage)] = scale;
    file.tensors[concat("bytes", stage)] = values.div_(scale).add_(0.5).to(at::kByte);
  }
  write_safetensors(path, file);
}

std::vector<Detection> stored_boxes(const fs::path& path) {
  const at::Tensor rows = read_safetensors(path).tensors.at("boxes");
  std::vector<Detection> boxes;
  for (int64_t at = 0; at + kBoxColumns <= rows.numel(); at += kBoxColumns) {
    const float* row = rows.const_data_ptr<float>() + at;
    boxes.push_back({{row[0], row[1], row[2], row[3]}, row[4], static_cast<int>(row[5])});
  }
  return boxes;
}

int64_t count_frames(const Scene& scene, const TrainGateOptions& options) {
  const auto source = open_quietly(scene.frames, 1);
  int64_t count = source->expected_frames();
  if (count > 0) return count;
  while (source->next()) options.progress("counting the frames of " + scene.path.string(), ++count, 0);
  return count;
}

}  // namespace

at::Tensor StoredFeatures::values() const { return borrow_tensor(bytes.sizes()).copy_(bytes).mul_(scale); }

StoredFeatures CachedFrame::features(int stage) const {
  const TensorMap tensors = read_safetensors(file).tensors;
  return {tensors.at(concat("bytes", stage)), tensors.at(concat("scale", stage))};
}

std::vector<int64_t> choose_frames(int64_t length, int64_t count) {
  constexpr int64_t kBurst[] = {0, 1, 2, 4, 6, 9, 13, 18, 25, 34};
  count = std::min(count, length);
  std::set<int64_t> chosen;
  const int64_t bursts = (count + std::ssize(kBurst) - 1) / std::ssize(kBurst);
  for (int64_t index = 0; index < count; ++index) {
    int64_t frame =
        (index / std::ssize(kBurst) * length / bursts + kBurst[index % std::ssize(kBurst)]) % length;
    while (!chosen.insert(frame).second) frame = (frame + 1) % length;
  }
  return {chosen.begin(), chosen.end()};
}

CachedClip cache_scene(const EarlyExitModel& model, const Scene& scene, const TrainGateOptions& options) {
  DetectionFilter filter(model, {.classes = options.classes});
  const std::optional<GroundTruth> truth =
      options.labels == LabelSource::automatic ? scene.read_truth(options.progress) : std::nullopt;
  const int64_t first = truth ? truth->first : 0;
  const int64_t end = std::min(count_frames(scene, options), truth ? truth->last + 1 : INT64_MAX);
  const std::vector<int64_t> wanted =
      choose_frames(std::max<int64_t>(end - first, 0), options.frames_per_scene);
  CachedClip clip{scene.path, cache_folder() / "training" / cache_key(model, scene, options.size), {}};
  make_folder(clip.folder);

  const auto source =
      open_video(scene.frames, {.threads = options.threads, .max_frames = end, .warn = options.warn});
  std::optional<Size> size;
  while (const std::optional<Frame> frame = source->next()) {
    options.progress("running the detector on " + clip.name, std::ssize(clip.frames), std::ssize(wanted));
    if (!std::binary_search(wanted.begin(), wanted.end(), frame->number - first)) continue;
    if (size.value_or(frame->view.size) != frame->view.size) {
      options.warn(concat(clip.name, " changes size at frame ", frame->number,
                          "; only the frames before it are used"));
      break;
    }
    size = frame->view.size;
    CachedFrame& cached =
        clip.frames.emplace_back(CachedFrame{clip.folder / concat(frame->number, ".safetensors"), {}});
    if (!fs::exists(cached.file)) store_frame(model, frame->view, options.size, cached.file);
    cached.objects =
        truth ? truth->at(frame->number) : filter(stored_boxes(cached.file), {1, 1}, kFaintScore);
    const at::Tensor covered = read_safetensors(cached.file).tensors.at("covered");
    const Size unit = truth ? *size : Size{1, 1};
    for (Detection& object : cached.objects) {
      object.box = object.box.scaled(covered[0].item<float>() / static_cast<float>(unit.width),
                                     covered[1].item<float>() / static_cast<float>(unit.height));
    }
  }
  return clip;
}

}  // namespace offramp
