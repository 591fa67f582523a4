// The Python tests compare all of Arrow's types with pyarrow. These show the C++ interface.
#include <cerrno>

#include "core/formats/arrow/abi.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

/// A stream of one column, [[1, 2], null, [3, 4]], which then ends with `last_status`.
struct ListProducer {
  ArrowArrayStream stream{give_schema, give_batch,
                          [](ArrowArrayStream*) { return "the disk is on fire"; },
                          release<ArrowArrayStream>, this};
  int last_status = 0;
  int outstanding = 1;
  bool has_given = false;

  std::array<float, 4> values{1, 2, 3, 4};
  std::array<std::int32_t, 4> offsets{0, 2, 2, 4};
  std::uint8_t valid = 0b101;
  std::array<const void*, 2> item_buffers{nullptr, values.data()};
  std::array<const void*, 2> list_buffers{&valid, offsets.data()};
  ArrowSchema item_type{"f", "item", nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr};
  ArrowArray items{4, 0, 0, 2, 0, item_buffers.data(), nullptr, nullptr, nullptr, nullptr};
  ArrowSchema* child_type = &item_type;
  ArrowArray* child = &items;

  TableSource source() { return TableSource{&stream}; }

  template <class Struct>
  static void release(Struct* given) {
    --static_cast<ListProducer*>(given->private_data)->outstanding;
    given->release = nullptr;
  }
  static int give_schema(ArrowArrayStream* from, ArrowSchema* schema) {
    auto* self = static_cast<ListProducer*>(from->private_data);
    ++self->outstanding;
    *schema = {"+l", "x", nullptr, 0, 1, &self->child_type, nullptr, release<ArrowSchema>, self};
    return 0;
  }
  static int give_batch(ArrowArrayStream* from, ArrowArray* batch) {
    auto* self = static_cast<ListProducer*>(from->private_data);
    if (std::exchange(self->has_given, true)) return self->last_status;
    ++self->outstanding;
    *batch = {
        3, 1, 0, 2, 1, self->list_buffers.data(), &self->child, nullptr, release<ArrowArray>, self};
    return 0;
  }
};

TEST(ArrowStream, IsTakenOverReadOnceAndReleased) {
  ListProducer producer;
  {
    const TableSource source = producer.source();
    EXPECT_ERROR(producer.source(), InvalidArgument, "released");
    const HostArray table = read_table(source, {.nulls = Nulls::zero});
    EXPECT_THAT(table.values<float>(), testing::ElementsAre(1, 2, 0, 0, 3, 4));
    EXPECT_ERROR(read_table(source), InvalidArgument, "only once");
  }
  EXPECT_EQ(producer.outstanding, 0);
}

TEST(ArrowStream, NamesANullRowAndTheProducersFailure) {
  ListProducer with_null;
  EXPECT_ERROR(read_table(with_null.source()), InvalidArgument, "row 1: column 0 has no value");
  ListProducer failing{.last_status = EIO};
  EXPECT_ERROR(read_table(failing.source(), {.nulls = Nulls::drop}), InvalidArgument,
               "the disk is on fire");
  EXPECT_EQ(with_null.outstanding + failing.outstanding, 0);
}

/// The same lists as the one field of three records, of which `valid_records` are not null.
struct RecordProducer : ListProducer {
  explicit RecordProducer(std::uint8_t bits) : valid_records{bits} {
    stream.get_schema = [](ArrowArrayStream* from, ArrowSchema* schema) {
      RecordProducer& self = of(from);
      give_schema(from, schema);
      self.field_type = *schema;
      schema->format = "+s";
      schema->children = &self.field_types;
      return 0;
    };
    stream.get_next = [](ArrowArrayStream* from, ArrowArray* batch) {
      RecordProducer& self = of(from);
      if (self.has_given) return 0;
      give_batch(from, batch);
      self.field = *batch;
      batch->n_buffers = 1;
      batch->buffers = &self.record_buffer;
      batch->children = &self.fields;
      batch->null_count = self.field.null_count = self.items.null_count = -1;  // not counted
      return 0;
    };
  }
  static RecordProducer& of(ArrowArrayStream* stream) {
    return *static_cast<RecordProducer*>(static_cast<ListProducer*>(stream->private_data));
  }

  std::uint8_t valid_records;
  const void* record_buffer = &valid_records;
  ArrowSchema field_type{};
  ArrowSchema* field_types = &field_type;
  ArrowArray field{};
  ArrowArray* fields = &field;
};

TEST(ArrowStream, NullsThatWereNotCountedAreLookedUp) {
  RecordProducer whole{0b111};
  const HostArray table = read_table(whole.source(), {.nulls = Nulls::zero});
  EXPECT_THAT(table.values<float>(), testing::ElementsAre(1, 2, 0, 0, 3, 4));
  RecordProducer with_null{0b011};
  EXPECT_ERROR(read_table(with_null.source(), {.nulls = Nulls::zero}), InvalidArgument,
               "unnest them");
}

// The Python tests have the plugin read good files, which take pyarrow to write.
TEST(ArrowFiles, AreReadByThePluginOrItIsAskedFor) {
  const ScratchFolder folder;
  const auto broken = folder.write("a.parquet", "PAR1\x15 and no footer");
#ifdef QFERRY_HAS_ARROW
  EXPECT_ERROR(read_table(broken), InvalidArgument, "a.parquet: Arrow cannot read it");
#else
  EXPECT_ERROR(read_table(broken), InvalidArgument, "install Apache Arrow");
#endif
}

}  // namespace
}  // namespace qferry::test
