#include "offramp/classifier.h"

#include "convert.h"
#include "exclusive.h"
#include "offramp/error.h"
#include "offramp/remote.h"
#include "offramp/results.h"
#include "offramp/train_exits.h"

namespace offramp::python {
namespace {

using Stream = Exclusive<Classifier>;

std::unique_ptr<Stream> make_classifier(const py::object& model,
                                        const std::optional<std::shared_ptr<ExitPolicy>>& policy,
                                        const std::string& exit, int threads,
                                        const std::optional<std::string>& server, double deadline,
                                        const std::string& token, const std::optional<Path>& certificate) {
  const Model loaded = to_model(model, threads);
  const py::gil_scoped_release release;
  return std::make_unique<Stream>(Classifier(
      loaded, {parse_exit_mode(exit), policy.value_or(nullptr), threads,
               server ? connect(*server, {deadline, token, certificate.value_or(Path()), warn}) : nullptr}));
}

/// Pictures given as paths are read later, on the cores that classify them.
class Pictures {
 public:
  Pictures(const py::iterable& images, const std::string& format, int decoding_size)
      : decoding_size_(decoding_size) {
    // A generator may fill one buffer again and again.
    const bool lasting =
        py::isinstance<py::list>(images) || py::isinstance<py::tuple>(images) || py::hasattr(images, "shape");
    for (const py::handle given : iterate_pictures(images)) {
      const py::object image = lasting ? py::reinterpret_borrow<py::object>(given)
                                       : py::module_::import("copy").attr("deepcopy")(given);
      if (is_path(image)) {
        items_.emplace_back(image.cast<Path>());
      } else {
        items_.emplace_back(to_picture(image, format));
      }
    }
  }

  int64_t size() const { return std::ssize(items_); }

  LoadPicture loader() const {
    return [this](int64_t index) {
      const auto& item = items_[index];
      return item.index() == 0 ? read_picture(std::get<Path>(item), decoding_size_)
                               : Picture{std::get<Picture>(item).view, nullptr};
    };
  }

