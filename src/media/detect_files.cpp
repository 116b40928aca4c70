#include "base/files.h"
#include "offramp/error.h"
#include "offramp/results.h"

namespace offramp {
namespace {

/// The outputs of one job. One that fails is dropped, and the others can still be finished.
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

 private:
  std::vector<std::unique_ptr<ResultWriter>> writers_;
  bool has_results_ = false;
};

void detect_source(VideoDetector& detector, const fs::path& path, const DetectJob& job, Outputs& outputs) {
  const std::unique_ptr<FrameSource> source = open_video(path, {.threads = detector.options().threads,
                                                                .fps = job.fps,
                                                                .max_frames = job.max_frames,
                                                                .warn = job.warn});
  detector.reset();
  while (const std::optional<Frame> frame = source->next()) {
    outputs.write(path, frame->view, detector(*frame));
    job.progress(path, frame->number + 1, source->expected_frames());
  }
}

}  // namespace

std::vector<std::string> detect_files(VideoDetector& detector, const DetectJob& job) {
  Outputs outputs(job, detector.options().threads);
  std::vector<std::string> errors;
  try {
    for (const fs::path& path : job.sources) {
      try {
        detect_source(detector, path, job, outputs);
      } catch (const InputError& error) {
        errors.emplace_back(error.what());
      }
    }
  } catch (...) {
    try {
      outputs.finish();
    } catch (const WriteError& error) {
      job.warn(error.what());
    }
    throw;
  }
  outputs.finish();
  return errors;
}

}  // namespace offramp
