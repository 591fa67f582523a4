import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import qferry
from oracle import assert_states

ROWS = 1000


@pytest.fixture
def samples(random):
    return random.uniform(-3, 3, (ROWS, 3))


@pytest.fixture
def path(tmp_path, samples):
    """Each row's label is its number."""
    np.save(tmp_path / "a.npy", np.column_stack([samples, np.arange(ROWS)]))
    return tmp_path / "a.npy"


def open_loader(path, **options):
    return qferry.load(path, "angle", labels=3, **{"batch_size": 300, **options})


def order_of(batches, samples):
    order = []
    for states, labels in batches:
        numbers = labels.numpy().astype(int)
        assert_states(states, samples[numbers], "angle")
        order += numbers.tolist()
    return order


def test_batches_labels_and_the_estimate(path, samples, device):
    loader = open_loader(path, device=device, label_dtype="float32")
    assert loader.estimate[:4] == (ROWS, 300, 3, np.complex128)
    batches = list(loader)
    assert [len(batch.states) for batch in batches] == [300, 300, 300, 100]
    assert len(loader) == 4
    assert batches[0].states.device == batches[0].labels.device == device
    assert (batches[3].labels.shape, batches[3].labels.dtype) == ((100,), np.float32)
    assert order_of(batches, samples) == order_of(loader, samples) == list(range(ROWS))


def test_arrays_with_their_labels(samples):
    loader = qferry.load(np.asfortranarray(samples), "angle", labels=np.arange(ROWS), shuffle=True)
    assert sorted(order_of(loader, samples)) == list(range(ROWS))
    with pytest.raises(ValueError, match="2 labels for 1000 rows"):
        qferry.load(samples, labels=[1, 2])


def test_each_epoch_has_its_own_order_which_the_seed_repeats(path, samples):
    loader = open_loader(path, shuffle=True, seed=7)
    copy = pickle.loads(pickle.dumps(loader))
    first, second = order_of(loader, samples), order_of(loader, samples)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(ROWS))
    copy.set_epoch(1)
    assert order_of(copy, samples) == second
    assert order_of(open_loader(path, shuffle=True), samples) != first


def test_it_goes_on_after_a_bad_row():
    batches = iter(qferry.load([[1, 0], [0, 0], [3, 4]], batch_size=1))
    assert next(batches).labels is None
    with pytest.raises(qferry.BadRow, match="row 1: all values are zero"):
        next(batches)
    assert_states(next(batches).states, [[3, 4]])


def test_leaving_the_loop_ends_its_threads_and_closes_the_file(path):
    def held():
        return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

    def start_and_leave():
        for _ in open_loader(path, batch_size=1, device="cpu"):
            break

    start_and_leave()
    threads, files = held()
    for _ in range(30):
        start_and_leave()
    assert held()[0] < threads + 10  # those of CPU streams end by themselves, a little later
    assert held()[1] == files


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "at least 1 row"),
        ({"batch_size": 1.5}, TypeError, "batch_size is a whole number"),
        ({"shard": (2, 2)}, ValueError, "no shard 2 among 2"),
        ({"seed": 1}, ValueError, "without shuffle=True"),
        ({"nulls": "skip"}, ValueError, "'error', 'zero' or 'drop'"),
        ({"memory_budget": 1000}, ValueError, "at least 16.0 MiB"),
        ({"label_dtype": "int64"}, ValueError, "the labels cannot become int64"),
    ],
)
def test_wrong_options_are_refused_at_once(path, options, error, message):
    with pytest.raises(error, match=message):
        open_loader(path, **options)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize("workers", [0, 2])
