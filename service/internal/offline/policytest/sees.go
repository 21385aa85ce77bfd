package policytest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/explain"
)

const methodListTools = "tools/list"

func (s *suite) tryList(exchange *engine.Exchange, test config.Test, caller config.Caller) (*failure, error) {
	wanted, isTested := test.Sees[caller.Name]
	if !isTested {
		return nil, nil
	}
	decision, err := s.judge(exchange, config.TestCall{Method: methodListTools}, caller)
	if err != nil {
		return nil, err
	}
	var seen []string
	refusal := decision.Mismatch
	if refusal == nil {
		if seen, err = s.guardList(exchange); err != nil {
			return nil, err
		}
	}
	missing, extra := without(wanted, seen), without(seen, wanted)
	var faults []string
	if len(missing) > 0 {
		faults = append(faults, fmt.Sprintf("must see %q, and does not", missing))
	}
	if len(extra) > 0 {
		faults = append(faults, fmt.Sprintf("must not see %q, and does", extra))
	}
	if len(faults) == 0 {
		return nil, nil
	}
	failed := &failure{summary: explain.Printable(caller.Name) + " " + strings.Join(faults, "; ")}
	if refusal != nil {
		failed.details = append([]string{"the list itself is refused: " + explain.Printable(refusal.ClientMessage())}, s.explained.Lines()...)
		return failed, nil
	}
	failed.details = s.explainTools(slices.Concat(missing, extra))
	return failed, nil
}

func (s *suite) explainTools(names []string) (lines []string) {
	listed := s.file.Tools.Names()
	for _, name := range without(names, listed) {
		lines = append(lines, fmt.Sprintf("the list of tools has no %q%s", name, config.Suggestion(name, listed)))
	}
	concerned := slices.DeleteFunc(s.explained, func(call explain.Call) bool { return !slices.Contains(names, call.Name) })
	return append(lines, concerned.Lines()...)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// guardList answers the exchange's request as a server would, and returns the tools that reach the client.
func (s *suite) guardList(exchange *engine.Exchange) (names []string, _ error) {
	var definitions []string
	for _, name := range s.file.Tools.Names() {
		definitions = append(definitions, string(s.file.Tools.Tool(name).Raw))
	}
	answer := `{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","tools":[` + strings.Join(definitions, ",") + `]}}`

	var client receiver
	stream, err := exchange.Guard(engine.ResponseStart{Headers: []header.Field{{Name: "content-type", Value: header.JSON}}}, &client)
	if err != nil {
		return nil, err
	}
	if _, err := stream.Close([]byte(answer)); err != nil {
		return nil, err
	}
	tools := jsonrpc.Value(client.body.String()).Member("result").Member("tools")
	if !tools.IsArray() {
		return nil, fmt.Errorf("the list of tools does not reach the client, which gets %s", client.body.String())
	}
	for _, tool := range tools.Parts() {
		name, _ := tool.Member("name").Text()
		names = append(names, name)
	}
	return names, nil
}

// receiver keeps the body that the client gets.
type receiver struct{ body strings.Builder }

func (r *receiver) Release(data []byte) error {
	r.body.Write(data)
	return nil
}

func (*receiver) Violation(*finding.Finding) error { return nil }

func (*receiver) Note(*finding.Finding) error { return nil }

func (*receiver) Pause(_, _ bool) error { return nil }
