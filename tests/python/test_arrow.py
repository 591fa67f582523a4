"""Parquet, IPC and data frames, against what pyarrow reads."""

import decimal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qferry
from conftest import library
from oracle import assert_states

pytestmark = pytest.mark.filterwarnings("ignore:.*(dropped|filled) ")


def flatten(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in flatten(part)]
    return [np.nan if value is None else float(value)]


def rows_of(table):
    return np.array([flatten(row) for row in table.to_pylist()])


def encode_by(command, path, *flags):
    out = path.with_name("out.npy")
    words = [command, "encode", path, "-o", out, "--dtype", "complex128", *flags]
    result = subprocess.run(words, capture_output=True, text=True, timeout=60)
    if result.returncode != 0:
        assert result.returncode == 1, result.stderr
        raise ValueError(result.stderr)
    return np.load(out)


def columns_of_every_type(pa):
    numbers = [1, 2, 3, 100, 5]
    pairs = [[n, n + 1] for n in numbers]
    money = [decimal.Decimal(n) / -4 for n in numbers]
    return {
        **{
            code: pa.array(np.array(numbers, code)) for code in ("i1", "u2", "i8", "u8", "f2", "f4")
        },
        "bool": pa.array([True, False, True, True, False]),
        "decimal": pa.array(money, pa.decimal128(9, 2)),
        "wide decimal": pa.array(money, pa.decimal256(50, 30)),
        "dictionary": pa.array(numbers).dictionary_encode(),
        "list": pa.array(pairs, pa.list_(pa.float32())),
        "large": pa.array(pairs, pa.large_list(pa.int16())),
        "fixed": pa.array(pairs, pa.list_(pa.float64(), 2)),
        "nested.list": pa.array([[pair, pair[::-1]] for pair in pairs]),
    }


def test_large_row_groups_keep_their_order(pa, device, random, tmp_path):
    rows = random.random((5000, 1024))
    lists = pa.FixedSizeListArray.from_arrays(rows.ravel(), 1024)
    pa.parquet.write_table(pa.table({"x": lists}), tmp_path / "a.parquet", row_group_size=1500)
    assert_states(qferry.encode(tmp_path / "a.parquet", device=device), rows, "amplitude")


def test_every_type_alone_together_and_sliced(pa, device):
    table = pa.table({"one": [1] * 5, **columns_of_every_type(pa)})
    for name in table.column_names[1:]:
        states = qferry.encode(table[1:4], "angle", columns=name, dtype=complex, device=device)
        assert_states(states, rows_of(table[1:4].select([name])), "angle")
    assert_states(
        qferry.encode(pa.concat_tables([table[3:], table])), rows_of(table)[[3, 4, *range(5)]]
    )
    assert qferry.encode(table).device == "cpu"


def writers(pa):
    def stream(table, path):
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, 2)

    def parquet(codec):
        return lambda table, path: pa.parquet.write_table(table, path, 2, compression=codec)

    def feather(codec):
        return lambda table, path: pa.feather.write_feather(table, path, codec, chunksize=2)

    parquets = map(parquet, ("none", "snappy", "gzip", "zstd", "lz4", "brotli"))
    return [*parquets, *map(feather, ("uncompressed", "lz4", "zstd")), stream]


@pytest.mark.filterwarnings("ignore:.*write_feather")
def test_every_format_and_codec(pa, tmp_path, command):
    table = pa.table({**columns_of_every_type(pa), "name": list("abcde")})
    path = tmp_path / "table"
    for write in writers(pa):
        write(table, path)
        assert_states(encode_by(command, path, "--exclude", "NAME"), rows_of(table.drop(["name"])))
        assert_states(
            qferry.encode(path, columns=["fixed", "u2"]), rows_of(table.select(["fixed", "u2"]))
        )
    with pytest.raises(ValueError, match=r"column name holds text.*--exclude name"):
        encode_by(command, path)


@pytest.mark.filterwarnings("ignore:.*write_feather")
def test_a_damaged_file_is_named(pa, tmp_path, command):
    for write in writers(pa)[1::4]:
        write(pa.table({"x": np.arange(1.0, 7)}), path := tmp_path / "table")
        path.write_bytes(path.read_bytes()[:-13])
        with pytest.raises(ValueError, match="table: Arrow cannot read it"):
            encode_by(command, path)


