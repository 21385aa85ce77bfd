package stdio

import (
	"bytes"
	"encoding/json"
	"sync"
)

// maxOpening is how much of the server's output is searched for its answer to initialize.
const maxOpening = 1 << 20

// relister stands before the client's outbox, and adds the notifications that have it list again.
// It adds only those that the server declared in its answer to initialize. A modern session has
// no such answer, and takes notifications only through a subscription, so it gets none.
type relister struct {
	out *outbox

	mutex sync.Mutex
	// opening is the line under way, while searched is less than maxOpening.
	opening  []byte
	searched int
	// notifications are whole lines. They are due if they wait for a line's end.
	notifications    []byte
	isMidLine, isDue bool
}

// pass sends the client bytes that the engine has released.
func (r *relister) pass(data []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(data) == 0 {
		return
	}
	r.search(data)
	r.out.add(data)
	r.isMidLine = data[len(data)-1] != '\n'
	r.sendIfDue()
}

// announce tells the client that its lists may have changed.
func (r *relister) announce() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isDue = true
	r.sendIfDue()
}

func (r *relister) sendIfDue() {
	if r.isDue && !r.isMidLine {
		r.out.add(r.notifications)
		r.isDue = false
	}
}

func (r *relister) search(data []byte) {
	for piece := range bytes.Lines(data) {
		if r.searched >= maxOpening {
			r.opening = nil
			return
		}
		r.searched += len(piece)
		r.opening = append(r.opening, piece...)
		if piece[len(piece)-1] != '\n' {
			return
		}
		if notifications, isInitialize := declaredNotifications(r.opening); isInitialize {
			r.notifications, r.searched = notifications, maxOpening
		}
		r.opening = nil
	}
}

func declaredNotifications(line []byte) (notifications []byte, isInitialize bool) {
	var answer struct {
		Result struct {
			ProtocolVersion string
			Capabilities    map[string]struct{ ListChanged bool }
		}
	}
	_ = json.Unmarshal(line, &answer) // a member of another type is left unset, and the rest is still read
	for _, list := range []string{"tools", "prompts", "resources"} {
		if answer.Result.Capabilities[list].ListChanged {
			notifications = append(notifications, `{"jsonrpc":"2.0","method":"notifications/`+list+`/list_changed"}`+"\n"...)
		}
	}
	return notifications, answer.Result.ProtocolVersion != ""
}
