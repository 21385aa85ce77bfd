package request

import (
	"cmp"
	"net/http"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// Judge applies the rules to one request at a time, and reuses its memory for the
// next. The zero value is ready.
type Judge struct {
	rules   *Rules
	request *Request
	result  Result

	httpMethod string
	headers    headers
	modern     bool
	scanner    jsonrpc.Scanner
	scanned    bool
	envelopes  []jsonrpc.Envelope
	// longID is found in step 6 and is due in step 7.
	longID *finding.Finding
	// calls has one entry for each message; arguments and params back their lists.
	calls     []call
	arguments []argument
	params    []Param

	evaluation policy.Evaluation
}

// step returns nil to let the request go on.
type step func(*Judge) *finding.Finding

// The steps, numbered as in docs/rules.md. The first that fails gives the mismatch.
var (
	headSteps = [...]step{
		(*Judge).checkSize,        // 1
		(*Judge).checkHeaderLines, // 2
		(*Judge).checkHTTPMethod,  // 3
	}
	bodySteps = [...]step{
		(*Judge).checkMediaType,     // 4
		(*Judge).checkJSON,          // 5
		(*Judge).checkLookAlikes,    // 5
		(*Judge).checkEnvelopes,     // 6
		(*Judge).checkVersionHeader, // 7
		(*Judge).checkMethodHeader,  // 7
		(*Judge).checkNameHeader,    // 7
		(*Judge).checkToolsLoaded,   // 7
		(*Judge).checkParamHeaders,  // 7
		(*Judge).checkIDSize,        // 7
		(*Judge).checkMetaVersion,   // 8
	}
	// These see the edits, which are written before them.
	profileSteps = [...]step{
		(*Judge).checkVersionAccepted, // 9
		(*Judge).checkOrigin,          // 10
		(*Judge).checkPolicy,          // 10
	}
)

// Decide judges a request. The result is valid until the next call of Decide or Release.
func (j *Judge) Decide(rules *Rules, request *Request) *Result {
	j.begin(rules, request)
	mismatch := j.run(headSteps[:])
	if mismatch == nil && j.httpMethod == http.MethodPost {
		mismatch = j.run(bodySteps[:])
	}
	if mismatch == nil {
		j.writeEdits()
		mismatch = j.run(profileSteps[:])
	}
	if mismatch != nil {
		j.refuse(mismatch)
	} else {
		j.writeExchange()
	}
	return &j.result
}

// Refuse answers a request that cannot be judged, for the cause given.
func (j *Judge) Refuse(rules *Rules, request *Request, cause *finding.Finding) *Result {
	j.begin(rules, request)
	j.refuse(cause)
	return &j.result
}

func (j *Judge) begin(rules *Rules, request *Request) {
	j.Release()
	j.rules, j.request, j.httpMethod = rules, request, cmp.Or(request.Method, http.MethodPost)
}

func (j *Judge) run(steps []step) *finding.Finding {
	for _, step := range steps {
		if mismatch := step(j); mismatch != nil {
			return mismatch
		}
	}
	return nil
}

func (j *Judge) note(note *finding.Finding) {
	j.result.Notes = append(j.result.Notes, note)
}

// pooledScanner spares wide bodies a new index each. A pool is emptied by the collector.
const pooledScanner = 4 << 20

// Release lets go of the request and the result, and keeps the memory that an
// ordinary request needs.
func (j *Judge) Release() {
	if j.request == nil {
		return
	}
	j.scanner.Reset(pooledScanner)
	j.rules, j.request, j.longID, j.modern, j.scanned = nil, nil, nil, false, false
	j.headers = headers{params: recycle(j.headers.params)}
	j.envelopes, j.calls = recycle(j.envelopes), recycle(j.calls)
	j.arguments, j.params = recycle(j.arguments), recycle(j.params)

	old := &j.result
	messages, pending := recycle(old.Messages), recycle(old.Exchange.Pending)
	edits := header.Edits{Set: recycle(old.Edits.Set), Remove: recycle(old.Edits.Remove)}
	j.result = Result{Messages: messages, Edits: edits}
	j.result.Exchange.Pending = pending
}

func recycle[T any](list []T) []T {
	const ordinary = 1200 // a batch at the default limit
	if cap(list) > ordinary {
		return nil
	}
	clear(list)
	return list[:0]
}
