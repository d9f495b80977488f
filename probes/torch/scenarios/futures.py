"""Scenarios for `torch.futures`."""

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("futures.Future", "futures.Future: done set_result wait value then add_done_callback set_exception")
def _a_result_passes_through_futures(device: str) -> None:
    future = torch.futures.Future()
    expect(isinstance(future, torch.futures.Future), "it makes a future")
    expect(not future.done(), "a new future is not done")
    heard: list[object] = []
    future.add_done_callback(heard.append)
    doubled = future.then(lambda finished: finished.wait() * 2)
    expect(not heard, "callbacks wait for the result")
    future.set_result(put([1, 2], device))
    expect(heard == [future], "setting the result runs the callbacks")
    expect(values_of(doubled.wait()) == [2, 4], "a chained future has the callback's result")
    expect(values_of(future.value()) == [1, 2], "a finished future has its result")
    failing = torch.futures.Future()
    failing.set_exception(KeyError("planted"))
    try:
        failing.wait()
    except KeyError:
        heard.clear()
    expect(not heard, "waiting raises the exception that was set")


@scenario("futures: collect_all wait_all")
def _several_futures_are_awaited(device: str) -> None:
    futures = [torch.futures.Future(), torch.futures.Future()]
    together = torch.futures.collect_all(futures)
    for number, future in enumerate(futures):
        future.set_result(put([number], device))
    expect([values_of(one.wait()) for one in together.wait()] == [[0], [1]], "it finishes with its parts")
    expect(list(map(values_of, torch.futures.wait_all(futures))) == [[0], [1]], "it gives each result")
