#include "media/text_output.h"
#include "offramp/error.h"
#include "offramp/results.h"

namespace offramp {
namespace {

/// The outputs of one job. One that fails is dropped, and the others can still be set aside.
class Outputs {
 public:
  Outputs(const DetectJob& job, int threads) {
    for (const fs::path& path : job.outputs) {
      for (const fs::path& source : job.sources) {
        std::error_code absent;
        if (fs::equivalent(path, source, absent))
          throw InputError("the output ", path.string(), " is also an input");
      }
      writers_.push_back(ResultWriter::open(path, threads));
      if (job.sources.size() > 1 && !writers_.back()->names_sources()) {
        throw InputError(path.string(), " can hold only one source; use .jsonl or .csv for several");
      }
    }
  }

  void write(const std::string& source, const FrameView& frame, const FrameResult& result) {
    for (auto writer = writers_.begin(); writer != writers_.end(); ++writer) {
      try {
        (*writer)->write(source, frame, result);
      } catch (const Error& error) {
        writers_.erase(writer);
        throw WriteError(error.what());
      }
    }
    has_results_ = true;
  }

  bool need_pictures() const { return std::ranges::any_of(writers_, &ResultWriter::needs_pictures); }

  /// Without any result, an older file of the same name stays as it is.
  void finish() {
    std::exception_ptr failure;
    for (const auto& writer : writers_) {
      try {
        if (has_results_) writer->finish();
      } catch (const WriteError&) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  std::vector<fs::path> set_aside() {
    std::vector<fs::path> partial(has_results_ ? writers_.size() : 0);
    for (size_t index = 0; index < partial.size(); ++index) partial[index] = writers_[index]->set_aside();
    return partial;
  }

 private:
  std::vector<std::unique_ptr<ResultWriter>> writers_;
  bool has_results_ = false;
};

int threads_of(const VideoDetector& detector) { return detector.model().threads(detector.options().threads); }

void detect_source(VideoDetector& detector, const fs::path& path, const DetectJob& job, Outputs& outputs,
                   const Progress& progress) {
  const std::unique_ptr<FrameSource> source = open_video(
      path,
      {.threads = threads_of(detector), .fps = job.fps, .max_frames = job.max_frames, .warn = job.warn});
  detector.reset();
  int64_t done = 0;
  const ReadOptions options{outputs.need_pictures(),
                            [&] { progress(path, done, source->expected_frames()); }};
  while (const std::optional<DetectedFrame> next = detector.next(*source, options)) {
    outputs.write(path, next->frame.view, next->result);
    done = next->frame.number + 1;
    options.pause();
  }
}

}  // namespace

void detect_files(VideoDetector& detector, const DetectJob& job) {
  Outputs outputs(job, threads_of(detector));
  const auto detect_all = [&](const Progress& progress) {
    for (const fs::path& path : job.sources) {
      try {
        detect_source(detector, path, job, outputs, progress);
      } catch (const InputError& error) {
        job.unreadable(error.what());
      }
    }
  };
  run_keeping_results(
      detect_all, [&] { outputs.finish(); }, [&] { return outputs.set_aside(); }, job.progress, job.warn);
}

bool needs_watching(const DetectJob& job) {
  return !job.metrics.empty() ||
         std::ranges::any_of(job.sources, [](const fs::path& source) { return is_live(source); });
}

void watch_cameras(const Model& model, const DetectOptions& options, const DetectJob& job,
                   std::vector<CameraStats>& stats) {
  const int threads = model.threads(options.threads);
  Outputs outputs(job, threads);
  const auto watch = [&](const Progress& progress) {
    Cameras cameras({job.sources.begin(), job.sources.end()},
                    [&]() -> DetectionStream { return VideoDetector(model, options); },
                    {threads, job.max_frames, job.fps, job.metrics, job.token, job.warn, job.unreadable});
    try {
      while (const std::optional<CameraResult> next = cameras.next(progress))
        outputs.write(next->source, next->picture.view, next->result);
    } catch (...) {
      stats = cameras.stats();
      throw;
    }
    stats = cameras.stats();
  };
  run_keeping_results(
      watch, [&] { outputs.finish(); }, [&] { return outputs.set_aside(); }, job.progress, job.warn);
}

}  // namespace offramp
