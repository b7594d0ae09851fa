PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
BENCHMARKS := mutants commands coq_exports covering lipschitz_borders lipschitz_peers ornn_certificates ornn_speed regularisers

.PHONY: docs notebooks proofs report test lowest triton coq lint benchmarks

proofs: $(INSTALLED)
	$(BIN)/python -m theory.shipped

report: $(INSTALLED)
	$(BIN)/lemmacheck verify --effort full --jobs 2 --out reports

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --ignore tests/theory/coq/compiled

lowest: $(INSTALLED)
	$(BIN)/python .ci/lowest.py

# Triton takes 1 GB, so it stays out of the environment. Its tests need no GPU.
triton: $(INSTALLED)
	test -d .venv/triton || $(BIN)/pip install --quiet --constraint constraints.txt --no-deps --target .venv/triton triton
	PYTHONPATH=.venv/triton $(BIN)/python -c "import triton"
	PYTHONPATH=.venv/triton $(BIN)/pytest -rs tests/nets/kernels/test_triton.py

docs: $(INSTALLED)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

notebooks: $(INSTALLED)
	$(BIN)/python .ci/manual/notebooks.py

# Compiles exported proofs. Without Coq the tests skip, and say so.
coq: $(INSTALLED)
	$(BIN)/pytest -rs -n 2 tests/theory/coq/compiled

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[benchmarks]"
	for name in $(BENCHMARKS); do OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py || exit; done
	for name in lemmas olympiad certificates; do OMP_NUM_THREADS=1 $(BIN)/python benchmarks/checker.py $$name || exit; done
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/lipschitz_networks.py $(if $(NETWORKS),--networks $(NETWORKS))

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
