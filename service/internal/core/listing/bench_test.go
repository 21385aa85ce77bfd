package listing_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/listing"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

var tenRules = []string{
	`name.startsWith("delete_") && !("admin" in claims.?roles.orValue([]))`,
	`name in ["get_record_10", "get_record_20"]`,
	`method == "tools/call" && arguments.tenant != claims.tenant`,
	`name == "update_record_2" && arguments.limit > 100`,
	`method == "resources/read" && name.startsWith("file:///vault/")`,
	`method == "prompts/get" && name == "internal"`,
	`name.matches("^admin_")`,
	`name.endsWith("_unsafe")`,
	`headers[?"x-plan"].orValue("") == "free" && name.startsWith("export_")`,
	`has(arguments.force) && arguments.force == true`,
}

func hundredTools() []byte {
	var tools []string
	for i := range 100 {
		tools = append(tools, fmt.Sprintf(`{"name":"%s_record_%d","description":"Acts on one record of a tenant, and returns it as it is afterwards.",`+
			`"inputSchema":{"type":"object","properties":{"tenant":{"type":"string","description":"Who owns the record."},`+
			`"limit":{"type":"integer","minimum":1},"force":{"type":"boolean","default":false}},"required":["tenant"]},"annotations":{"readOnlyHint":false}}`,
			[]string{"get", "list", "update", "delete", "export"}[i%5], i))
	}
	return []byte(envelope + `{"tools":[` + strings.Join(tools, ",") + `]}}`)
}

// BenchmarkFilter reports the time to scan and filter a list, over the time that encoding/json takes to decode it.
func BenchmarkFilter(b *testing.B) {
	settings := &message.Settings{Limits: mcp.DefaultLimits()}
	for i, expression := range tenRules {
		rule := &policy.Rule{Name: fmt.Sprint("rule-", i)}
		if err := rule.Compile(expression); err != nil {
			b.Fatal(err)
		}
		settings.Policy = append(settings.Policy, rule)
	}
	caller := &listing.Caller{
		Headers: []header.Field{{Name: "x-plan", Value: "paid"}},
		Claims: func() (*structpb.Struct, error) {
			return structpb.NewStruct(map[string]any{"tenant": "acme", "roles": []any{"reader"}})
		},
	}
	answer := hundredTools()
	var scanner jsonrpc.Scanner
	var filtering, decoding time.Duration
	for b.Loop() {
		begun := time.Now()
		filter := listing.NewFilter(settings, false, caller)
		kept := 0
		_, fault := listing.Edit(scan(b, &scanner, answer), &listing.Edits{Lists: listing.Tools, Private: true, Item: func(item listing.Item) jsonrpc.Value {
			if filter.Hides(item) {
				return ""
			}
			kept++
			return item.Text
		}})
		if filter.End() != nil || fault != nil || kept != 78 {
			b.Fatalf("%d tools were kept, with the fault %v", kept, fault)
		}
		filtering += time.Since(begun)

		b.StopTimer()
		begun = time.Now()
		var decoded any
		if err := json.Unmarshal(answer, &decoded); err != nil {
			b.Fatal(err)
		}
		decoding += time.Since(begun)
		b.StartTimer()
	}
	b.ReportMetric(float64(filtering)/float64(decoding), "x-encoding/json")
}
