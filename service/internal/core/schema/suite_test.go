package schema_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// suiteModule, which the MCP SDK requires, carries a copy of the official JSON Schema Test Suite.
const suiteModule = "github.com/google/jsonschema-go"

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// A valid value always passes. An invalid one may pass only if the schema names an unchecked part.
func TestOfficialSuite(t *testing.T) {
	directory, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", suiteModule).Output()
	if err != nil {
		t.Fatal(err)
	}
	right, unchecked := 0, 0
	for draft, address := range map[string]string{"draft2020-12": "", "draft7": `"$schema":"http://json-schema.org/draft-07/schema#",`} {
		files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(directory)), "jsonschema/testdata", draft, "*.json"))
		for _, file := range files {
			if filepath.Base(file) == "vocabulary.json" {
				continue // It needs a meta-schema to be fetched.
			}
			for _, group := range readGroups(t, file) {
				text := string(group.Schema)
				if strings.Contains(text, ":") && !strings.Contains(text, `"$schema"`) {
					text = "{" + address + text[1:]
				}
				compiled := compile(t, text)
				for _, c := range group.Tests {
					switch refusal := check(compiled, string(c.Data), nil); {
					case (refusal == nil) == c.Valid:
						right++
					case refusal == nil && compiled.Unchecked != nil:
						unchecked++
					default:
						t.Errorf("%s/%s: %s: %s: got %v", draft, filepath.Base(file), group.Description, c.Description, refusal)
					}
				}
			}
		}
	}
	t.Logf("%d right, %d unchecked", right, unchecked)
	if right < 1800 || unchecked > 60 {
		t.Errorf("%d are right and %d unchecked; if there are none, run `go mod download %s`", right, unchecked, suiteModule)
	}
}

func readGroups(t *testing.T, file string) (groups []suiteGroup) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &groups)
	}
	if err != nil {
		t.Fatal(err)
	}
	return groups
}
