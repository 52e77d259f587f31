PYTHON ?= python3
BIN := .venv/bin
PACKAGES := import sysconfig; print(sysconfig.get_path("purelib"))

.PHONY: demo test lint benchmark results gpu-check screenshots

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/cltui --preset demo

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 2

# Avalanche gets an environment of its own, laid over ours so that both run the very same PyTorch.
# addsitedir also reads our .pth files, through one of which setuptools supplies Avalanche's distutils.
# sed drops a redundant Generic base from two of its protocols, which Python 3.15 would refuse.
.venv-avalanche/installed: .venv/installed benchmarks/avalanche.txt
	$(BIN)/python -m venv .venv-avalanche
	echo "import site; site.addsitedir('$$($(BIN)/python -c '$(PACKAGES)')')" \
		> "$$(.venv-avalanche/bin/python -c '$(PACKAGES)')/cltui-shared.pth"
	.venv-avalanche/bin/pip install --requirement benchmarks/avalanche.txt \
		&& .venv-avalanche/bin/pip install --no-deps 'avalanche-lib==0.6.*' || { rm -r .venv-avalanche; exit 1; }
	sed -i.orig -e 's/(Generic\[TExperienceType\], /(/' -e '/^    Generic\[/d' \
		.venv-avalanche/lib/*/site-packages/avalanche/training/templates/strategy_mixin_protocol.py
	touch $@

benchmark: .venv/installed
	-$(MAKE) .venv-avalanche/installed
	$(BIN)/python benchmarks/versus.py $(ARGS)

results: .venv/installed
	$(BIN)/python benchmarks/results $(ARGS)

gpu-check: .venv/installed
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "PyTorch finds no NVIDIA GPU"'
	$(BIN)/pytest --numprocesses 4 -m gpu
	$(MAKE) benchmark ARGS="--device cuda $(ARGS)"

screenshots: .venv/installed
	$(BIN)/python screenshots/make.py $(CIFAR10) $(CIFAR100)
