package framing

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// gzipMembers reads one gzip member after another. The library's own way keeps the
// end of a member back until the next has begun, which on an open stream may be never.
type gzipMembers struct {
	source *bufio.Reader
	member gzip.Reader
	inside bool
}

func openGzip(r io.Reader) (io.Reader, error) { return &gzipMembers{source: bufio.NewReader(r)}, nil }

func (m *gzipMembers) Read(into []byte) (int, error) {
	if !m.inside {
		if err := m.member.Reset(m.source); err != nil {
			return 0, err
		}
		m.member.Multistream(false)
	}
	n, err := m.member.Read(into)
	m.inside = !errors.Is(err, io.EOF)
	if !m.inside {
		return n, nil
	}
	return n, err
}
