package mcpverdict

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, *Refusal) {
	if r.ContentLength > limit {
		if r.ProtoMajor == 1 {
			// To keep the connection, net/http would wait for the body before it answers.
			w.Header().Set("Connection", "close")
		}
		return nil, tooLarge(r.ContentLength, limit)
	}
	if r.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if excess, found := errors.AsType[*http.MaxBytesError](err); found {
		return nil, tooLarge(excess.Limit+1, excess.Limit)
	}
	// A client that sends less than it declared causes an error, not a short body.
	if errors.Is(err, http.ErrBodyReadAfterClose) || err == nil && int64(len(body)) < r.ContentLength {
		refusal := refuse(http.StatusServiceUnavailable, codeInternalError, pb.Reason_REASON_UNAVAILABLE,
			"An earlier middleware has consumed the request body, so it cannot be checked.", errorData{})
		refusal.Cause = errors.New("an earlier middleware has consumed the request body")
		return nil, refusal
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, codeParseError, pb.Reason_REASON_MALFORMED_JSON,
			"The request body could not be read to its end.", errorData{})
	}
	return body, nil
}

func tooLarge(size, limit int64) *Refusal {
	return refuse(http.StatusRequestEntityTooLarge, codeInvalidRequest, pb.Reason_REASON_LIMIT_EXCEEDED,
		fmt.Sprintf("The body has at least %d bytes, and the limit is %d.", size, limit), errorData{Value: size, Limit: limit})
}
