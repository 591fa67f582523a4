// Tables, whole and in batches.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "core/base/text.hpp"
#include "core/pipeline/points.hpp"
#include "core/pipeline/whole.hpp"
#include "core/runtime/internals.hpp"
#include "python/src/bindings.hpp"
#include "python/src/signals.hpp"
#include "python/src/sources.hpp"

namespace qferry::python {
namespace {

using detail::Internals;
using detail::Source;
using Texts = std::vector<std::string>;
using namespace nb::literals;

/// From the tuple qferry._tables.Settings.
LoadOptions options_of(nb::handle settings) {
  LoadOptions options;
  const auto take = [&]<class T>(T& target, const char* name) {
    target = nb::cast<T>(settings.attr(name));
  };
  const auto take_dtype = [&](std::optional<DType>& target, const char* name) {
    if (const auto text = nb::cast<std::optional<std::string>>(settings.attr(name)))
      target = dtype_named(*text);
  };
  take(options.table.columns, "columns");
  take(options.table.exclude, "exclude");
  options.table.nulls = static_cast<Nulls>(nb::cast<int>(settings.attr("nulls")));
  take(options.table.header, "header");
  take(options.table.decimal, "decimal");
  take(options.encode.qubits, "qubits");
  take_dtype(options.encode.dtype, "dtype");
  take(options.batch_size, "batch_size");
  take(options.labels, "labels");
  take_dtype(options.label_dtype, "label_dtype");
  take(options.labels_are_text, "labels_are_text");
  take(options.prefetch, "prefetch");
  take(options.shuffle_seed, "shuffle_seed");
  take(options.shard.rank, "rank");
  take(options.shard.count, "shards");
  take(options.memory_budget, "memory_budget");
  return options;
}

void heed_signals(const LoadProgress& /*progress*/) { check_signals(); }

/// For `work` that has no watcher: it runs on another thread, and a signal raises `stopping`.
template <class Work>
auto heeding_signals(std::atomic<bool>& stopping, const Work& work) {
  auto result = std::async(std::launch::async, work);
  try {
    while (result.wait_for(std::chrono::milliseconds{100}) != std::future_status::ready)
      heed_signals({});
  } catch (const nb::python_error&) {
    stopping = true;
    throw;
  }
  return result.get();
}

detail::Job open_job(Device device, const Source& source, const NamedEncoding& encoding,
                     const LoadOptions& options) {
  const detail::ReadRequest basics{.spelling = detail::Spelling::keywords};
  const auto open = [&] {
    return detail::Job{device, source, encoding.encoding, options, detail::Destination::device,
                       basics};
  };
  const bool is_pipe = !source.name.empty() && !source.can_reopen;
  return is_pipe ? heeding_signals(*basics.stopping, open) : open();
}

nb::list list_of(const Texts& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(lenient_text(text));
  return list;
}

/// For a terminal, unlike names and labels.
nb::list remarks_of(Texts texts) {
  for (std::string& text : texts) text = detail::printable(text);
  return list_of(texts);
}

Operand operand_of_rows(const Array& rows, bool is_vector) {
  const std::array axes{rows.shape().rows, rows.shape().cols};
  return operand_of(rows, std::span{axes}.last(is_vector ? 1 : 2));
}

nb::tuple encode_table(const Source& source, const NamedEncoding& encoding, nb::handle settings,
                       const Stream& stream) {
  const LoadOptions options = options_of(settings);
  std::optional<detail::EncodedTable> encoded;
  detail::TableLayout layout;
  {
    const WithoutGil without_gil;
    detail::Job job = open_job(stream.device(), source, encoding, options);
    encoded = detail::encode_whole(stream, job, heed_signals);
    layout = job.reader->layout;
  }
  return nb::make_tuple(operand_of_rows(encoded->states, layout.is_vector),
                        remarks_of(layout.notes), list_of(detail::remarks_on(encoded->progress)));
}

nb::tuple read_table(const Source& source, nb::handle settings, bool holds_points) {
  const detail::ReadRequest request{.table = options_of(settings).table,
                                    .spelling = detail::Spelling::keywords};
  const detail::WholeTable table = [&] {
    const WithoutGil without_gil;
    const auto read = [&] {
      return holds_points ? detail::read_points(source, request)
                          : detail::read_whole(source, request);
    };
    return source.name.empty() ? read() : heeding_signals(*request.stopping, read);
  }();
  const std::array axes{table.rows.samples.shape.rows, table.rows.samples.shape.cols};
  const Operand samples{
      detail::with_axes(table.rows.samples, std::span{axes}.last(table.layout.is_vector ? 1 : 2))};
  return nb::make_tuple(list_of(table.layout.names), samples, remarks_of(table.layout.notes),
                        list_of(detail::remarks_on(table.rows.progress)));
}

/// A pipeline that any thread may use or close. Its threads may need the GIL in order to end.
class Pass {
 public:
  Pass(const Source& source, const NamedEncoding& encoding, nb::handle settings, Device device) {
    const LoadOptions options = options_of(settings);
    const WithoutGil without_gil;
    pipeline_ = std::make_unique<detail::Pipeline>(open_job(device, source, encoding, options));
    estimate = pipeline_->job().estimate;
    notes = pipeline_->job().reader->layout.notes;
    has_text_labels_ = pipeline_->job().reader->layout.has_text_labels;
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    // Python's collector may run on a thread that the pipeline would wait for.
    if (pipeline_ && getpid() == process_ && user_ != std::this_thread::get_id()) {
      std::thread{[pipeline = std::move(pipeline_)] {}}.detach();
    }
    close();
  }

