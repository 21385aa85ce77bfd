package mcpverdict

import (
	"errors"
	"io"
	"net/http"
	"time"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// The start of a body that is too large is read for its id, up to this size and for this long.
const (
	maxBodyStart  = 64 << 10
	bodyStartWait = time.Second
)

// requestBody is a whole body, or the start of one that is too large.
type requestBody struct {
	data []byte
	// size is the least that the whole body has.
	size int64
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) (requestBody, *Refusal) {
	// What follows the headers of a CONNECT is a tunnel, which has no end to wait for.
	if r.Body == nil || r.Method == http.MethodConnect {
		return requestBody{}, nil
	}
	if r.ContentLength > limit {
		return requestBody{data: readStart(w, r), size: r.ContentLength}, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, found := errors.AsType[*http.MaxBytesError](err); found {
		return requestBody{data: body[:min(len(body), maxBodyStart)], size: limit + 1}, nil
	}
	// A client that sends less than it declared causes an error, not a short body.
	if errors.Is(err, http.ErrBodyReadAfterClose) || err == nil && int64(len(body)) < r.ContentLength {
		refusal := refuse(http.StatusServiceUnavailable, codeInternalError, pb.Reason_REASON_UNAVAILABLE,
			"An earlier middleware has consumed the request body, so it cannot be checked.", errorData{}, "")
		refusal.Cause = errors.New("an earlier middleware has consumed the request body")
		return requestBody{}, refusal
	}
	if err != nil {
		return requestBody{}, refuse(http.StatusBadRequest, codeParseError, pb.Reason_REASON_MALFORMED_JSON,
			"The request body could not be read to its end.", errorData{}, "")
	}
	return requestBody{data: body, size: int64(len(body))}, nil
}

// readStart returns what comes in time. The request is refused whatever that is, so errors do not matter.
func readStart(w http.ResponseWriter, r *http.Request) []byte {
	if r.ProtoMajor == 1 {
		// To keep the connection, net/http would wait for the rest before it answers.
		w.Header().Set("Connection", "close")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyStartWait))
	start, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyStart))
	return start
}
