"""Scenarios for `torch.package`."""

import io
import platform
import tempfile
import types
from pathlib import Path
from typing import Any

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


@scenario(
    "package: PackageExporter PackageImporter Directory Directory.has_file",
    "package.PackageExporter: __init__ close get_unique_id save_binary save_module save_source_file",
    "package.PackageExporter: save_source_string save_text",
    "package.PackageImporter: __init__ file_structure id import_module load_binary load_text python_version",
)
def _code_and_files_are_packaged(device: str) -> None:
    from torch import package

    exporter = package.PackageExporter(file := io.BytesIO())
    expect(exporter.get_unique_id() != exporter.get_unique_id(), "each id is new")
    exporter.save_text("notes", "text", "words")
    exporter.save_binary("notes", "bytes", b"\0\1")
    exporter.save_source_string("from_string", "ANSWER = 6 * 7")
    exporter.save_module("colorsys")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.py").write_text("ANSWER = 5")
        exporter.save_source_file("from_file", f"{folder}/code.py")
    exporter.close()
    importer, second = (package.PackageImporter(io.BytesIO(file.getvalue())) for _ in range(2))
    expect(importer.load_text("notes", "text") == "words", "the text comes back")
    expect(importer.load_binary("notes", "bytes") == b"\0\1", "the bytes come back")
    modules = [importer.import_module(name) for name in ("from_string", "from_file")]
    expect([module.ANSWER for module in modules] == [42, 5], "the packaged code runs")
    expect(importer.id() != second.id() and importer.id() in modules[0].__name__, "its id marks its own modules")
    expect(importer.python_version() == platform.python_version(), "it names the Python that made the package")
    files = importer.file_structure()
    expect(files.has_file("colorsys.py") and not files.has_file("other.py"), "it lists the module that was saved")
    root = package.Directory("root", True)
    root.children["packaged"] = files
    expect(root.has_file("packaged/notes/text"), "a directory finds its children's files")


@scenario("package.PackageExporter.save_pickle", "package.PackageImporter.load_pickle")
def _a_tensor_is_packaged(device: str) -> None:
    from torch import package

    with package.PackageExporter(file := io.BytesIO()) as exporter:
        exporter.extern("**")
        exporter.save_pickle("model", "weight", put([1, 2], device))
    weight = package.PackageImporter(io.BytesIO(file.getvalue())).load_pickle("model", "weight")
    expect(is_on(weight, device) and values_of(weight) == [1, 2], "the tensor comes back on its device")


@scenario(
    "package.PackageExporter: intern extern mock deny interned_modules externed_modules mocked_modules denied_modules",
    "package.PackageExporter: register_intern_hook register_extern_hook register_mock_hook",
    "package.PackageExporter: add_dependency get_rdeps dependency_graph_string",
)
def _dependencies_are_sorted_out(device: str) -> None:
    from torch import package

    class Inventing(package.Importer):  # type: ignore[misc]
        def import_module(self, module_name: str) -> types.ModuleType:
            module = types.ModuleType(module_name)
            module.__file__ = f"{folder}/{module_name}.py"
            Path(module.__file__).write_text("pass")
            return module

    heard: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder, package.PackageExporter(io.BytesIO(), Inventing()) as exporter:
        exporter.register_intern_hook(lambda _, name: heard.update({name: "intern"}))
        exporter.register_extern_hook(lambda _, name: heard.update({name: "extern"}))
        exporter.register_mock_hook(lambda _, name: heard.update({name: "mock"}))
        exporter.intern("inner")
        exporter.extern("outer")
        exporter.mock("unneeded")
        exporter.save_source_string("main", "import inner, outer, unneeded")
        expect(sorted(exporter.interned_modules()) == ["inner", "main"], "it lists what goes into the package")
        expect(exporter.externed_modules() == ["outer"], "it lists what stays outside")
        expect(exporter.mocked_modules() == ["unneeded"], "it lists what is replaced by a stub")
        expect(exporter.get_rdeps("outer") == ["main"], "it says who imports a module")
        expect('"main" -> "unneeded"' in exporter.dependency_graph_string(), "it draws each import")
    expect(heard.items() >= {"inner": "intern", "outer": "extern", "unneeded": "mock"}.items(), "each hook is called")
    strict = package.PackageExporter(io.BytesIO())
    strict.deny("forbidden")
    strict.add_dependency("forbidden")
    expect(strict.denied_modules() == ["forbidden"], "it lists what was needed and denied")


@scenario("package: PackagingError EmptyMatchError")
def _packaging_is_refused(device: str) -> None:
    from torch import package

    def error_on_closing(exporter: Any) -> tuple[type, str] | None:
        try:
            exporter.close()
        except Exception as error:
            return type(error), str(error)
        return None

    denying, unmatched = package.PackageExporter(io.BytesIO()), package.PackageExporter(io.BytesIO())
    denying.deny("forbidden")
    denying.add_dependency("forbidden")
    report = package.PackagingError(denying.dependency_graph)
    expect(
        "forbidden" in str(report) and error_on_closing(denying) == (type(report), str(report)), "it names the cause"
    )
    unmatched.extern("unused", allow_empty=False)
    raised = error_on_closing(unmatched)
    expect(raised and raised[0] is type(package.EmptyMatchError("")), "an unmatched pattern raises it")
