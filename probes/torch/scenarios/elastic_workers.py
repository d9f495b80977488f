"""Scenarios for how `torch.distributed.elastic` starts, watches and stops processes. Most of those are shells."""

import os
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

from probes.calls.steps import Unavailable
from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario

_SERVER = "distributed.elastic.agent.server"
_PROCESSES = "distributed.elastic.multiprocessing"


@contextmanager
def _launching() -> Iterator[str]:
    """Give a folder for logs. Keep the launcher from changing this process's handlers, or asking DNS for its name."""
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.enter_context(mock.patch("faulthandler.enable"))
        stack.enter_context(mock.patch("socket.getfqdn", return_value="localhost"))
        yield stack.enter_context(tempfile.TemporaryDirectory())


def _one_node() -> Any:
    """Return a rendezvous that gives its only node a new store at once, and opens no port."""
    from torch.distributed import HashStore
    from torch.distributed.elastic.rendezvous.api import RendezvousInfo, RendezvousStoreInfo

    return mock.Mock(
        next_rendezvous=lambda: RendezvousInfo(HashStore(), 0, 1, RendezvousStoreInfo("127.0.0.1", 1234)),
        get_run_id=lambda: "job",
        get_backend=lambda: "static",
        num_nodes_waiting=lambda: 0,
        use_agent_store=False,
    )


@scenario(
    f"{_SERVER}: ElasticAgent SimpleElasticAgent WorkerSpec WorkerState WorkerGroup Worker",
    f"{_SERVER}: WorkerSpec.get_entrypoint_name WorkerState.is_running",
    f"{_SERVER}: local_elastic_agent.LocalElasticAgent api.RunResult",
    f"{_SERVER}.ElasticAgent: run get_worker_group",
)
def _an_agent_restarts_a_failed_worker(device: str) -> None:
    from torch.distributed.elastic.agent import server
    from torch.distributed.elastic.agent.server.local_elastic_agent import LocalElasticAgent
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs

    fails_once = ("-c", 'test "$TORCHELASTIC_RESTART_COUNT" = 1')
    spec = server.WorkerSpec("trainer", 2, _one_node(), entrypoint="/bin/sh", args=fails_once, monitor_interval=0.01)
    expect((spec.role, spec.local_world_size) == ("trainer", 2), "it keeps its arguments")
    expect(spec.get_entrypoint_name() == "sh", "it gives the program's name")
    planned = server.WorkerGroup(spec)
    expect([worker.local_rank for worker in planned.workers] == [0, 1], "it has a worker for each local rank")
    expect(planned.state == server.WorkerState.INIT, "a new group is in its first state")
    is_running = [server.WorkerState.is_running(state) for state in (planned.state, server.WorkerState.HEALTHY)]
    expect(is_running == [False, True], "only a started group is running")
    with _launching() as folder:
        agent = LocalElasticAgent(spec, DefaultLogsSpecs(folder), exit_barrier_timeout=5)
        expect(agent.get_worker_group().spec is spec, "the agent's group follows the specification")
        result = agent.run()
        expect(result.state.name == "SUCCEEDED", "the workers succeed at their second attempt")
    expect(result == server.api.RunResult(result.state, {0: None, 1: None}), "the result has a value for each rank")
    last = agent.get_worker_group().workers[1]
    expect(str(last) == str(server.Worker(1, 1, 1, 2, 2)), "it describes a worker as the agent does")


@scenario(
    f"{_SERVER}.SimpleElasticAgent: _assign_worker_ranks _rendezvous _initialize_workers _monitor_workers",
    f"{_SERVER}.SimpleElasticAgent: _restart_workers _stop_workers _start_workers _shutdown _exit_barrier",
)
def _an_agent_is_driven_step_by_step(device: str) -> None:
    from torch.distributed import HashStore
    from torch.distributed.elastic.agent.server import WorkerSpec
    from torch.distributed.elastic.agent.server.local_elastic_agent import LocalElasticAgent
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs

    def is_alive(process: int) -> bool:
        with suppress(ProcessLookupError):
            return os.getpgid(process) > 0
        return False

    spec = WorkerSpec("trainer", 1, _one_node(), entrypoint="sleep", args=("20",))
    with _launching() as folder:
        agent = LocalElasticAgent(spec, DefaultLogsSpecs(folder), exit_barrier_timeout=5)
        group = agent.get_worker_group()
        workers = agent._assign_worker_ranks(HashStore(), 0, 1, spec)
        expect([(one.global_rank, one.world_size) for one in workers] == [(0, 1)], "the only worker has rank 0")
        agent._rendezvous(group)
        expect((group.group_rank, group.master_port) == (0, 1234), "the group learns its rank and its master")
        try:
            agent._initialize_workers(group)
            expect(is_alive(first := group.workers[0].id), "the worker runs")
            expect(agent._monitor_workers(group).state.name == "HEALTHY", "a running worker is healthy")
            agent._restart_workers(group)
            expect(is_alive(second := group.workers[0].id) and not is_alive(first), "a new worker replaces the old")
            agent._stop_workers(group)
            expect(not is_alive(second), "the worker has ended")
            expect(is_alive(third := agent._start_workers(group)[0]), "it gives the id of a running worker")
        finally:
            agent._shutdown()
        expect(not is_alive(third), "no worker is left")
        keys = group.store.num_keys()
        agent._exit_barrier()
        expect(group.store.num_keys() > keys, "the agent signs off in the store")


