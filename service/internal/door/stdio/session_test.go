package stdio

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const (
	ping = `{"jsonrpc":"2.0","id":7,"method":"ping"}` + "\n"
	pong = `{"jsonrpc":"2.0","id":7,"result":{}}` + "\n"
)

func padded(start string, size int) string {
	return `{"jsonrpc":"2.0",` + start + `:{"pad":"` + strings.Repeat("x", size) + `"}}` + "\n"
}

var notification = padded(`"method":"notifications/x","params"`, 10_000)

// peers are the far ends of a session's pipes, which buffer nothing.
type peers struct {
	clientSends, serverSends *io.PipeWriter
	clientGets, serverGets   *io.PipeReader
	serverGone               chan struct{}
}

// withSession runs test on a fake clock, and fails it if a goroutine or memory is left over.
func withSession(t *testing.T, test func(*testing.T, *peers)) {
	synctest.Test(t, func(t *testing.T) {
		p := &peers{serverGone: make(chan struct{})}
		session := Session{ServerGone: p.serverGone}
		session.Client.From, p.clientSends = io.Pipe()
		session.Server.From, p.serverSends = io.Pipe()
		p.clientGets, session.Client.To = io.Pipe()
		p.serverGets, session.Server.To = io.Pipe()
		judge := engine.New(engine.Options{}, engine.NewProfile(engine.DefaultProfile))
		go func() { _ = Relay(t.Context(), judge, session) }()
		test(t, p)
		for _, end := range []io.Closer{p.clientSends, p.serverSends, p.clientGets, p.serverGets} {
			end.Close()
		}
		synctest.Wait()
		if held := judge.Usage().HeldBytes; held != 0 {
			t.Errorf("%d bytes are still held", held)
		}
	})
}

// taken writes a line over and over, and returns how many bytes are accepted, up to limit.
func taken(writer io.Writer, line string, limit int) int {
	var total atomic.Int64
	go func() {
		for total.Load() < int64(limit) {
			if _, err := io.WriteString(writer, line); err != nil {
				return
			}
			total.Add(int64(len(line)))
		}
	}()
	time.Sleep(time.Hour)
	return int(total.Load())
}

func TestAPeerThatDoesNotReadHoldsBackTheOther(t *testing.T) {
	withSession(t, func(t *testing.T, p *peers) {
		for name, writer := range map[string]io.Writer{"client": p.clientSends, "server": p.serverSends} {
			if got := taken(writer, notification, 8*maxBacklog); got < maxBacklog || got > 2*maxBacklog {
				t.Errorf("%d bytes were taken from the %s", got, name)
			}
		}
	})
}

func TestUnreadRefusalsHoldBackTheClient(t *testing.T) {
	withSession(t, func(t *testing.T, p *peers) {
		// The reply repeats the id, so it is longer than the line.
		refused := strings.Repeat(`{"id":"`+strings.Repeat("x", 200)+`"}`+"\n", 200)
		if got := taken(p.clientSends, refused, 2*maxUnreadReplies); got == 0 || got > maxUnreadReplies+maxBacklog {
			t.Errorf("%d bytes were taken", got)
		}
	})
}

func TestASlowClientDoesNotUseUpTheSettleWindow(t *testing.T) {
	withSession(t, func(t *testing.T, p *peers) {
		_, _ = io.WriteString(p.clientSends, ping)
		synctest.Wait()
		go func() {
			// The read that fills the backlog also has the first answer.
			_, _ = io.WriteString(p.serverSends, padded(`"method":"notifications/x","params"`, maxBacklog)+pong)
			_, _ = io.WriteString(p.serverSends, pong)
			p.serverSends.Close()
		}()
		time.Sleep(time.Second)
		got, _ := io.ReadAll(p.clientGets)
		if strings.Contains(string(got), pong) || !strings.Contains(string(got), "DUPLICATE_RESPONSE") {
			t.Errorf("the client got ...%s", got[max(0, len(got)-300):])
		}
	})
}

func TestOutputThatOutlivesTheServerDoesNotKeepTheSession(t *testing.T) {
	withSession(t, func(t *testing.T, p *peers) {
		_, _ = io.WriteString(p.clientSends, ping)
		close(p.serverGone)
		if got, _ := io.ReadAll(p.clientGets); !strings.Contains(string(got), "MISSING_RESPONSE") {
			t.Errorf("the client got %q", got)
		}
	})
}
