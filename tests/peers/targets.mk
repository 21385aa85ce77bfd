.PHONY: lint-peers

lint-peers: .tools/python/installed $(TYPESCRIPT_MODULES) $(JAVA_FORMAT) tool-golangci-lint
	$(PYTHON_BIN)/ruff check --no-cache --config clients/python/pyproject.toml tests/peers/servers tests/bench/apps
	$(PYTHON_BIN)/ruff format --no-cache --check --config clients/python/pyproject.toml tests/peers/servers tests/bench/apps
	$(TYPESCRIPT)/node_modules/.bin/oxlint --deny-warnings tests/peers/servers tests/peers/resolve.mjs tests/bench/apps
	cd tests/peers/go && go mod tidy -diff && $(CURDIR)/$(BIN)/golangci-lint run
	cd tests/peers/rust && cargo fmt --check && cargo clippy --locked --target-dir $(CURDIR)/.tools/rust-target -- --deny warnings
	mvn --batch-mode --quiet --file tests/peers/java/pom.xml compiler:compile
	java -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed tests/peers/java/src/main/java/peers/*.java
