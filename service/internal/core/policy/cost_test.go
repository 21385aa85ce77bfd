package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

func repeated(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func wideObject(members int) string { return "{" + repeated(members, `"k%d":0`) + "}" }

func list(elements int) string { return "[" + repeated(elements, "%d") + "]" }

func pair(a, b string) string { return `{"a":` + a + `,"b":` + b + "}" }

func TestCostLimit(t *testing.T) {
	long := `"` + strings.Repeat("x", 1<<20) + `"`
	deep := strings.Repeat("[", 400) + long + strings.Repeat("]", 400)
	for _, c := range [][3]string{
		{`arguments.a.exists(x, x < 0)`, pair(list(5000), "0"), passes},
		{`arguments.a.exists(x, x in arguments.b && x < 0)`, pair(list(100), list(100)), passes},
		{`arguments.a.exists(x, x == "")`, pair("["+strings.Repeat(long+",", 14)+long+"]", "0"), passes},
		{`arguments.a != arguments.b`, pair(wideObject(50_000), wideObject(50_000)), passes},
		{`arguments.a.exists(x, arguments.b.exists(y, x + y < 0))`, pair(list(1000), list(1000)), costly},
		{`arguments.a.exists(x, !(x in arguments.b))`, pair(list(3000), list(3000)), costly},
		{`arguments.a.exists(x, size(arguments.b) == 0)`, pair(list(1000), long), costly},
		{`arguments.a.exists(x, arguments.b == "")`, pair(list(1000), long), costly},
		{`arguments.a.exists(x, arguments.b != arguments.b)`, pair(list(3000), "["+list(3000)+"]"), costly},
		{`arguments.a.exists(x, !arguments.b.exists(k, true))`, pair(list(3000), wideObject(3000)), costly},
		{`arguments.a.exists(x, arguments.b in arguments)`, pair(list(1000), long), costly},
		{`arguments.a.exists(x, arguments[?arguments.b].hasValue())`, pair(list(1000), long), costly},
		{`arguments.a != arguments.b`, pair(deep, deep), costly},
		{`size(arguments.a) == 0`, pair(list(maxParts+1), "0"), costly},
		{`size(arguments.a.split("")) == 0`, pair(long, "0"), costly},
		{`size(arguments.a.split("/")) != 1`, pair(long, "0"), passes},
		{`arguments.a.exists(x, x.matches("AKIA[0-9A-Z]{16}"))`, pair("["+long+","+long+","+long+"]", "0"), passes},
		{`arguments.b == 1`, pair(list(maxParts+1), "0"), passes},
		{`name == "other"`, wideObject(maxParts + 1), passes},
	} {
		t.Run(c[0], func(t *testing.T) { expect(t, c[0], check(compile(t, c[0]), Request{}, c[1]), c[2]) })
	}
}

func TestABatchSharesOneLimit(t *testing.T) {
	rules := compile(t, `arguments.a.exists(x, arguments.b.exists(y, x + y < 0))`)
	call := Call{Arguments: jsonrpc.Value(pair(list(40), list(40)))}
	var evaluation Evaluation
	expect(t, "the first member", evaluation.Check(rules, call).Refusal, passes)
	for i := 0; i < 1000 && evaluation.Check(rules, call).Refusal == nil; {
		i++
	}
	expect(t, "the last member", evaluation.Check(rules, call).Refusal, costly)
	evaluation.Begin(Request{})
	expect(t, "the next request", evaluation.Check(rules, call).Refusal, passes)
}

// BenchmarkLoop shows whether the time for each element grows with the list.
func BenchmarkLoop(b *testing.B) {
	rules := compile(b, `arguments.a.exists(x, x < 0)`)
	for _, size := range []int{1000, 50_000} {
		arguments := pair(list(size), "0")
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if refusal := check(rules, Request{}, arguments); refusal != nil {
					b.Fatal(refusal.Message)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/element")
		})
	}
}

func TestAClientCannotChooseBothFactors(t *testing.T) {
	for expression, refused := range map[string]bool{
		`arguments.a.matches(arguments.b)`:        true,
		`matches(name, arguments.b)`:              true,
		`arguments.a.indexOf(name) > 0`:           true,
		`name.replace("", headers.x) == ""`:       true,
		`matches(name, "^a")`:                     false,
		`name.matches("^" + claims.tenant + "-")`: false,
	} {
		if err := new(Rule).Compile(expression); (err != nil) != refused {
			t.Errorf("%s: %v", expression, err)
		}
	}
}
