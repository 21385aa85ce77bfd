package policy

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

type room struct{ limit, held int }

func (r *room) Reserve(size int) bool {
	if r.held+size > r.limit {
		return false
	}
	r.held += size
	return true
}

func (r *room) Free(size int) { r.held -= size }

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func listOf(element string, count int) string {
	return `{"a":[` + strings.Repeat(element+",", count) + element + `]}`
}

func TestSizeOfAListTakesNoMemory(t *testing.T) {
	rules, arguments := compile(t, `size(arguments.a) > 100`), listOf("0", 240_000)
	expect(t, "size", check(rules, Request{Budget: &room{}}, arguments), forbids)
	if count := testing.AllocsPerRun(1, func() { check(rules, Request{}, arguments) }); count > 100 {
		t.Errorf("the rule made %v allocations", count)
	}
}

func TestWhatRulesDecodeAndBuildIsCharged(t *testing.T) {
	var members, letters strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20_000 {
		fmt.Fprintf(&members, `"k%d":0,`, i)
		letters.WriteByte("ab"[random.IntN(2)])
	}
	object, text := `{"a":{`+members.String()+`"z":0}}`, `{"a":"`+strings.Repeat("x,", 200_000)+`"}`
	for _, c := range [][2]string{
		{`arguments.a[0] == 1`, listOf("0", 20_000)},
		{`arguments.a.exists(x, x == "y")`, listOf(`"x"`, 20_000)},
		{`arguments.a.exists(x, has(x.b))`, listOf(`{}`, 2000)},
		{`arguments.a.exists(x, 1 in x)`, listOf(`[0]`, 2000)},
		{`has(arguments.a.b)`, object},
		{`arguments.a.exists(k, k == "b")`, object},
		{`arguments.a == "y"`, `{"a":"` + strings.Repeat(`x\n`, 200_000) + `"}`},
		{`arguments.a.lowerAscii() == "y"`, text},
		{`size(arguments.a.split(",")) == 0`, text},
		{`arguments.a + arguments.a == "y"`, text},
		{`arguments.a.replace("x", "yy") == "y"`, text},
		{`arguments.a.matches("a[ab]{12}c")`, `{"a":"` + letters.String() + `"}`},
	} {
		expression, arguments := c[0], c[1]
		for _, effect := range []string{"", "allow "} {
			got := check(compile(t, effect+expression), Request{Budget: &room{limit: 256 << 10}}, arguments)
			if got == nil || got.Reason != finding.Unavailable {
				t.Errorf("%s%s: with little memory, got %v", effect, expression, got)
			}
		}

		var evaluation Evaluation
		rules, ample := compile(t, expression), &room{limit: 1 << 30}
		before := liveHeap()
		evaluation.Begin(Request{Budget: ample})
		expect(t, expression, evaluation.Check(rules, Call{Arguments: jsonrpc.Value(arguments)}).Refusal, passes)
		if live := liveHeap() - before; live > ample.held+128<<10 {
			t.Errorf("%s: %d bytes are live, and %d reserved", expression, live, ample.held)
		}
		evaluation.Begin(Request{})
		if ample.held != 0 {
			t.Errorf("%s: %d bytes are still reserved", expression, ample.held)
		}
	}
}
