package api_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

func TestWholeFailsWithAStatus(t *testing.T) {
	stdio := open(func(o *pb.Open) { o.Exchange.Kind = pb.ExchangeKind_EXCHANGE_KIND_STDIO })
	unknown := open(func(o *pb.Open) { o.Exchange.Profile = "absent" })
	for name, c := range map[string]struct {
		open *pb.Open
		body string
		want codes.Code
	}{
		"a small response":   {open().GetOpen(), progress + answer, codes.OK},
		"no open":            {nil, answer, codes.InvalidArgument},
		"stdio":              {stdio.GetOpen(), answer, codes.InvalidArgument},
		"an unknown profile": {unknown.GetOpen(), answer, codes.Unavailable},
		"too many events":    {open().GetOpen(), strings.Repeat(progress, 3000) + answer, codes.ResourceExhausted},
	} {
		t.Run(name, func(t *testing.T) {
			withDoor(t, func(t *testing.T, d *door) {
				_, err := d.client.ValidateWhole(t.Context(), &pb.ValidateWholeRequest{Open: c.open, Body: []byte(c.body)})
				if status.Code(err) != c.want {
					t.Errorf("got %v, want %s", err, c.want)
				}
			})
		})
	}
}