@pytest.mark.parametrize("shape", ["list", "columns"])
def test_many_batches_row_groups_and_files(pa, tmp_path, random, command, shape):
    samples = random.random((30000, 100), np.float32)
    lists = pa.FixedSizeListArray.from_arrays(samples.ravel(), 100).cast(pa.list_(pa.float32()))
    columns = {"x": lists} if shape == "list" else {f"c{i}": c for i, c in enumerate(samples.T)}
    table = pa.table(columns)
    (folder := tmp_path / "parts").mkdir()
    for name, first, end in ("2", 0, 25000), ("3", 0, 0), ("10", 25000, 30000):
        pa.parquet.write_table(table[first:end], folder / f"part-{name}.parquet", 12000)
    expected = np.pad(samples / np.linalg.norm(samples, axis=1, keepdims=True), ((0, 0), (0, 28)))
    np.testing.assert_allclose(encode_by(command, folder), expected, atol=1e-6)
    (share,) = qferry.load(folder, shard=(1, 3), batch_size=30000)
    np.testing.assert_allclose(share.states.numpy(), expected[10000:20000], atol=1e-6)


def test_angles_from_parquet(pa, tmp_path):
    pa.parquet.write_table(pa.table({"x": [[0.1, 0.2, 0.3]]}), tmp_path / "a.parquet")
    (batch,) = qferry.load(tmp_path / "a.parquet", "angle")
    assert batch.states.numpy()[0, 0] == pytest.approx(0.9316157966884513, abs=1e-15)


@pytest.mark.parametrize("null_row", [0, 1])
@pytest.mark.parametrize("lacking", [None, [None, 5]], ids=["list", "value"])
def test_nulls_never_shift_rows(pa, tmp_path, null_row, lacking):
    rows, filled = [[1, 2], [3, 4]], [[1, 2], [3, 4]]
    rows.insert(null_row, lacking)
    filled.insert(null_row, [0, 0] if lacking is None else [0, 5])
    table = pa.table({"x": rows, "n": [0, 1, 2]})
    pa.parquet.write_table(table, tmp_path / "a.parquet", 1)
    for source in (table, tmp_path / "a.parquet"):
        with pytest.raises(ValueError, match=f"row {null_row}: column x has no value"):
            qferry.encode(source, columns="x")
        assert_states(qferry.encode(source, "angle", columns="x", nulls="zero"), filled, "angle")
        with pytest.warns(UserWarning, match="dropped 1 row"):
            (batch,) = qferry.load(source, labels="n", nulls="drop")
        assert_states(batch.states, [[1, 2], [3, 4]])
        assert batch.labels.numpy().tolist() == [n for n in range(3) if n != null_row]


def test_the_first_bad_row_of_any_column_is_named(pa):
    table = pa.table({"a": [1, 2, 3, None], "b": [[1, 2], [3], [4, 5, 6], [7, 8]]})
    with pytest.raises(
        ValueError, match="row 1: wrong width: column b has 1 value where its first"
    ):
        qferry.encode(table)


