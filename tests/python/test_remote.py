"""Tables on an S3 server that runs here. Nothing asks any other host."""

import gzip
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import qferry
from oracle import assert_states


@pytest.fixture(scope="module")
def server():
    pytest.importorskip("moto.server", reason="needs moto")
    files = pytest.importorskip("pyarrow.fs", reason="needs pyarrow")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [sys.executable, "-m", "moto.server", "-H", address[0], "-p", str(address[1])]
    settings = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*address),
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": address[0],
    }
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
    ):
        for name, value in settings.items():
            patch.setenv(name, value)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.05)
        try:
            system = files.S3FileSystem(
                endpoint_override=settings["AWS_ENDPOINT_URL"], allow_bucket_creation=True
            )
            system.create_dir("tables")
            yield system
        finally:
            process.kill()


@pytest.fixture
def put(server, tmp_path):
    """Stores bytes, or what a function writes to a path, and gives the URL."""

    def put(key, content):
        if callable(content):
            content(path := tmp_path / os.path.basename(key))
            content = path.read_bytes()
        with server.open_output_stream(f"tables/{key}", compression=None) as file:
            file.write(content)
        return f"s3://tables/{key}"

    return put


def all_states(url, **options):
    return np.concatenate([batch.states.numpy() for batch in qferry.load(url, **options)])


def test_every_format_reads_as_a_local_file_does(put, pa, random):
    x = random.normal(size=(300, 3))
    table = pa.table(dict(zip("abc", x.T, strict=True)))
    text = "\n".join(["a;b;c", *(";".join(map(str, row)) for row in x)]).replace(".", ",").encode()

    def write_stream(path):
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write(table)

    for key, content in {
        "a b%20ü.parquet": lambda path: pa.parquet.write_table(table, path, row_group_size=70),
        "a.feather": lambda path: pa.feather.write_feather(table, path, chunksize=70),
        "a.arrows": write_stream,
        "a.npy": lambda path: np.save(path, x),
        "a.csv": text,
        "a.csv.gz": gzip.compress(text),
    }.items():
        url = put(key, content)
        assert_states(qferry.encode(url, device="cpu"), x)
        assert_states(all_states(url, batch_size=64, device="cpu"), x)
    halves = [all_states("s3://tables/a.npy", shuffle=True, seed=1, shard=(k, 2)) for k in (0, 1)]
    assert np.allclose(np.sort(np.concatenate(halves), 0), np.sort(qferry.encode(x).numpy(), 0))


def test_a_folder_keeps_the_rules_of_a_local_one(put):
    for key, text in {
        "k=1/part-10": "0,1",
        "k=1/part-2?": "3,4",
        "k=5/a.csv": "1,0",
        "_SUCCESS": "x",
    }.items():
        put(f"folder/{key}", text.encode())
    put("folder", b"1,1")
    (batch,) = qferry.load("s3://tables/folder/", labels="k")
    assert_states(batch.states.numpy(), [[3, 4], [0, 1], [1, 0]])
    assert batch.labels.numpy().tolist() == [1, 1, 5]
    put("folder/k=5/a.csv.bak", b"1,0")
    with pytest.warns(UserWarning, match=r"a\.csv\.bak"):
        assert len(qferry.encode("s3://tables/folder/", exclude="k")) == 3
    put("folder/k=5/a (1).csv", b"1,0")
    with pytest.raises(ValueError, match="may be copies"):
        qferry.encode("s3://tables/folder/")
    put("lake/one/_delta_log/0.json", b"{}")
    put("lake/one/k=1/a.csv", b"1,0")
    for key in "lake", "lake/one", "lake/one/k=1":
        with pytest.raises(ValueError, match="Delta"):
            qferry.encode(f"s3://tables/{key}")


def test_it_streams_and_notices_a_change(put, random):
    url = put("long.npy", lambda path: np.save(path, random.normal(size=(80000, 64))))
    batches = iter(qferry.load(url, batch_size=500, memory_budget=16 << 20, device="cpu"))
    assert len(next(batches).states) == 500
    put("long.npy", lambda path: np.save(path, np.ones((80000, 64))))
    with pytest.raises(ValueError, match="changed while"):
        list(batches)


def test_mistakes_are_named_and_secrets_are_not(server):
    with pytest.raises(FileNotFoundError, match="s3://tables/absent"):
        qferry.encode("s3://tables/absent.csv")
    for url in "s3://key:hidden@tables/a.csv", "gs://tables/a.csv?signature=hidden":
        with pytest.raises(ValueError, match="through the environment") as raised:
            qferry.encode(url)
        assert "hidden" not in str(raised.value)


def test_workers_the_command_and_an_early_exit(put, torch, tmp_path):
    url = put("rows.npy", lambda path: np.save(path, np.ones((50000, 16))))
    program = f"""
import qferry, torch
loader = qferry.load({url!r}, batch_size=100, device="cpu", memory_budget=16 << 20)
count = lambda batch: len(batch.states)
print(sum(torch.utils.data.DataLoader(loader, None, num_workers=2, collate_fn=count)))
next(left_open := iter(loader))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert (result.returncode, result.stdout) == (0, b"50000\n"), result.stderr
    subprocess.run(
        [sys.executable, "-m", "qferry", "encode", url, "-o", tmp_path / "a.npy"], check=True
    )
    assert (np.load(tmp_path / "a.npy") == 0.25).all()
