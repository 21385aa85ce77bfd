package limits

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// manyNames of the longest kind make a body of 8 MiB.
const (
	nameBits  = 16
	manyNames = 1 << nameBits
)

func object(members int, name func(int) string) string {
	text := []byte{'{'}
	for i := range members {
		text = append(append(append(text, '"'), name(i)...), `":0,`...)
	}
	return string(text[:len(text)-1]) + "}"
}

func short(i int) string { return "_" + strconv.FormatInt(int64(i), 36) }

// colliding returns names that all have one hash. Each is a chain of blocks, and at
// each link two blocks, found by a birthday search, lead to the same state.
func colliding(state uint32, step func(uint32, byte) uint32) func(int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var links [][2]string
	for seen := map[uint32]string{}; len(links) < nameBits; {
		block, next := strconv.FormatUint(1<<33+random.Uint64N(1<<35), 36), state
		for _, c := range []byte(block) {
			next = step(next, c)
		}
		if other := seen[next]; other != "" && other != block {
			links, state = append(links, [2]string{block, other}), next
			clear(seen)
		} else {
			seen[next] = block
		}
	}
	return func(i int) string {
		var name strings.Builder
		for bit, link := range links {
			name.WriteString(link[i>>bit&1])
		}
		return name.String()
	}
}

type family struct {
	kind string
	name func(int) string
}

// families are each of distinct names, chosen to defeat one way of telling them apart.
func families() []family {
	return []family{
		{"one length and last byte", func(i int) string { return fmt.Sprintf("%08dx", i) }},
		{"one long prefix", func(i int) string { return fmt.Sprintf("%0111dx", i) }},
		{"Java's hash", colliding(0, func(h uint32, c byte) uint32 { return 31*h + uint32(c) })},
		{"djb2", colliding(5381, func(h uint32, c byte) uint32 { return 33*h + uint32(c) })},
		{"FNV-1a", colliding(2166136261, func(h uint32, c byte) uint32 { return (h ^ uint32(c)) * 16777619 })},
		{"CRC-32", colliding(^uint32(0), func(h uint32, c byte) uint32 { return crc32.IEEETable[byte(h)^c] ^ h>>8 })},
		{"escaped", func(i int) string { return fmt.Sprintf(`\u%04x\u%04x`, 0x100+i>>8, 0x100+i&0xff) }},
		{"one word in every case", func(i int) string {
			name := []byte("abcdefghijklmnop")
			for bit := range name {
				name[bit] -= byte(i >> bit & 1 * ('a' - 'A'))
			}
			return string(name)
		}},
	}
}

func TestChosenNamesAreToldApart(t *testing.T) {
	s := serve(t, 192)
	for _, f := range families() {
		t.Run(f.kind, func(t *testing.T) {
			s.validate(post{body: call(object(manyNames, f.name))}).want(t, http.StatusOK)
			lastRepeatsFirst := func(i int) string { return f.name(i % manyNames) }
			s.validate(post{body: call(object(manyNames+1, lastRepeatsFirst))}).want(t, http.StatusBadRequest, "AMBIGUOUS_MEMBER", "twice")
		})
	}
}

// versionLookAlike spells the version's key in _meta with the capitals that i picks.
func versionLookAlike(i int) string {
	name := []byte("io.modelcontextprotocol/protocolVersion")
	for bit := range nameBits + 1 {
		name[len("io.")+bit] -= byte((i + 1) >> bit & 1 * ('a' - 'A'))
	}
	return string(name)
}

func withLookAlikes(members int) string {
	return `{"jsonrpc":"2.0","id":7,"method":"ping","params":{"_meta":` + object(members, versionLookAlike) + "}}"
}

func TestLookAlikesInBulk(t *testing.T) {
	s := serve(t, 128)
	withNULs := func(i int) string { return "zone" + strings.Repeat(`\u0000`, i+1) }
	for _, body := range []string{withLookAlikes(manyNames), call(object(2000, withNULs))} {
		got := s.validate(post{body: body})
		if got.want(t, http.StatusBadRequest, "AMBIGUOUS_MEMBER", "some decoders"); len(got.body) > 4<<10 {
			t.Errorf("the refusal has %d bytes", len(got.body))
		}
	}
}

// BenchmarkChosenNames reports how much longer ten times the names take to scan. Had
// they collided, it would be a hundred times.
func BenchmarkChosenNames(b *testing.B) {
	run := func(kind string, body func(members int) string) {
		bodies := [][]byte{[]byte(body(manyNames / 10)), []byte(body(manyNames))}
		b.Run(kind, func(b *testing.B) {
			var scanner jsonrpc.Scanner
			best := [2]time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for i, data := range bodies {
					start := time.Now()
					if fault := scanner.Scan(data, jsonrpc.Options{MaxDepth: 8, MaxBatch: 1}); fault != nil {
						b.Fatal(fault.Message)
					}
					best[i] = min(best[i], time.Since(start))
				}
			}
			b.ReportMetric(float64(best[1])/float64(best[0]), "x-for-10x")
		})
	}
	for _, f := range families() {
		run(f.kind, func(members int) string { return call(object(members, f.name)) })
	}
	run("look-alikes", withLookAlikes)
}
