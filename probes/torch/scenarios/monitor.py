"""Scenarios for `torch.monitor`."""

from datetime import datetime, timedelta
from typing import Any
from unittest import mock

from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario


@scenario(
    "monitor: Event log_event register_event_handler unregister_event_handler",
    "monitor.Event: __init__ data name timestamp",
)
def _an_event_reaches_its_handler(device: str) -> None:
    from torch import monitor

    when, heard = datetime(2020, 1, 2, 3, 4, 5), []
    event = monitor.Event("step", when, {"loss": 0.5, "phase": "train"})
    expect(event.name == "step", "it keeps its name")
    expect(event.timestamp == when, "it keeps its time")
    expect(event.data == {"loss": 0.5, "phase": "train"}, "it keeps its data")
    handle = monitor.register_event_handler(lambda logged: heard.append(logged.name))
    try:
        monitor.log_event(event)
        expect(heard == ["step"], "the handler hears the event")
    finally:
        monitor.unregister_event_handler(handle)
    monitor.log_event(event)
    expect(heard == ["step"], "a removed handler hears nothing")


@scenario(
    "monitor: Stat Aggregation Aggregation.name TensorboardEventHandler TensorboardEventHandler.__init__",
    "monitor.Stat: __init__ add count get name",
)
def _a_statistic_is_aggregated(device: str) -> None:
    from torch import monitor

    total, most = monitor.Aggregation.SUM, monitor.Aggregation.MAX
    expect([total.name, most.name] == ["SUM", "MAX"], "an aggregation has its name")
    stat = monitor.Stat("loss", [total, most], timedelta(hours=1), 2)
    expect(stat.name == "loss", "it keeps its name")
    stat.add(1)
    expect(stat.count == 1, "it counts the samples of the open window")
    scalars: dict[str, Any] = {}
    writer = mock.Mock(add_scalar=lambda name, value, walltime: scalars.update({name: value}))
    handle = monitor.register_event_handler(monitor.TensorboardEventHandler(writer))
    try:
        stat.add(3)
    finally:
        monitor.unregister_event_handler(handle)
    expect(scalars == {"loss.sum": 4, "loss.max": 3}, "a full window is handed to the writer")
    expect(stat.get() == {total: 4, most: 3}, "it gives the aggregates of the last window")