def test_it_is_an_iterable_dataset(path, samples, torch, workers):
    order = []
    for rank in range(2):
        loader = open_loader(path, shard=(rank, 2), device="cpu")
        assert isinstance(loader, torch.utils.data.IterableDataset)
        batches = torch.utils.data.DataLoader(loader, batch_size=None, num_workers=workers)
        order += order_of(batches, samples)
    assert sorted(order) == list(range(ROWS))


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize("persistent", [False, True])
def test_workers_follow_the_epochs(path, samples, torch, persistent):
    loader = open_loader(path, shuffle=True, device="cpu")
    batches = torch.utils.data.DataLoader(
        loader, batch_size=None, num_workers=2, persistent_workers=persistent
    )
    first, second = order_of(batches, samples), order_of(batches, samples)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(ROWS))
    loader.set_epoch(0)
    assert order_of(batches, samples) == first


@pytest.mark.parametrize("groups", [1, 3, 400])
@pytest.mark.parametrize("shuffle", [False, True])
def test_shards_of_parquet_stay_even_when_rows_are_dropped(pa, tmp_path, samples, groups, shuffle):
    labels = [row if row % 7 or row > 300 else None for row in range(ROWS)]
    table = pa.table({"x": samples.tolist(), "y": labels})
    pa.parquet.write_table(table, tmp_path / "a.parquet", ROWS // groups)
    options = {"labels": "y", "nulls": "drop", "batch_size": 11, "shuffle": shuffle}
    with pytest.warns(UserWarning, match="dropped"):
        shares = [
            list(qferry.load(tmp_path / "a.parquet", "angle", shard=(rank, 3), **options))
            for rank in range(3)
        ]
    assert len({len(share) for share in shares}) == 1
    order = [row for share in shares for row in order_of(share, samples)]
    assert sorted(order) == [label for label in labels if label is not None]


def test_a_sorted_frame_larger_than_the_budget_is_mixed(pa):
    rows = 120_000
    columns = {f"x{i}": np.ones(rows, np.float32) for i in range(64)}
    table = pa.table({**columns, "y": np.arange(rows) * 8 // rows})
    loader = qferry.load(table, labels="y", batch_size=400, shuffle=True, memory_budget=16 << 20)
    assert {len(set(labels.tolist())) for _, labels in loader} == {8}


def test_labels_may_be_kept_as_text(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"x,y\n1,1.0\n2,1\n3,Gr\xfcn\n4,Gr\xf6n\n")
    ((_, labels),) = qferry.load(tmp_path / "a.csv", "angle", labels="y", label_dtype=str)
    assert labels[:2] == ["1.0", "1"]
    assert len(set(labels)) == 4


def test_python_may_exit_in_the_middle_of_a_pass(pa, tmp_path):
    pa.parquet.write_table(pa.table({"x": np.arange(1.0, 300000)}), tmp_path / "a.parquet", 500)
    program = """
import threading, qferry
kept = iter(qferry.load("a.parquet", batch_size=7))
next(kept)
endless = iter(qferry.load("a.parquet", batch_size=1))
threading.Thread(target=list, args=[endless], daemon=True).start()
next(kept)
"""
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_reader_of_batches_gives_one_whole_pass(pa, samples):
    table = pa.table({"x": samples.tolist(), "y": np.arange(ROWS)})
    loader = qferry.load(table.to_reader(100), "angle", labels="y", shuffle=True)
    loader.set_epoch(3)
    assert sorted(order_of(loader, samples)) == list(range(ROWS))
    with pytest.raises(ValueError, match="gives one pass"):
        iter(loader)


def test_the_collector_may_drop_a_pass_on_one_of_its_own_threads(pa):
    program = """
import gc, threading, pyarrow as pa, qferry, weakref
batch = pa.record_batch({"a": [1.0, 2.0]})
is_garbage, is_collected = threading.Event(), threading.Event()
def batches():
    yield from (batch, batch)
    is_garbage.wait()
    gc.collect()
    is_collected.set()
gc.disable()
reader = pa.RecordBatchReader.from_batches(batch.schema, batches())
cycle = [iter(qferry.load(reader, batch_size=1))]
cycle.append(cycle)
next(cycle[0])
alive = weakref.ref(cycle[0])
del cycle
is_garbage.set()
assert is_collected.wait(30) and alive() is None
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
