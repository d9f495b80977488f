"""Scenarios for `torch.hub`, on local files alone."""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("hub: set_dir get_dir load list help")
def _a_model_comes_from_a_local_repository(device: str) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(torch.hub, "_hub_dir", None),
        mock.patch.object(torch.hub, "urlopen", side_effect=OSError("this scenario stays offline")),
        mock.patch.object(sys, "path", list(sys.path)),
    ):
        torch.hub.set_dir(folder)
        expect(torch.hub.get_dir() == folder, "the cache is in the folder that was set")
        # `list` and `help` take no local source, but they do use a repository that is in the cache.
        (repository := Path(folder, "owner_models_main")).mkdir()
        (repository / "hubconf.py").write_text("def named(weight):\n    'Name it.'\n    return {'weight': weight}\n")
        model = torch.hub.load(str(repository), "named", put([1, 2], device), source="local")
        expect(values_of(model["weight"]) == [1, 2], "the entry point gets the arguments")
        offline = {"skip_validation": True, "trust_repo": True}
        expect(torch.hub.list("owner/models:main", **offline) == ["named"], "it lists the entry points")
        expect(torch.hub.help("owner/models:main", "named", **offline) == "Name it.", "it gives the docstring")


@scenario("hub: download_url_to_file load_state_dict_from_url")
def _weights_come_from_a_file_url(device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, copy = Path(folder, "weights.pt"), Path(folder, "copy.pt")
        torch.save({"weight": torch.tensor([1.0, 2.0])}, source)
        torch.hub.download_url_to_file(source.as_uri(), str(copy), progress=False)
        expect(copy.read_bytes() == source.read_bytes(), "the copy has the same bytes")
        state = torch.hub.load_state_dict_from_url(source.as_uri(), f"{folder}/cache", device, progress=False)
        expect(is_on(state["weight"], device) and values_of(state["weight"]) == [1, 2], "the weights reach the device")
