DIFFERENTIAL := service/tests/differential
REQUESTS ?= 10000000
RESPONSES ?= 1000000
SEED ?= 1

.PHONY: differential differential-tools lint-differential

# The readers are the official clients that the Python and TypeScript tests install, and the peers.
differential-tools: test-tools .tools/python/installed $(TYPESCRIPT_MODULES)

differential: differential-tools
	go test -count=1 -v -timeout 0 -run Requests ./$(DIFFERENTIAL) -inputs $(REQUESTS) -seed $(SEED)
	go test -count=1 -v -timeout 0 -run Responses ./$(DIFFERENTIAL) -inputs $(RESPONSES) -seed $(SEED)

lint-differential: differential-tools
	$(PYTHON_BIN)/ruff check --no-cache --config clients/python/pyproject.toml $(DIFFERENTIAL)
	$(PYTHON_BIN)/ruff format --no-cache --check --config clients/python/pyproject.toml $(DIFFERENTIAL)
	$(TYPESCRIPT)/node_modules/.bin/oxlint --deny-warnings $(DIFFERENTIAL)
