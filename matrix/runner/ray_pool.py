"""Runs cells on a Ray cluster. Each actor holds a supervisor, so a device crash kills a worker and not the actor."""

import logging
import os
from typing import Any

import ray

from matrix.model.cells import Cell, Depth
from matrix.model.errors import UserError
from matrix.model.protocol import DeviceInfo, Launch, Survey
from matrix.model.run import Environment
from matrix.model.versions import version_order
from matrix.runner.pool import WORKERS_PER_CARD, worker_bytes
from matrix.runner.schedule import CellRunners
from matrix.runner.supervisor import DeviceDown, Supervisor
from matrix.runner.worker import Launcher

_RESOURCES = {"cpu": "CPU", "npu": "NPU", "cuda": "GPU", "gpu": "GPU", "xpu": "GPU"}


class _SupervisorActor:
    """The Ray actor, which forwards calls to a supervisor on its own node."""

    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float, *canary_and_environment: Any) -> None:
        # Ray can be told not to set this, as images for serving often do. Every actor would then open card 0.
        if cards := ray.get_runtime_context().get_accelerator_ids().get("NPU"):
            os.environ["ASCEND_RT_VISIBLE_DEVICES"] = ",".join(cards)
        self._supervisor = Supervisor(Launcher(launch, device), depth, timeout, *canary_and_environment)

    def call(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self._supervisor, method)(*arguments)
        except UserError as error:  # Return the error, because Ray would wrap a raised one in a traceback.
            return error

    def card(self) -> str:
        """Return a name that identifies this actor's card within the cluster."""
        context = ray.get_runtime_context()
        return f"{ray.util.get_node_ip_address()} {context.get_node_id()[:8]} {context.get_accelerator_ids()}"


class _RemoteRunner:
    """The local proxy of an actor, which the scheduler uses as a `CellRunner`."""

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

    def measure(self, api: str, dtype: str) -> Cell | None:
        cell: Cell | None = self.call("measure", api, dtype)
        return cell

    def measure_alone(self, api: str, dtype: str) -> Cell:
        cell: Cell = self.call("measure_alone", api, dtype)
        return cell

    def retire(self) -> None:
        ray.kill(self._actor)


class RayPool:
    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float) -> None:
        if device not in _RESOURCES:
            raise UserError(f"Ray picks the cards. Give --device as one of {', '.join(_RESOURCES)}.")
        if device == "npu" and version_order(ray.__version__) < (2, 10):
            raise UserError(f"Ray {ray.__version__} would give every worker card 0. NPUs need Ray 2.10 or newer.")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            ray.init(os.environ.get("RAY_ADDRESS", "auto"), log_to_driver=False, logging_level=logging.ERROR)
        except ConnectionError:
            raise UserError("no Ray cluster was found. Run `ray start`, or set RAY_ADDRESS.") from None
        self._device, self._arguments, resource = device, (launch, device, depth, timeout), _RESOURCES[device]
        share = {"CPU": {}, "GPU": {"num_gpus": 1 / WORKERS_PER_CARD}}.get(
            resource, {"resources": {resource: 1 / WORKERS_PER_CARD}}
        )
        self._actor_class = ray.remote(num_cpus=1, scheduling_strategy="SPREAD", **share)(_SupervisorActor)
        self._nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._resource, self._worker_bytes = resource, 1
        if not any(map(self._capacity, self._nodes)):
            raise UserError(f"the Ray cluster has no node with both a CPU and the resource {resource}.")
        self._first = _RemoteRunner(self._actor_class.remote(*self._arguments), device)
        self._canary_and_environment: tuple[int, Environment] | tuple[()] = ()

    def survey(self) -> Survey:
        survey: Survey = self._first.call("survey")
        return survey

    def open(self) -> DeviceInfo:
        opened: DeviceInfo = self._first.call("open")
        self._canary_and_environment = opened.canary, opened.environment
        self._worker_bytes = worker_bytes(opened)
        return opened

    def runners(self, jobs: int | None, max_count: int) -> CellRunners:
        count = min(jobs or sum(map(self._capacity, self._nodes)), max_count)
        others = (self._actor_class.remote(*self._arguments, *self._canary_and_environment) for _ in range(count - 1))
        return CellRunners([self._first, *(_RemoteRunner(actor, self._device) for actor in others)], [])

    def _capacity(self, node: dict[str, float]) -> int:
        """Return how many workers fit on a node with these resources."""
        in_memory = max(1, node.get("memory", 0) // self._worker_bytes)
        return int(min(node.get("CPU", 0), WORKERS_PER_CARD * node.get(self._resource, 0), in_memory))

    def close(self) -> None:
        ray.shutdown()
