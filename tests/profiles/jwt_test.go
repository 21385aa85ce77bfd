package profiles_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

var encode = base64.RawURLEncoding.EncodeToString

func bearer(key, role string) string {
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"iss":"https://issuer.example","aud":"mcp","roles":["`+role+`"]}`))
	signature := hmac.New(sha256.New, []byte(key))
	signature.Write([]byte(signed))
	return "Authorization: Bearer " + signed + "." + encode(signature.Sum(nil))
}

// documented returns the block of docs/policy.md that holds a word, at an indentation.
func documented(t *testing.T, word string, indentation int) string {
	t.Helper()
	page := string(harness.Must(os.ReadFile(harness.Path("docs", "policy.md"))))
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if strings.Contains(block[1], word) {
			return strings.ReplaceAll(block[1], "\n", "\n"+strings.Repeat(" ", indentation))
		}
	}
	t.Fatalf("docs/policy.md has no block with %s", word)
	return ""
}

func TestAVerifiedTokenDecidesARule(t *testing.T) {
	server, key := harness.Serve(t, "--config", example("admin-only.yaml")), rand.Text()+rand.Text()
	keys := harness.WriteFile(t, "jwks.json", `{"keys":[{"kty":"oct","alg":"HS256","k":"`+encode([]byte(key))+`"}]}`)
	eachFilter(t, func(t *testing.T, filter string) {
		ours := "- name: envoy.filters.http." + filter + "\n"
		edits := map[string]string{ours: strings.Replace(documented(t, "JwtAuthentication", 18), "/etc/envoy/jwks.json", keys, 1) + ours}
		if filter == authz {
			edits["encode_raw_headers:"] = documented(t, "metadata_context_namespaces", 22) + "encode_raw_headers:"
		} else {
			edits["metadata_options:\n"] = documented(t, "forwarding_namespaces", 22) + "# the example's own\n"
		}
		g := startGateway(t, filter, server, http.HandlerFunc(accept), edits)
		g.expect(t, call("purge", "{}", bearer(key, "admin")), passed, "")
		g.expect(t, call("lookup", "{}", bearer(key, "reader")), passed, "")
		g.expect(t, call("purge", "{}", bearer(key, "reader")), http.StatusForbidden, "Only an admin may purge.")
		g.expect(t, call("purge", "{}", bearer("another key", "admin")), http.StatusUnauthorized, "")
	})
}
