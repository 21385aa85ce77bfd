package policy

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// headerTable has the headers as the server will get them. It refuses to say anything
// about one that has more than one reading.
type headerTable struct {
	evaluation *Evaluation
	// lines is keyed as servers see names that read _ as -.
	lines map[string]headerLine
}

type headerLine struct {
	header.Field
	// doubt says why the header cannot be trusted.
	doubt string
}

func (e *Evaluation) readHeaders() ref.Val {
	t := &headerTable{evaluation: e, lines: make(map[string]headerLine, len(e.request.Headers))}
	for _, field := range append(e.request.Edits.Apply(e.request.Headers), e.call.Headers...) {
		line := headerLine{Field: header.Field{Name: header.Lower(field.Name), Value: header.Trim(field.Value)}}
		if line.Name == ":authority" {
			line.Name = "host"
		} else if strings.HasPrefix(line.Name, ":") {
			continue
		}
		if earlier, repeated := t.lines[header.AsCGI(line.Name)]; repeated && earlier != line {
			line.doubt = "has lines that differ"
		}
		t.lines[header.AsCGI(line.Name)] = line
	}
	for _, name := range e.request.Unverified {
		if line, forwarded := t.lines[header.AsCGI(name)]; forwarded {
			line.doubt = "was not compared with the body"
			t.lines[header.AsCGI(name)] = line
		}
	}
	for _, name := range e.call.Unmirrorable {
		t.lines[header.AsCGI(name)] = headerLine{Field: header.Field{Name: name}, doubt: "mirrors an argument that no header can carry"}
	}
	return lazyMap{t}
}

func (t *headerTable) size() int { return len(t.lines) }

func (t *headerTable) find(key string) ref.Val {
	key = header.Lower(key)
	switch line, present := t.lines[header.AsCGI(key)]; {
	case !present:
		return nil
	case line.doubt != "":
		return t.evaluation.fail("the header %s %s", finding.Quote(line.Name), line.doubt)
	case line.Name != key:
		return t.evaluation.fail("the header %s is a look-alike of one that it reads", finding.Quote(line.Name))
	default:
		return types.String(line.Value)
	}
}

func (t *headerTable) keys() []string {
	names := slices.Sorted(maps.Keys(t.lines))
	words := t.evaluation.rule.words
	for i, key := range names {
		// This covers a rule that looks for a name in a loop.
		if names[i] = t.lines[key].Name; words[key] && !words[names[i]] {
			t.find(key)
		}
	}
	return names
}