 private:
  std::vector<std::variant<Path, Picture>> items_;
  int decoding_size_;
};

Classification classify(Stream& stream, const py::object& image, const std::string& format) {
  if (is_path(image)) {
    return stream.with([path = image.cast<Path>()](Classifier& classifier) {
      return classifier.classify(read_picture(path, classifier.decoding_size()));
    });
  }
  const Picture picture = to_picture(image, format);
  return stream.with([&](Classifier& classifier) { return classifier(picture.view); });
}

std::vector<Classification> classify_batch(Stream& stream, const py::iterable& images,
                                           const std::string& format) {
  const Pictures pictures(
      images, format, stream.with([](const Classifier& classifier) { return classifier.decoding_size(); }));
  const Progress check_signals = interruptible();
  std::vector<Classification> results;
  stream.with([&](Classifier& classifier) {
    classifier.run(pictures.size(), pictures.loader(), [&](int64_t index, const Classification& result) {
      if (!result.error.empty()) warn(result.error);
      results.push_back(result);
      check_signals("", index, 0);
    });
  });
  return results;
}

py::typing::Dict<Path, Classification> classify_paths(Stream& stream, const Paths& paths,
                                                      const py::object& progress) {
  std::vector<std::pair<Path, Classification>> results;
  const Progress report = interruptible(progress);
  std::vector<std::string> errors;
  stream.with([&](Classifier& classifier) {
    classify_files(
        classifier, to_list(paths),
        [&](const Path& file, const Classification& result) { results.emplace_back(file, result); },
        [&](const std::string& error) { errors.push_back(error); }, report);
  });
  if (results.empty() && !errors.empty()) throw InputError(errors[0]);
  for (const std::string& error : errors) warn(error);
  return py::dict(py::cast(results));
}

Trace trace(const py::object& model, const py::iterable& images, const std::vector<int>& class_ids,
            const std::string& format, int threads) {
  const Classifier whole(to_model(model, threads), {.exits = false});
  const Pictures pictures(images, format, whole.decoding_size());
  const Progress progress = interruptible();
  const py::gil_scoped_release release;
  return record_trace(whole.model(), pictures.size(), pictures.loader(), class_ids, threads, progress);
}

ExitsReport train(const py::object& model, const Path& pictures, const Path& folder,
                  const std::optional<Names>& exits, bool ignore_labels, bool joint, int epochs,
                  double agreement, uint64_t seed, int threads, const py::object& progress) {
  const TrainExitsOptions options{to_list(exits), ignore_labels,           joint, epochs, agreement, seed,
                                  threads,        interruptible(progress), warn};
  const EarlyExitModel classifier = to_model(model, threads);
  const py::gil_scoped_release release;
  return train_exits(classifier, pictures, folder, options);
}

void bind_training(py::module_& module) {
  py::class_<ExitsReport>(module, "ExitsReport",
                          "Measured on the held-out pictures, with the default policy.")
      .def_readonly("trained_on", &ExitsReport::trained_on)
      .def_property_readonly(
          "held_out",
          [](const ExitsReport& r) { return std::vector<Path>(r.held_out.begin(), r.held_out.end()); })
      .def_readonly("exit_rates", &ExitsReport::exit_rates)
      .def_readonly("agreement", &ExitsReport::agreement)
      .def_readonly("accuracy", &ExitsReport::accuracy)
      .def_readonly("whole_accuracy", &ExitsReport::whole_accuracy)
      .def_readonly("seconds", &ExitsReport::seconds)
      .def_readonly("whole_seconds", &ExitsReport::whole_seconds);
  const TrainExitsOptions defaults;
  module.def("train_exits", &train, "model"_a, "pictures"_a, "folder"_a, py::kw_only(),
             "exits"_a = py::none(), "ignore_labels"_a = false, "joint"_a = false,
             "epochs"_a = defaults.epochs, "agreement"_a = defaults.agreement, "seed"_a = 0, "threads"_a = 0,
             "progress"_a = py::none(),
             "Fits a classifier's exits to a folder of pictures, and writes a model folder.");
  module.def("record_trace", &trace, "model"_a, "images"_a, "class_ids"_a = py::list(), py::kw_only(),
             "format"_a = "rgb", "threads"_a = 0,
             "Runs every exit and the last layer on each picture or path, for `replay`.");
}

}  // namespace

void bind_classifier(py::module_& module) {
  bind_training(module);
  module.def(
      "list_pictures", [](const Path& folder) { return list_pictures(folder, true, warn); }, "folder"_a,
      "The pictures in and below a folder, in natural order.");
  py::class_<Classification>(module, "Classification")
      .def_readonly("class_id", &Classification::class_id)
      .def_property_readonly("label", [](const Classification& c) { return decode_name(c.label); })
      .def_readonly("confidence", &Classification::confidence)
      .def_readonly("exit", &Classification::exit)
      .def_readonly("answered_by", &Classification::answered_by, "With a server: 'server' or 'device'.")
      .def_readonly("fallback", &Classification::fallback,
                    "Why the device stood in for the server, if it did.")
      .def(
          "to_json", [](const Classification& c, const Path& file) { return to_json(file, c); },
          "file"_a = "")
      .def_property_readonly(
          "error", [](const Classification& c) { return decode_name(c.error); },
          "Why a file of a batch could not be read; otherwise empty.")
      .def("__repr__", [](const Classification& c) {
        return py::str("Classification({!r}, confidence={:.2f}, exit={!r})")
            .format(decode_name(c.label), c.confidence, c.exit);
      });
  py::class_<ClassifyStats>(module, "ClassifyStats")
      .def_readonly("pictures", &ClassifyStats::pictures)
      .def_readonly("exits", &ClassifyStats::exits)
      .def_readonly("served", &ClassifyStats::served)
      .def_readonly("fallbacks", &ClassifyStats::fallbacks)
      .def("__repr__", [](const ClassifyStats& s) {
        return py::str("ClassifyStats(pictures={}, exits={})").format(s.pictures, s.exits);
      });
  py::class_<Stream>(module, "Classifier",
                     "Classifies pictures, each leaving the model as early as the policy lets it.")
      .def(py::init(&make_classifier), "model"_a = kDefaultClassifier, "policy"_a = py::none(), py::kw_only(),
           "exit"_a = "auto", "threads"_a = 0, "server"_a = py::none(),
           "deadline"_a = ConnectOptions{}.deadline, "token"_a = "", "certificate"_a = py::none())
      .def("__call__", &classify, "image"_a, py::kw_only(), "format"_a = "rgb",
           "One array, tensor, PIL image or path.")
      .def("batch", &classify_batch, "images"_a, py::kw_only(), "format"_a = "rgb",
           "Several of them, one to a core. Each leaves on its own.")
      .def("run", &classify_paths, "paths"_a, py::kw_only(), "progress"_a = py::none(),
           "Files, and the pictures in and below folders.")
      .def_property_readonly("stats",
                             [](Stream& s) { return s.with([](const Classifier& c) { return c.stats(); }); })
      .def_property_readonly(
          "model",
          [](Stream& s) { return s.with([](const Classifier& c) { return most_specific(c.model()); }); })
      .def_property_readonly("policy", [](Stream& s) {
        return s.with([](const Classifier& c) { return std::optional(c.policy()); });
      });
}

}  // namespace offramp::python
