TYPESCRIPT := clients/typescript
TYPESCRIPT_MODULES := $(TYPESCRIPT)/node_modules/.package-lock.json
TYPESCRIPT_GENERATE := $(BIN)/buf generate --template $(TYPESCRIPT)/buf.gen.yaml

.PHONY: generate-typescript test-typescript lint-typescript

$(TYPESCRIPT_MODULES): $(TYPESCRIPT)/package-lock.json
	cd $(TYPESCRIPT) && npm ci --ignore-scripts --no-audit --no-fund

generate-typescript: tool-buf $(TYPESCRIPT_MODULES)
	$(TYPESCRIPT_GENERATE)

bench: $(TYPESCRIPT_MODULES)

test-typescript: build $(TYPESCRIPT_MODULES)
	cd $(TYPESCRIPT) && npm test

lint-typescript: tool-buf $(TYPESCRIPT_MODULES)
	cd $(TYPESCRIPT) && npm run lint
	$(TYPESCRIPT_GENERATE) --output .tools/generated-typescript
	@diff -r $(TYPESCRIPT)/src/generated .tools/generated-typescript/$(TYPESCRIPT)/src/generated \
		|| { echo "The TypeScript stubs are stale: run make generate-typescript." >&2; exit 1; }
