// Tables, whole and in batches.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "python/src/bindings.hpp"
#include "qferry/error.hpp"
#include "qferry/table.hpp"
#include "qferry/text.hpp"

namespace qferry::python {
namespace {

using Texts = std::vector<std::string>;
using TextList = nb::typed<nb::list, nb::str>;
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
  options.table.spelling = Spelling::keywords;
  options.table.watcher = [](const LoadProgress& /*progress*/) { check_signals(); };
  return options;
}

TextList list_of(const Texts& texts) {
  TextList list;
  for (const std::string& text : texts) list.append(lenient_text(text));
  return list;
}

/// For a terminal, unlike names and labels.
TextList remarks_of(Texts texts) {
  for (std::string& each : texts) each = text::printable(each);
  return list_of(texts);
}

/// Gives what `work` does, which runs without the GIL.
template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil scope;
  return work();
}

std::tuple<Tensor, TextList, TextList> encode_source(const TableSource& source,
                                                     const ChosenEncoding& chosen,
                                                     nb::handle settings, const Stream& stream) {
  const LoadOptions options = options_of(settings);
  const EncodedTable encoded = without_gil([&] {
    return encode_table(stream, source, chosen.encoding(),
                        {options.table, options.encode, options.memory_budget});
  });
  return {tensor_of(encoded.states, encoded.is_vector), remarks_of(encoded.notes),
          list_of(remarks_on(encoded.progress))};
}

std::tuple<TextList, Tensor, TextList, TextList> read_source(const TableSource& source,
                                                             nb::handle settings,
                                                             bool holds_points) {
  const TableOptions options = options_of(settings).table;
  const Table table = without_gil([&] {
    return Table{source, options, holds_points ? TableUse::points : TableUse::samples};
  });
  return {list_of(table.names()), tensor_of(table.values(), table.is_vector()),
          remarks_of(table.notes()), list_of(remarks_on(table.progress()))};
}

/// A loader that any thread may use or close. Its threads may need the GIL in order to end.
class Pass {
 public:
  Pass(const TableSource& source, const ChosenEncoding& chosen, nb::handle settings,
       Device device) {
    LoadOptions options = options_of(settings);
    options.table.watcher = [this](const LoadProgress& /*progress*/) {
      if (is_closing_) throw nb::stop_iteration();
      check_signals();
    };
    const WithoutGil without_gil;
    loader_ = std::make_unique<Loader>(device, source, chosen.encoding(), options);
    estimate = loader_->estimate();
    notes = loader_->notes();
    has_text_labels_ = loader_->has_text_labels();
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    // Python's collector may run on a thread that the loader would wait for.
    if (loader_ && getpid() == process_ && user_ != std::this_thread::get_id()) {
      std::thread{[loader = std::move(loader_)] {}}.detach();
    }
    close();
  }

  void set_epoch(std::uint64_t epoch) {
    if (loader_) loader_->set_epoch(epoch);
  }

  void close() {
    if (getpid() != process_) {
      [[maybe_unused]] const auto* without_threads = loader_.release();
      return;
    }
    is_closing_ = true;
    const WithoutGil without_gil;
    const std::lock_guard lock{mutex_};
    loader_.reset();
  }

  /// The states and labels. At the end, the remarks in their place.
  nb::typed<nb::object,
            std::variant<std::pair<Tensor, std::optional<std::variant<Tensor, Texts>>>, Texts>>
  next() {
    if (getpid() != process_)
      throw InvalidArgument{
          "a pass over a table does not go on in a forked child; start a new one"};
    std::optional<Batch> batch;
    Texts remarks;
    {
      const WithoutGil without_gil;
      const std::lock_guard lock{mutex_};
      user_ = std::this_thread::get_id();
      if (loader_) {
        batch = loader_->next();
        if (!batch) remarks = remarks_on(std::exchange(loader_, nullptr)->progress());
      }
    }
    if (!batch) return list_of(remarks);
    const Tensor states = tensor_of(batch->states);
    if (batch->labels)
      return nb::make_tuple(states,
                            Tensor{*batch->labels, std::array{batch->labels->shape().rows}});
    return has_text_labels_ ? nb::make_tuple(states, list_of(batch->label_texts))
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
  std::unique_ptr<Loader> loader_;
};

TableSource source_of_capsule(nb::handle capsule, bool is_finite) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) nb::raise_python_error();
  return TableSource{static_cast<ArrowArrayStream*>(stream), is_finite};
}

TableSource source_of_arrays(std::string path, const Tensor& samples, const Tensor* labels,
                             std::optional<Texts> label_texts) {
  const WithoutGil without_gil;
  TableArrays arrays{samples.host_view(), samples.axes().size() < 2, std::nullopt,
                     std::move(label_texts), std::move(path)};
  if (labels == nullptr) return TableSource{std::move(arrays)};
  arrays.labels = labels->host_view();
  if (labels->axes().size() == 1) {
    arrays.labels = Tensor{*arrays.labels, std::array{labels->axes()[0], std::int64_t{1}},
                           std::array{labels->strides()[0], std::int64_t{1}}}
                        .host_view();
  } else if (labels->shape().cols != 1) {
    throw InvalidArgument{"labels are one value a row, not of the shape " +
                          binding::to_string(labels->axes())};
  }
  return TableSource{std::move(arrays)};
}

}  // namespace

void bind_tables(nb::module_& module) {
  read_with_pyarrow();
  nb::class_<TableSource>{module, "Source"}
      .def_static(
          "of_path", [](const std::filesystem::path& path) { return TableSource{path}; }, "path"_a)
      .def_static("of_stream", source_of_capsule, "capsule"_a, "is_finite"_a)
      .def_static("of_arrays", source_of_arrays, "name"_a, "samples"_a, "labels"_a.none(),
                  "label_texts"_a.none())
      .def_prop_ro("name", [](const TableSource& self) { return text::printable(self.name()); });
  nb::class_<Pass>{module, "Pass", nb::is_weak_referenceable{}}
      .def(nb::init<const TableSource&, const ChosenEncoding&, nb::handle, Device>(), "source"_a,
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
  module.def("encode_table", encode_source, "source"_a, "encoding"_a, "settings"_a, "stream"_a);
  module.def("read_table", read_source, "source"_a, "settings"_a, "holds_points"_a = false);
}

}  // namespace qferry::python
