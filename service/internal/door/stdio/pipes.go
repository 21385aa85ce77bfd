package stdio

import (
	"io"
	"sync"
)

// readSize is what a pipe holds, so that one read takes all that a peer has written.
const readSize = 64 << 10

// readChunks closes its channel when the input ends or fails. A chunk is valid until the next
// one has been received.
func readChunks(input io.Reader, done <-chan struct{}) <-chan []byte {
	chunks := make(chan []byte)
	go func() {
		defer close(chunks)
		buffer, spare := make([]byte, readSize), make([]byte, readSize)
		for {
			size, err := input.Read(buffer)
			if size > 0 {
				select {
				case chunks <- buffer[:size]:
					buffer, spare = spare, buffer
				case <-done:
					return
				}
			}
			if err != nil {
				return
			}
		}
	}()
	return chunks
}

// outbox writes to a peer on a goroutine of its own, so that a peer that does not read never
// keeps the other from being served. Its owner bounds it by not reading the source of its bytes.
type outbox struct {
	// progress is signalled after each write, and finished is closed after the last.
	progress, finished chan struct{}

	mutex   sync.Mutex
	changed sync.Cond
	queued  [][]byte
	// size counts the queued bytes, and those that are being written.
	size   int
	closed bool
	err    error
}

func newOutbox(peer io.WriteCloser) *outbox {
	o := &outbox{progress: make(chan struct{}, 1), finished: make(chan struct{})}
	o.changed.L = &o.mutex
	go func() {
		defer close(o.finished)
		defer peer.Close()
		for data := o.next(); data != nil; data = o.next() {
			_, err := peer.Write(data)
			o.wrote(len(data), err)
		}
	}()
	return o
}

// add copies data. It does nothing once the outbox is closed or a write has failed.
func (o *outbox) add(data []byte) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.closed || len(data) == 0 {
		return
	}
	last := len(o.queued) - 1
	if last >= 0 && len(o.queued[last])+len(data) <= readSize {
		o.queued[last] = append(o.queued[last], data...)
	} else {
		o.queued = append(o.queued, append([]byte(nil), data...))
	}
	o.size += len(data)
	o.changed.Signal()
}

// close has the peer closed after what is queued.
func (o *outbox) close() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.closed = true
	o.changed.Signal()
}

// backlog returns how many bytes the peer has yet to take.
func (o *outbox) backlog() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.size
}

// wait returns once the peer is closed, with the error of a write that failed.
func (o *outbox) wait() error {
	<-o.finished
	return o.err
}

// next waits for bytes to write, and returns nil after the last.
func (o *outbox) next() []byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for len(o.queued) == 0 {
		if o.closed {
			return nil
		}
		o.changed.Wait()
	}
	data := o.queued[0]
	o.queued[0] = nil
	o.queued = o.queued[1:]
	return data
}

func (o *outbox) wrote(size int, err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.size -= size
	if err != nil {
		o.err, o.closed = err, true
		o.queued, o.size = nil, 0
	}
	notify(o.progress)
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