@scenario(
    f"{_PROCESSES}.start_processes",
    f"{_PROCESSES}.api: PContext SubprocessContext MultiprocessContext RunProcsResult LogsDest",
    f"{_PROCESSES}.api: LogsSpecs LogsSpecs.reify DefaultLogsSpecs DefaultLogsSpecs.reify",
)
def _processes_are_started_with_logs(device: str) -> None:
    from torch.distributed.elastic.multiprocessing import api, start_processes

    with _launching() as folder:
        logs = api.DefaultLogsSpecs(folder, redirects=api.Std.OUT)
        expect(logs.root_log_dir == folder, "it keeps the folder")
        places = logs.reify({0: {}})
        expect(Path(places.stdouts[0]).is_relative_to(folder) and not places.stderrs[0], "only the output gets a file")
        output = Path(folder, "output")
        chosen = mock.Mock(reify=lambda _: api.LogsDest({0: str(output)}, {0: ""}, error_files={0: ""}))
        with closing(start_processes("echo", "/bin/sh", {0: ("-c", "echo $WORD")}, {0: {"WORD": "hi"}}, chosen)) as run:
            result = run.wait(20, period=0.005)
        expect(output.read_text() == "hi\n", "the process gets its variables, and writes where it was told")
        expect(result == api.RunProcsResult({0: None}, {}, {0: str(output)}, {0: ""}), "the result names the logs")
        with closing(api.SubprocessContext("exit", "/bin/sh", {0: ("-c", "exit 0")}, {0: {}}, logs)) as run:
            run.start()
            expect(run.wait(20, period=0.005).return_values == {0: None}, "the program ends well")
        # A spawned process would take seconds to import torch.
        quiet = api.DefaultLogsSpecs(folder)
        with closing(api.MultiprocessContext("power", pow, {0: (2, 5)}, {0: {}}, "fork", quiet)) as run:
            run.start()
            expect(run.wait(20, period=0.005).return_values == {0: 32}, "the function's result comes back")


@scenario(f"{_PROCESSES}.errors: record ErrorHandler ProcessFailure ChildFailedError")
def _an_error_reaches_the_launcher(device: str) -> None:
    from torch.distributed.elastic.multiprocessing import errors

    with _launching() as folder, mock.patch.dict(os.environ, TORCHELASTIC_ERROR_FILE=f"{folder}/error.json"):
        file = Path(folder, "error.json")
        errors.ErrorHandler().record_exception(KeyError("planted"))
        expect("planted" in file.read_text(), "the error is written to the launcher's file")
        with suppress(ZeroDivisionError):
            errors.record(lambda: 1 / 0)()
        expect("ZeroDivisionError" in file.read_text(), "the function's error is written there too")
        failure = errors.ProcessFailure(0, os.getpid(), 1, str(file))
        expect("ZeroDivisionError" in str(failure.message) and failure.timestamp <= time.time(), "it reads the file")
        error = errors.ChildFailedError("trainer", {3: failure})
        expect(error.get_first_failure() == (3, failure) and "ZeroDivisionError" in str(error), "it gives the cause")


@scenario("distributed.elastic.control_plane.worker_main")
def _a_worker_answers_on_its_socket(device: str) -> None:
    from torch.distributed.elastic.control_plane import worker_main

    with _launching() as folder, mock.patch.dict(os.environ, TORCH_WORKER_SERVER_SOCKET=f"{folder}/s"):
        if len(os.fsencode(folder)) > 100:
            raise Unavailable("the temporary folder's path is too long for a Unix socket")
        with worker_main(), socket.socket(socket.AF_UNIX) as client:
            client.settimeout(10)
            client.connect(f"{folder}/s")
            client.sendall(b"POST /handler/ping HTTP/1.1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            answer = b"".join(iter(lambda: client.recv(1024), b""))
    expect(answer.endswith(b"pong"), "the worker answers a ping")
