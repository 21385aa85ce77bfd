package grpcwire

import (
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

func TestABufferReturnsToThePoolThatFitsIt(t *testing.T) {
	capacities := map[int]int{}
	for size := 1; size <= engine.MaxMessage; size += 1 + size/97 {
		class, capacity := sizeClass(size)
		again, _ := sizeClass(capacity)
		if earlier := capacities[class]; capacity < size || capacity > size+size/4+5 || again != class || class >= len(joined) || earlier != 0 && earlier != capacity {
			t.Fatalf("%d bytes get %d in class %d, and return to class %d", size, capacity, class, again)
		}
		capacities[class] = capacity
	}
}
