package api

import (
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/tests/twins"
)

func FuzzValidateWire(f *testing.F) {
	for i, c := range twins.Requests(f) {
		request := c.Proto()
		twins.Add(f, request)
		request.Profile = twins.Profile(i)
		request.Claims, _ = structpb.NewStruct(map[string]any{"role": "admin"})
		twins.Add(f, request)
	}
	door := &Service{Engine: twins.Engine(f)}
	f.Fuzz(func(t *testing.T, encoded []byte) { twins.Compare(t, encoded, door.ValidateWire, door.Validate) })
}