def test_text_labels_of_every_kind(pa):
    texts = ["ä", "more than twelve bytes", "c"]
    kinds = [pa.array(texts, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
    for labels in (*kinds, kinds[0].dictionary_encode()):
        (batch,) = qferry.load(pa.table({"x": [1, 2, 3], "y": labels})[1:], labels="y")
        assert batch.labels == texts[1:]


@pytest.mark.parametrize("name", ["v0.7.1", "v0.7.1.some-named-index"])
def test_the_old_parquet_files_that_pyarrow_ships(pa, tmp_path, command, name):
    shipped = Path(pa.__file__).parent / f"tests/data/parquet/{name}.parquet"
    if not shipped.exists():
        pytest.skip("this pyarrow was packaged without its tests")
    (path := tmp_path / "a.parquet").symlink_to(shipped)
    names = ["carat", "depth", "table", "price", "x", "y", "z"]
    rows = rows_of(pa.parquet.read_table(path, columns=names))
    assert_states(encode_by(command, path, "--columns", ",".join(names)), rows)


def test_parquet_of_other_writers_and_forms(pa, tmp_path, random, command):
    polars, duckdb = library("polars"), library("duckdb")
    table = pa.table({"a": random.random(50), "b": random.random((50, 3)).tolist(), "c": range(50)})
    table = table.append_column("d", pa.array([None, *random.random(49)], pa.float32()))
    path = tmp_path / "a.parquet"
    split = {"use_dictionary": False, "use_byte_stream_split": ["a", "d"]}
    for write in (
        lambda: polars.from_arrow(table).write_parquet(path),
        lambda: duckdb.from_arrow(table).write_parquet(str(path)),
        lambda: pa.parquet.write_table(table, path, data_page_version="2.0", **split),
        lambda: pa.parquet.write_table(table, path, version="1.0", use_compliant_nested_type=False),
    ):
        write()
        assert_states(encode_by(command, path, "--nulls", "drop"), rows_of(table[1:]))
    with pytest.raises(ValueError, match="row 0: column d has no value"):
        encode_by(command, path)


def test_pandas_polars_and_duckdb(pa, tmp_path):
    pandas, polars, duckdb = map(library, ("pandas", "polars", "duckdb"))
    data = {"a": [3.0, 1.0], "b": [4, 2], "kind": ["x", "y"]}
    indexed = pandas.DataFrame(data, index=pandas.Index([7, 5], name="id"))
    query = duckdb.sql("select * from (values (3.0, 4, 'x'), (1.0, 2, 'y')) t(a, b, kind)")
    for frame in (pandas.DataFrame(data), indexed, polars.DataFrame(data), query):
        assert_states(qferry.encode(frame, exclude="kind"), [[3, 4], [1, 2]])
        loader = qferry.load(frame, labels="kind")
        assert [batch.labels for batch in (*loader, *loader)] == [["x", "y"]] * 2
    indexed.to_parquet(tmp_path / "a.parquet")
    with pytest.warns(UserWarning, match="left out column id"):
        assert_states(qferry.encode(tmp_path / "a.parquet", exclude="kind"), [[3, 4], [1, 2]])


def test_a_stream_that_python_feeds_fails_at_its_own_batch(pa):
    good = pa.record_batch({"x": [[3, 4]]})

    def batches():
        yield from (good, good)
        raise OSError("the cable is out")

    stream = pa.RecordBatchReader.from_batches(good.schema, batches())
    loader = iter(qferry.load(stream, batch_size=2))
    assert_states(next(loader).states, [[3, 4]] * 2)
    with pytest.raises(ValueError, match="the cable is out"):
        next(loader)


def test_without_pyarrow_it_says_what_to_install(pa, tmp_path):
    pa.parquet.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    program = "import sys, qferry; sys.modules['pyarrow'] = None; qferry.encode('a.parquet')"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"a.parquet: Parquet and Arrow files need pyarrow: pip install pyarrow" in result.stderr


@pytest.mark.parametrize("name", ["time [s]", "año", 'a "b"\t\U0001f600'])
def test_an_index_of_any_name_is_left_out(pa, name):
    frame = library("pandas").DataFrame({name: [0.5, 2.5], "a": [3, 5], "b": [4, 12]})
    assert_states(qferry.encode(frame.set_index(name)), [[3, 4], [5, 12]])


def test_pandas_metadata_may_hold_nan_but_must_name_the_index(pa):
    frame = library("pandas").DataFrame({"id": [7, 5], "a": [3, 5], "b": [4, 12]}).set_index("id")
    table = pa.Table.from_pandas(frame)
    with_nan = table.schema.metadata[b"pandas"][:-1] + b', "attributes": {"scale": NaN}}'
    assert_states(
        qferry.encode(table.replace_schema_metadata({"pandas": with_nan})), [[3, 4], [5, 12]]
    )
    with pytest.raises(ValueError, match="metadata is not JSON"):
        qferry.encode(table.replace_schema_metadata({"pandas": "{index"}))


def test_extension_types_are_read_only_where_their_storage_is_their_value(pa):
    pandas = library("pandas")
    with pytest.raises(ValueError, match="column day holds dates"):
        qferry.encode(pandas.DataFrame({"day": pandas.period_range("2020-01-01", periods=2)}))
    tensors = np.arange(1.0, 13).reshape(2, 2, 3)
    column_of = pa.FixedShapeTensorArray.from_numpy_ndarray
    assert_states(qferry.encode(pa.table({"x": column_of(tensors)})), tensors.reshape(2, 6))
    swapped = tensors.transpose(0, 2, 1)
    assert_states(qferry.encode(pa.table({"x": column_of(swapped)})), swapped.reshape(2, 6))


def test_runs_and_permuted_tensors(pa, random):
    compute = library("pyarrow.compute")
    runs = np.repeat(random.normal(size=5), [1, 4, 2, 1, 3])
    stored = random.normal(size=(11, 2, 3, 4))
    images = pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.float64(), [2, 3, 4], permutation=[2, 0, 1]),
        pa.FixedSizeListArray.from_arrays(stored.ravel(), 24),
    )
    table = pa.table({"run": compute.run_end_encode(pa.array(runs)), "image": images})
    expected = np.column_stack([runs, stored.transpose(0, 3, 1, 2).reshape(11, -1)])
    assert_states(qferry.encode(table), expected)
    assert_states(qferry.encode(table.slice(3, 6)), expected[3:9])


@pytest.mark.parametrize("codec", [None, "zstd"])
def test_an_ipc_file_counts_its_largest_batch_against_the_budget(pa, tmp_path, codec):
    small, large = (pa.record_batch({"x": np.ones(rows)}) for rows in (10, 8 << 20))
    options = pa.ipc.IpcWriteOptions(compression=codec)
    with pa.ipc.new_file(tmp_path / "a.arrow", small.schema, options=options) as writer:
        writer.write(small)
        writer.write(large)
    with pytest.raises(ValueError, match="memory budget"):
        qferry.load(tmp_path / "a.arrow", "angle", memory_budget=32 << 20)
