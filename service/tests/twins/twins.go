// Package twins holds a door's path from the wire bytes to its plain one, in fuzz tests.
package twins

import (
	"bytes"
	"context"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/tests/cases"
)

// Requests returns the cases that are small enough to be seeds.
func Requests(t testing.TB) []cases.Request {
	return slices.DeleteFunc(cases.Requests(t), func(c cases.Request) bool { return len(c.Body) > 4<<10 })
}

// Profile goes round the profiles of Engine, and one that it lacks.
func Profile(i int) string { return []string{"shadow", "ruled", "absent"}[i%3] }

// Engine has the cases' catalog, and profiles under which every field of a message counts.
func Engine(t testing.TB) *engine.Engine {
	loaded, err := config.Source{Tools: cases.ToolsFile(t)}.Load(os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	rule := &policy.Rule{Name: "admin", Allow: true}
	if err := rule.Compile(`claims.role == "admin" && path == "/mcp"`); err != nil {
		t.Fatal(err)
	}
	shadow, ruled := loaded[0].Profile, loaded[0].Profile
	shadow.Name, shadow.Shadow = "shadow", true
	ruled.Name, ruled.Request.Policy = "ruled", []*policy.Rule{rule}
	return engine.New(engine.Options{}, loaded[0].Profile, shadow, ruled)
}

// Add makes a message a seed, unless protobuf cannot carry it.
func Add(f *testing.F, message proto.Message) {
	if encoded, err := proto.Marshal(message); err == nil {
		f.Add(encoded)
	}
}

// Compare fails unless both paths give one answer, and quick takes every message
// that is encoded in the ordinary way.
func Compare[In, Out proto.Message](t *testing.T, encoded []byte,
	quick func(context.Context, []byte) proto.Message, plain func(context.Context, In) (Out, error),
) {
	var none In
	in, reused := none.ProtoReflect().New().Interface().(In), bytes.Clone(encoded)
	reply := quick(t.Context(), reused)
	clear(reused) // as the server may, before the reply is encoded
	if proto.Unmarshal(encoded, in) != nil {
		return
	}
	if reply == nil {
		_ = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, in)
		ordinary, _ := proto.Marshal(in)
		if reply = quick(t.Context(), ordinary); reply == nil {
			t.Fatal("an ordinary message was left to the plain path")
		}
	}
	want, err := plain(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	got := want.ProtoReflect().New().Interface()
	sent, err := proto.Marshal(reply)
	if err != nil || proto.Unmarshal(sent, got) != nil {
		t.Fatalf("the reply cannot be sent and read: %v", err)
	}
	if !proto.Equal(want, got) {
		t.Error(cmp.Diff(want, got, protocmp.Transform()))
	}
}
