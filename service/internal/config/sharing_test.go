package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

func TestRulesThatShareAnExpressionKeepTheirOwnMeaning(t *testing.T) {
	profiles, err := load(`profiles:
  a: {rules: [{name: first, deny: 'method == "ping"'}]}
  b: {rules: [{name: second, message: Not here., deny: 'method == "ping"'}]}
  c: {rules: [{name: third, allow: 'method == "ping"'}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"first", "Not here.", "pass"} {
		got := "pass"
		if refusal := new(policy.Evaluation).Check(profiles[i].Request.Policy, policy.Call{Method: "ping"}).Refusal; refusal != nil {
			got = fmt.Sprintf("%+v", *refusal)
		}
		if !strings.Contains(got, want) || i > 0 && strings.Contains(got, "first") {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

// BenchmarkLoad gives each profile a file of its own. The time for a profile should not grow.
func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{200, 2000} {
		text := []byte("profiles:\n")
		for i := range count {
			text = fmt.Appendf(text, "  p%d: {tools: {file: %d.json}, rules: [{name: r, deny: 'name == \"a\"'}]}\n", i, i)
		}
		read := func(path string) ([]byte, error) {
			if path == "c.yaml" {
				return text, nil
			}
			return fmt.Appendf(nil, `[{"name":%q,"inputSchema":{}}]`, path), nil
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := (Source{Config: "c.yaml"}).Load(read); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/profile")
		})
	}
}
