PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PYTEST := "$(BIN)/pytest" -n auto --maxprocesses 4 --dist loadfile

.PHONY: setup setup-browser setup-emulator setup-paddle26 setup-xla demo test test-slow test-all lint benchmark

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --editable ".[dev]"
	touch $@

# Works on a copy, so that no tracked file changes.
demo: setup
	rm -rf build/demo
	mkdir -p build/demo/data
	cp -R mkdocs.yml site_src build/demo
	rm -r build/demo/site_src/assets/matrix
	cp -R data/notes build/demo/data
	cd build/demo && "$(BIN)/python" -m matrix.probe --device cpu --depth smoke
	cd build/demo && "$(BIN)/python" -m matrix render
	cd build/demo && NO_MKDOCS_2_WARNING=1 "$(BIN)/mkdocs" build --strict --quiet
	@echo "Built build/demo/site. To read it: .venv/bin/mkdocs serve -f build/demo/mkdocs.yml"

# The browser tests also need chromium, and skip without it.
setup-browser: build/axe

build/axe:
	npm install --silent --no-save --prefix $@ axe-core@4

# Paddle 2.6 is the last release with `OpResult`. Its tests skip without this environment.
setup-paddle26: .venv-paddle26/installed

.venv-paddle26/installed: pyproject.toml
	$(PYTHON) -m venv .venv-paddle26
	.venv-paddle26/bin/python -m pip install --quiet --editable . paddlepaddle==2.6.2 "numpy<2" setuptools
	touch $@

# torch_xla's CPU device is a real device that is not the CPU. Its tests skip without this environment.
# conda-forge has a CPU build of the torch that it needs, where PyPI's would bring CUDA.
setup-xla: $(if $(shell command -v micromamba),.venv-xla/installed)
	@test -e .venv-xla/installed || echo "micromamba is missing, so the tests on torch_xla will skip."

.venv-xla/installed: pyproject.toml
	test -e .venv-xla/bin/python || \
		micromamba create -q -y -p "$(CURDIR)/.venv-xla" -c conda-forge python=3.11 pytorch-cpu=2.9 pip numpy
	.venv-xla/bin/python -m pip install --quiet --no-deps torch_xla==2.9.0
	.venv-xla/bin/python -m pip install --quiet --editable . absl-py requests
	touch $@

# The emulator's tests skip without this. It needs a C compiler and the CPU build of torch.
setup-emulator: setup
	XDG_CACHE_HOME="$(CURDIR)/build/cache" "$(BIN)/python" -m matrix emulator setup

test: setup
	$(PYTEST)

test-slow: setup
	$(PYTEST) -m "slow and not whole"

# Beside the environment, since torch behaves differently with Triton installed.
build/triton: | setup
	"$(BIN)/python" -m pip install --quiet --no-deps --target $@ triton

.venv/installed-all: .venv/installed Makefile
	"$(BIN)/python" -m pip install --quiet ray transformers diffusers
	touch $@

test-all: setup-browser setup-emulator setup-paddle26 setup-xla build/triton .venv/installed-all test test-slow
	"$(BIN)/pytest" -m whole

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# PARTS=probing runs one part. PEER=path/to/torchcts adds the comparison with TorchCTS.
benchmark: .venv/installed-all
	"$(BIN)/python" -m tests.benchmarks $(PARTS) $(if $(PEER),--peer "$(PEER)")
