package forwardauth

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const chunkSize = 32 << 10

// timeout is how long a gateway may take to send a body, and then to take the reply.
var timeout = 30 * time.Second

// upload is the body of one call.
type upload struct {
	request    *http.Request
	controller *http.ResponseController
	// whole means that the body has been read to its end.
	whole bool
}

func newUpload(w http.ResponseWriter, r *http.Request) *upload {
	controller := http.NewResponseController(w)
	// These fail only on a connection that is closed, and then so does the read.
	_ = controller.SetReadDeadline(time.Now().Add(timeout))
	_ = controller.SetWriteDeadline(time.Now().Add(2 * timeout))
	_ = controller.EnableFullDuplex()
	return &upload{request: r, controller: controller}
}

// feed gives the exchange the body until it decides.
func (u *upload) feed(exchange *engine.Exchange) *engine.Decision {
	if exchange.AwaitsID() {
		u.limitReading(engine.IDWait)
		defer u.limitReading(timeout)
	}
	size := int64(chunkSize)
	if declared := u.request.ContentLength; 0 <= declared && declared < size {
		size = declared + 1
	}
	chunk := make([]byte, size)
	for {
		count, err := u.request.Body.Read(chunk)
		u.whole = errors.Is(err, io.EOF)
		if decision := exchange.ReceiveBody(chunk[:count], u.whole); decision != nil {
			return decision
		}
		if err != nil {
			return exchange.CutBody()
		}
	}
}

func (u *upload) limitReading(wait time.Duration) {
	_ = u.controller.SetReadDeadline(time.Now().Add(wait)) // on a closed connection the read fails too
}

// discard follows the reply. Closing on unread bytes would reset the connection, and
// a gateway that is still sending would lose the reply.
func (u *upload) discard() {
	if u.controller.Flush() == nil {
		_, _ = io.CopyN(io.Discard, u.request.Body, mcp.LargestRequestBody) // the connection closes either way
	}
}
