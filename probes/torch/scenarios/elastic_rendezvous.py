"""Scenarios for the rendezvous of `torch.distributed.elastic`, with one node and no server."""

import os
import tempfile
from datetime import timedelta
from unittest import mock

from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario

_RENDEZVOUS = "distributed.elastic.rendezvous"


@scenario(
    f"{_RENDEZVOUS}.RendezvousParameters",
    f"{_RENDEZVOUS}.RendezvousParameters: get get_as_bool get_as_int",
    f"{_RENDEZVOUS}.dynamic_rendezvous.RendezvousTimeout",
    f"{_RENDEZVOUS}.dynamic_rendezvous.RendezvousTimeout: join last_call close heartbeat",
)
def _a_rendezvous_is_configured(device: str) -> None:
    from torch.distributed.elastic.rendezvous import RendezvousParameters
    from torch.distributed.elastic.rendezvous.dynamic_rendezvous import RendezvousTimeout

    parameters = RendezvousParameters("c10d", "", "job", 1, 2, is_host="yes", read_timeout="12")
    expect((parameters.run_id, parameters.max_nodes) == ("job", 2), "it keeps its arguments")
    expect([parameters.get("is_host"), parameters.get("other", 3)] == ["yes", 3], "it gives an option or the default")
    expect(parameters.get_as_bool("is_host") is True, "it reads a word as a truth value")
    expect(parameters.get_as_int("read_timeout") == 12, "it reads digits as a number")
    timeout = RendezvousTimeout(*(timedelta(seconds=seconds) for seconds in (1, 2, 3, 4)))
    expect(timeout.join.seconds == 1, "it keeps the time to join")
    expect(timeout.last_call.seconds == 2, "it keeps the time for late nodes")
    expect(timeout.close.seconds == 3, "it keeps the time to close")
    expect(timeout.heartbeat.seconds == 4, "it keeps the time for a heartbeat")


@scenario(
    f"{_RENDEZVOUS}.c10d_rendezvous_backend: create_backend C10dRendezvousBackend",
    f"{_RENDEZVOUS}.c10d_rendezvous_backend.C10dRendezvousBackend: name get_state set_state",
    f"{_RENDEZVOUS}.dynamic_rendezvous.RendezvousBackend",
    f"{_RENDEZVOUS}.dynamic_rendezvous.RendezvousBackend: name get_state set_state",
)
def _backends_share_a_state(device: str) -> None:
    from torch.distributed.elastic.rendezvous import RendezvousParameters
    from torch.distributed.elastic.rendezvous.c10d_rendezvous_backend import C10dRendezvousBackend, create_backend

    with tempfile.TemporaryDirectory() as folder:
        first, store = create_backend(RendezvousParameters("c10d", f"{folder}/store", "job", 1, 1, store_type="file"))
        expect(store.path == f"{folder}/store", "it opens the store that the parameters name")
        second = C10dRendezvousBackend(store, "job")
        expect(second.get_state() is None, "there is no state at first")
        expect(second.name == "c10d", "it gives its name")
        state, token, is_set = first.set_state(b"one")
        expect(is_set and state == b"one", "the first state is accepted")
        expect(second.get_state() == (b"one", token), "another backend of the job sees the state")
        second.set_state(b"two", token)
        expect(first.set_state(b"three", token)[::2] == (b"two", False), "a stale token changes nothing")
        del first, second, store  # The store writes to its file as it closes.


