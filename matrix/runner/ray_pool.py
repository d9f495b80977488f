"""Stations on a Ray cluster. Each actor is a supervisor, so a crash of the device costs a worker and no actor."""

import logging
import os
from typing import Any

import ray

from matrix.model.cells import Cell, Depth
from matrix.model.errors import UserError
from matrix.model.protocol import Launch, Opened, Survey
from matrix.model.run import Environment
from matrix.runner.pool import WORKERS_PER_CARD
from matrix.runner.schedule import Stations
from matrix.runner.supervisor import DeviceDown, Supervisor
from matrix.runner.worker import Launcher

_RESOURCES = {"cpu": "CPU", "npu": "NPU", "cuda": "GPU", "gpu": "GPU", "xpu": "GPU"}


class _Host:
    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float, *settled: Any) -> None:
        self._supervisor = Supervisor(Launcher(launch, device), depth, timeout, *settled)

    def call(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self._supervisor, method)(*arguments)
        except UserError as error:  # returned, since Ray would wrap it in a traceback
            return error

    def card(self) -> str:
        context = ray.get_runtime_context()
        return f"{ray.util.get_node_ip_address()} {context.get_node_id()[:8]} {context.get_accelerator_ids()}"


class _Remote:
    def __init__(self, actor: Any, device: str) -> None:
        self._actor, self._device, self.card = actor, device, ""

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self.card = self.card or ray.get(self._actor.card.remote())
            result = ray.get(self._actor.call.remote(method, *arguments))
        except ray.exceptions.RayError as error:
            raise DeviceDown(self._device, f"its machine was lost ({type(error).__name__})") from None
        if isinstance(result, UserError):
            raise result
        return result

    def prepare(self) -> None:
        self.call("prepare")

    def measure(self, api: str, dtype: str) -> Cell:
        cell: Cell = self.call("measure", api, dtype)
        return cell

    def retire(self) -> None:
        ray.kill(self._actor)


class RayPool:
    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float) -> None:
        if device not in _RESOURCES:
            raise UserError(f"Ray picks the cards. Give --device as one of {', '.join(_RESOURCES)}.")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            ray.init(os.environ.get("RAY_ADDRESS", "auto"), log_to_driver=False, logging_level=logging.ERROR)
        except ConnectionError:
            raise UserError("no Ray cluster was found. Run `ray start`, or set RAY_ADDRESS.") from None
        self._device, self._arguments, resource = device, (launch, device, depth, timeout), _RESOURCES[device]
        share = {"CPU": {}, "GPU": {"num_gpus": 1 / WORKERS_PER_CARD}}.get(
            resource, {"resources": {resource: 1 / WORKERS_PER_CARD}}
        )
        self._host = ray.remote(num_cpus=1, scheduling_strategy="SPREAD", **share)(_Host)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._capacity = sum(int(min(own.get("CPU", 0), WORKERS_PER_CARD * own.get(resource, 0))) for own in nodes)
        if not self._capacity:
            raise UserError(f"the Ray cluster has no node with both a CPU and the resource {resource}.")
        self._first = _Remote(self._host.remote(*self._arguments), device)
        self._settled: tuple[int, Environment] | tuple[()] = ()

    def survey(self) -> Survey:
        survey: Survey = self._first.call("survey")
        return survey

    def open(self) -> Opened:
        opened: Opened = self._first.call("open")
        self._settled = opened.canary, opened.environment
        return opened

    def stations(self, jobs: int | None, most: int) -> Stations:
        count = min(jobs or self._capacity, most)
        others = (self._host.remote(*self._arguments, *self._settled) for _ in range(count - 1))
        return Stations([self._first, *(_Remote(actor, self._device) for actor in others)], [])

    def close(self) -> None:
        ray.shutdown()
