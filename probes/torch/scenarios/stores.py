"""Scenarios for the key-value stores of `torch.distributed`, and for asking what it was built with."""

import os
import socket
import tempfile
from datetime import timedelta
from typing import Any
from unittest import mock

import torch

from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario


@scenario("distributed: is_available is_gloo_available is_mpi_available is_nccl_available is_torchelastic_launched")
def _the_build_is_described(device: str) -> None:
    import torch.distributed as dist

    expect(dist.is_available() == hasattr(torch._C, "_distributed_c10d"), "it says whether the package was built")
    built = dir(torch._C._distributed_c10d)
    expect(dist.is_gloo_available() == ("ProcessGroupGloo" in built), "it says whether Gloo was built")
    expect(dist.is_mpi_available() == ("ProcessGroupMPI" in built), "it says whether MPI was built")
    expect(dist.is_nccl_available() == ("ProcessGroupNCCL" in built), "it says whether NCCL was built")
    with mock.patch.dict(os.environ, TORCHELASTIC_RUN_ID="job"):
        launched = dist.is_torchelastic_launched()
        del os.environ["TORCHELASTIC_RUN_ID"]
        expect(launched and not dist.is_torchelastic_launched(), "it follows the launcher's variable")


@scenario(
    "distributed.HashStore",
    "distributed.HashStore.__init__",
    "distributed.Store: set get add compare_set wait num_keys delete_key set_timeout timeout append check",
    "distributed.Store: has_extended_api multi_set multi_get",
)
def _a_store_keeps_values(device: str) -> None:
    import torch.distributed as dist

    store = dist.HashStore()
    expect(store.num_keys() == 0, "a new store is empty")
    store.set_timeout(timedelta(seconds=7))
    expect(store.timeout == timedelta(seconds=7), "the timeout is kept")
    store.set("word", "ab")
    expect(store.num_keys() == 1, "setting adds a key")
    expect(store.get("word") == b"ab", "it gives the value that was set")
    expect(store.check(["word"]) and not store.check(["word", "other"]), "it says whether every key is set")
    expect([store.add("count", 2), store.add("count", 3)] == [2, 5], "it adds to a counter")
    swaps = [store.compare_set("word", "other", "no"), store.compare_set("word", "ab", "cd")]
    expect(swaps == [b"ab", b"cd"], "it replaces only the expected value")
    store.append("word", "ef")
    expect(store.get("word") == b"cdef", "it extends the value")
    store.multi_set(["x", "y"], ["1", "2"])
    expect(store.multi_get(["y", "x"]) == [b"2", b"1"], "several values are set and read at once")
    expect(store.has_extended_api(), "a store that appends and sets several keys says so")
    expect(store.delete_key("x") and not store.check(["x"]), "it removes the key")
    missed = []
    for key in ("x", "y"):
        try:
            store.wait([key], timedelta(milliseconds=5))
        except RuntimeError:
            missed.append(key)
    expect(missed == ["x"], "waiting times out only for a key that is not set")


@scenario(
    "distributed: FileStore PrefixStore",
    "distributed.FileStore: __init__ path",
    "distributed.PrefixStore: __init__ underlying_store",
)
def _stores_share_a_file(device: str) -> None:
    import torch.distributed as dist

    with tempfile.TemporaryDirectory() as folder:
        first, second = dist.FileStore(f"{folder}/store", 2), dist.FileStore(f"{folder}/store", 2)
        first.set("key", "plain")
        expect(second.check(["key"]) and second.get("key") == b"plain", "two stores of one file share their values")
        expect(first.path == f"{folder}/store", "it gives the file's path")
        prefixed = dist.PrefixStore("job", first)
        prefixed.set("key", "prefixed")
        expect(second.check(["job/key"]) and second.get("job/key") == b"prefixed", "the key gets the prefix")
        expect(prefixed.underlying_store.get("key") == b"plain", "the store underneath has no prefix")
        del first, second, prefixed  # They write to the file as they close.


@scenario("distributed.Store", "distributed.Store.__init__")
def _a_store_is_written_in_python(device: str) -> None:
    import torch.distributed as dist

    kept = {}

    class Remembering(dist.Store):  # type: ignore[misc]
        def set(self, key: str, value: Any) -> None:
            kept[key] = bytes(value)

    store = Remembering()
    dist.PrefixStore("job", store).set("key", "value")
    expect(kept == {"job/key": b"value"}, "torch's C++ code calls the subclass")


@scenario("distributed.TCPStore", "distributed.TCPStore: __init__ host port libuvBackend")
def _a_store_is_served_on_loopback(device: str) -> None:
    import torch.distributed as dist

    # Left to itself, the server would listen on every interface. It takes over this socket and closes it.
    listener, patience = socket.create_server(("127.0.0.1", 0)), timedelta(seconds=10)
    port = listener.getsockname()[1]
    server = dist.TCPStore(
        "127.0.0.1", port, is_master=True, timeout=patience, master_listen_fd=listener.detach(), use_libuv=True
    )
    client = dist.TCPStore("127.0.0.1", port, timeout=patience)
    client.set("key", "value")
    expect(server.get("key") == b"value", "the server has what a client set")
    expect(client.host == "127.0.0.1", "it gives the server's host")
    expect(server.port == port, "it gives the server's port")
    expect(server.libuvBackend is True, "it says that libuv serves it")
