PYTHON ?= python3
PEER ?= $(SHOALWATCH_DATA)/../baseline.py
CONDITIONS ?= $(SHOALWATCH_DATA)/../conditions.py
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# For `make demo`, as in: make demo VIDEOS="my footage" PROFILE=tank TIMEZONE=Europe/Oslo
VIDEOS :=
PROFILE :=
TIMEZONE :=
DB := $(if $(value VIDEOS),demo-videos.db,demo.db)

.DELETE_ON_ERROR:
.PHONY: demo test quick lint train-setup benchmark models

# The path goes by way of the environment, so that the shell reads nothing into its spaces or quotes.
demo: export DEMO_VIDEOS := $(value VIDEOS)
demo: .venv/plain
	@exec $(BIN)/shoalwatch demo --db "$(DB)" $(if $(PROFILE),--profile "$(PROFILE)") \
		$(if $(TIMEZONE),--timezone "$(TIMEZONE)") $(if $(value VIDEOS),-- "$$DEMO_VIDEOS")

test: .venv/dev
	$(BIN)/pytest --numprocesses 5 --dist loadgroup

# tests/conftest.py says which tests are slow.
quick: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

lint: .venv/train node_modules/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Only `lint` needs Node.js. The pages are served as they are written.
node_modules/ready: package.json package-lock.json
	npm ci --silent --no-audit --no-fund
	touch $@

train-setup: .venv/train

# `benchmark` and `models` need SHOALWATCH_DATA; see docs/development.md.
benchmark: .venv/train build/peer/ready build/contrib/ready
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.left_out_sites
	$(BIN)/python -m benchmarks.methods build/contrib
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.tanks
	$(BIN)/python -m benchmarks.farms
	$(BIN)/python -m benchmarks.schools
	$(BIN)/python -m benchmarks.shoals
	$(BIN)/python -m benchmarks.stills
	$(BIN)/python -m benchmarks.adapting
	$(BIN)/python -m benchmarks.conditions "$(CONDITIONS)"
	$(BIN)/python -m benchmarks.welfare
	$(BIN)/python -m benchmarks.link
	$(BIN)/python -m benchmarks.unattended
	$(BIN)/python -m benchmarks.explorer
	$(BIN)/python -m benchmarks.behaviour
	$(BIN)/python -m benchmarks.everything
	$(BIN)/python -m benchmarks.kernels
	$(BIN)/python -m benchmarks.pipeline build/peer/bin/python "$(PEER)"

# The peer brings a second OpenCV, so it has an environment of its own.
build/peer/ready:
	$(PYTHON) -m venv build/peer
	build/peer/bin/pip install --quiet av trackers
	touch $@

# It takes the place of our OpenCV only where it is put on the path.
build/contrib/ready: | .venv/dev
	$(PIP) --no-deps --upgrade --target build/contrib opencv-contrib-python-headless
	touch $@

models: build/models/large build/models/detector build/models/species build/models/adaboost.json

build/models/adaboost.json: | .venv/dev
	mkdir -p $(@D)
	$(BIN)/python -m shoalwatch_training.boosting "$(SHOALWATCH_DATA)/seagrass/train" >$@

FISH := "$(SHOALWATCH_DATA)/coast/train" \
	$(foreach set,aquarium basin observatory,"$(SHOALWATCH_DATA)/stills/train/$(set).zip") \
	$(foreach set,reef/train seagrass/train behaviour,--partly-labelled "$(SHOALWATCH_DATA)/$(set)")

build/models/large: | .venv/train
	$(BIN)/shoalwatch train large $(FISH) --scenes 12000 --notes models/notes/detector.md --out $@

build/models/detector: | .venv/train
	$(BIN)/shoalwatch train detector $(FISH) --general --steps 60000 --version 2 --notes models/notes/detector.md --out $@

build/models/species: | .venv/train
	$(BIN)/shoalwatch train species "$(SHOALWATCH_DATA)/species/train.zip" "$(SHOALWATCH_DATA)/reef/train" \
		--unknown "$(SHOALWATCH_DATA)/coast/train" --unknown "$(SHOALWATCH_DATA)/seagrass/train" \
		--steps 9000 --notes models/notes/species.md --out $@

# A half-made environment, as on a Debian without python3-venv, must not pass for a whole one next time.
$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Shoalwatch needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/plain: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Shoalwatch into .venv, which takes a few minutes the first time."
	$(PIP) --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,evaluate,postgres,reprocess,study,svm]'
	touch $@

.venv/train: .venv/dev
	$(PIP) --editable '.[train]'
	touch $@