@scenario(
    f"{_RENDEZVOUS}: RendezvousHandlerRegistry RendezvousHandler",
    f"{_RENDEZVOUS}.RendezvousHandler: get_backend get_run_id is_closed next_rendezvous num_nodes_waiting",
    f"{_RENDEZVOUS}.RendezvousHandler: set_closed shutdown use_agent_store",
    f"{_RENDEZVOUS}.dynamic_rendezvous: create_handler DynamicRendezvousHandler",
    f"{_RENDEZVOUS}.dynamic_rendezvous.DynamicRendezvousHandler.from_backend",
)
def _a_node_joins_a_rendezvous(device: str) -> None:
    from torch.distributed import HashStore
    from torch.distributed.elastic.rendezvous import RendezvousHandlerRegistry, RendezvousParameters
    from torch.distributed.elastic.rendezvous import dynamic_rendezvous as dynamic
    from torch.distributed.elastic.rendezvous.c10d_rendezvous_backend import C10dRendezvousBackend

    store = HashStore()
    backend = C10dRendezvousBackend(store, "job")
    parameters = RendezvousParameters("c10d", "", "job", 1, 1, "127.0.0.1", join_timeout=9)
    handler = dynamic.create_handler(store, backend, parameters)
    expect(handler.settings.timeout.join.seconds == 9, "the handler follows the parameters")
    expect(handler.get_backend() == "c10d", "it names its backend")
    expect(handler.get_run_id() == "job", "it names its job")
    registry = RendezvousHandlerRegistry()
    registry.register("c10d", lambda _: handler)
    expect(registry.create_handler(parameters) is handler, "it asks the creator that was registered")
    other = dynamic.DynamicRendezvousHandler.from_backend("job", store, backend, 1, 3, "127.0.0.1")
    expect(other.settings.max_nodes == 3, "the handler follows the arguments")
    # A shared store would listen on every interface.
    with mock.patch.dict(os.environ, TORCH_DISABLE_SHARE_RDZV_TCP_STORE="1"):
        expect(handler.use_agent_store is False, "the agent's store is not shared when that is turned off")
        try:
            joined = handler.next_rendezvous()
            expect((joined.rank, joined.world_size) == (0, 1), "the only node has rank 0")
            expect(handler.num_nodes_waiting() == 0, "a node that has joined is not waiting")
            expect(not handler.is_closed(), "the rendezvous is open")
            handler.set_closed()
            expect(other.is_closed(), "another node sees it closed")
        finally:
            is_shut = handler.shutdown()
    expect(is_shut, "it shuts down")
    copy = dynamic.DynamicRendezvousHandler(other._this_node, other.settings, "c10d", store, other._state_holder)
    expect(copy.is_closed(), "a handler made from another's parts sees the same rendezvous")


@scenario(f"{_RENDEZVOUS}.RendezvousInfo", f"{_RENDEZVOUS}.api: RendezvousStoreInfo RendezvousStoreInfo.build")
def _ranks_learn_the_masters_address(device: str) -> None:
    from torch.distributed import HashStore
    from torch.distributed.elastic.rendezvous.api import RendezvousInfo, RendezvousStoreInfo

    store = HashStore()
    RendezvousStoreInfo.build(0, store, "127.0.0.1", 1234)
    learnt = RendezvousStoreInfo.build(1, store, None)
    expect((learnt.master_addr, learnt.master_port) == ("127.0.0.1", 1234), "rank 1 reads what rank 0 published")
    expect(learnt == RendezvousStoreInfo("127.0.0.1", 1234), "records of one address are equal")
    info = RendezvousInfo(store, 1, 2, learnt)
    expect((info.store, info.rank, info.world_size, info.bootstrap_store_info) == (store, 1, 2, learnt), "it keeps all")


@scenario(
    f"{_RENDEZVOUS}.api: RendezvousError RendezvousClosedError RendezvousTimeoutError RendezvousConnectionError",
    f"{_RENDEZVOUS}.api: RendezvousStateError RendezvousGracefulExitError",
)
def _a_backend_reports_errors(device: str) -> None:
    from torch.distributed import HashStore
    from torch.distributed.elastic.rendezvous import api
    from torch.distributed.elastic.rendezvous.dynamic_rendezvous import DynamicRendezvousHandler

    for kind in (
        api.RendezvousError,
        api.RendezvousClosedError,
        api.RendezvousTimeoutError,
        api.RendezvousConnectionError,
        api.RendezvousStateError,
        api.RendezvousGracefulExitError,
    ):
        backend = mock.Mock(get_state=mock.Mock(side_effect=kind("planted")))
        handler = DynamicRendezvousHandler.from_backend("job", HashStore(), backend, 1, 1, "127.0.0.1")
        expect(handler.shutdown() is False, "a handler takes it for a failure of the rendezvous, and does not raise it")
