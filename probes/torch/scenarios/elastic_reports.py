"""Scenarios for the timers, metrics and events of `torch.distributed.elastic`."""

import io
import json
import logging
import os
import queue
import tempfile
import time
from contextlib import redirect_stdout
from typing import Any
from unittest import mock

from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario

_ELASTIC = "distributed.elastic"


@scenario(
    f"{_ELASTIC}.timer: configure expires LocalTimerServer LocalTimerClient TimerRequest TimerServer TimerClient",
    f"{_ELASTIC}.timer.TimerServer: clear_timers get_expired_timers register_timers",
    f"{_ELASTIC}.timer.TimerClient: acquire release",
)
def _timers_expire(device: str) -> None:
    from torch.distributed.elastic import timer

    # The server's thread is never started, since it would kill this process when a timer expired.
    requests: queue.Queue[Any] = queue.Queue()
    client, me = timer.LocalTimerClient(requests), os.getpid()
    client.acquire("step", 10)
    expect((request := requests.get_nowait()).expiration_time == 10, "the client sends the deadline")
    expect(request == timer.TimerRequest(me, "step", 10), "requests for one timer are equal")
    server = timer.LocalTimerServer(requests)
    expect(server.get_expired_timers(20) == {}, "a new server has no timers")
    server.register_timers([request])
    expect([server.get_expired_timers(now) for now in (5, 20)] == [{}, {me: [request]}], "it expires at its deadline")
    server.clear_timers({me})
    expect(server.get_expired_timers(20) == {}, "the worker's timers are gone")
    client.release("step")
    server.register_timers([request, requests.get_nowait()])
    expect(server.get_expired_timers(20) == {}, "a released timer does not expire")
    with mock.patch.object(timer.api, "_timer_client", None):
        timer.configure(client)
        with timer.expires(after=60, scope="block"):
            expect(requests.get_nowait().expiration_time > time.time(), "the configured client starts a timer")
        expect(requests.get_nowait().expiration_time < 0, "leaving the block releases the timer")


@scenario(f"{_ELASTIC}.timer: FileTimerServer FileTimerClient debug_info_logging.log_debug_info_for_expired_timers")
def _a_timer_expires_through_a_pipe(device: str) -> None:
    from torch.distributed.elastic import timer
    from torch.distributed.elastic.timer import debug_info_logging

    heard: queue.Queue[Any] = queue.Queue()
    with tempfile.TemporaryDirectory() as folder:
        server = timer.FileTimerServer(f"{folder}/pipe", "job", 0.01, log_event=lambda _, request: heard.put(request))
        server.start()
        try:  # With signal 0, the server kills nobody.
            timer.FileTimerClient(f"{folder}/pipe", signal=0).acquire("step", 1)
            expired = heard.get(timeout=10) or heard.get(timeout=10)
        finally:
            server.stop()
    expect((expired.worker_pid, expired.scope_id) == (os.getpid(), "step"), "the server reports the client's timer")
    logger, log = logging.Logger("timers"), io.StringIO()
    logger.addHandler(logging.StreamHandler(log))
    with mock.patch.object(debug_info_logging, "logger", logger):
        debug_info_logging.log_debug_info_for_expired_timers("job", {7: ["slow step"]})
    expect("slow step" in log.getvalue(), "the log names the timer")


@scenario(
    f"{_ELASTIC}.metrics: configure prof put_metric",
    f"{_ELASTIC}.metrics.api: MetricHandler ConsoleMetricHandler NullMetricHandler",
)
def _metrics_reach_their_handler(device: str) -> None:
    from torch.distributed.elastic import metrics

    with mock.patch.dict(metrics.api._metrics_map), redirect_stdout(io.StringIO()) as printed:
        metrics.configure(metrics.ConsoleMetricHandler(), "job")
        metrics.put_metric("steps", 3, "job")
        expect("[job]: steps=3" in printed.getvalue(), "the group's handler prints the metric")
        doubled = metrics.prof(lambda number: number * 2, "job")(4)
        expect(doubled == 8 and ".success=1" in printed.getvalue(), "the function runs, and its success is counted")
        metrics.configure(metrics.NullMetricHandler(), "job")
        metrics.put_metric("dropped", 1, "job")
        expect("dropped" not in printed.getvalue(), "the null handler drops the metric")


@scenario(
    f"{_ELASTIC}.events: record get_logging_handler construct_and_record_rdzv_event",
    f"{_ELASTIC}.events.api: Event EventSource EventMetadataValue",
)
def _events_reach_their_log(device: str) -> None:
    from torch.distributed.elastic import events
    from torch.distributed.elastic.events import api, handlers

    event = api.Event("started", api.EventSource.WORKER, metadata={"rank": 1})
    expect(api.Event.deserialize(event.serialize()) == event, "an event survives being written as JSON")
    expect(isinstance(1, api.EventMetadataValue) and not isinstance([], api.EventMetadataValue), "values are scalars")
    log = io.StringIO()
    handler, name = logging.StreamHandler(log), "dynamic_rendezvous"
    with (
        mock.patch.dict(handlers._log_handlers, {name: handler}),
        mock.patch.dict(events._events_loggers, clear=True),
        mock.patch.dict(os.environ, LOGLEVEL="INFO"),
        mock.patch.object(logging.getLogger(f"torchelastic-events-{name}"), "handlers", []),
    ):
        expect(events.get_logging_handler(name) is handler, "it gives the destination's handler")
        events.record(event, name)
        expect(json.loads(log.getvalue())["source"] == "WORKER", "the event is logged")
        events.construct_and_record_rdzv_event("job", "joined", api.NodeState.RUNNING, hostname="localhost")
        expect(json.loads(log.getvalue().splitlines()[-1]).get("message") == "joined", "the new event is logged")