  void set_epoch(std::uint64_t epoch) {
    if (pipeline_) pipeline_->set_epoch(epoch);
  }

  void close() {
    if (getpid() != process_) {
      [[maybe_unused]] const auto* without_threads = pipeline_.release();
      return;
    }
    is_closing_ = true;
    const WithoutGil without_gil;
    const std::lock_guard lock{mutex_};
    pipeline_.reset();
  }

  /// The states and labels. At the end, the remarks in their place.
  nb::object next() {
    if (getpid() != process_)
      throw InvalidArgument{
          "a pass over a table does not go on in a forked child; start a new one"};
    std::optional<detail::EncodedBatch> batch;
    Texts remarks;
    {
      const WithoutGil without_gil;
      const std::lock_guard lock{mutex_};
      user_ = std::this_thread::get_id();
      if (pipeline_) {
        batch = pipeline_->next([this](const LoadProgress& progress) {
          if (is_closing_) throw nb::stop_iteration();
          heed_signals(progress);
        });
        if (!batch) remarks = detail::remarks_on(std::exchange(pipeline_, nullptr)->progress());
      }
    }
    if (!batch) return list_of(remarks);
    const Operand states = operand_of_rows(*batch->states, false);
    if (batch->labels)
      return nb::make_tuple(states,
                            operand_of(*batch->labels, std::array{batch->labels->shape().rows}));
    return has_text_labels_ ? nb::make_tuple(states, list_of(batch->input.label_texts))
                            : nb::make_tuple(states, nb::none());
  }

  LoadEstimate estimate{};
  Texts notes;

 private:
  bool has_text_labels_ = false;
  pid_t process_ = getpid();
  std::thread::id user_ = std::this_thread::get_id();
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  std::unique_ptr<detail::Pipeline> pipeline_;
};

Source source_of_capsule(nb::handle capsule, bool is_finite) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) nb::raise_python_error();
  Source source = *Internals::state(TableSource{static_cast<ArrowArrayStream*>(stream)});
  source.is_finite = is_finite;
  return source;
}

}  // namespace

void bind_tables(nb::module_& module) {
  read_arrow_with_pyarrow();
  nb::class_<Source>{module, "Source"}
      .def_static(
          "of_path",
          [](const std::filesystem::path& path) { return *Internals::state(TableSource{path}); },
          "path"_a)
      .def_static("of_stream", source_of_capsule, "capsule"_a, "is_finite"_a)
      .def_static("of_arrays", source_of_arrays, "name"_a, "samples"_a, "labels"_a.none(),
                  "label_texts"_a.none())
      .def_prop_ro("name", [](const Source& self) { return detail::printable(self.name); });
  nb::class_<Pass>{module, "Pass", nb::is_weak_referenceable{}}
      .def(nb::init<const Source&, const NamedEncoding&, nb::handle, Device>(), "source"_a,
           "encoding"_a, "settings"_a, "device"_a)
      .def_prop_ro("notes", [](const Pass& self) { return remarks_of(self.notes); })
      .def_prop_ro("estimate",
                   [](const Pass& self) {
                     const LoadEstimate& plan = self.estimate;
                     return std::tuple{plan.rows,           plan.batch_size, plan.qubits,
                                       name_of(plan.dtype), plan.host_bytes, plan.device_bytes,
                                       plan.batches};
                   })
      .def("set_epoch", &Pass::set_epoch, "epoch"_a)
      .def("next", &Pass::next)
      .def("close", &Pass::close);
  module.def("encode_table", encode_table, "source"_a, "encoding"_a, "settings"_a, "stream"_a);
  module.def("read_table", read_table, "source"_a, "settings"_a, "holds_points"_a = false);
}

}  // namespace qferry::python
