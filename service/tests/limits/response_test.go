package limits

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

const (
	resultStart = `{"jsonrpc":"2.0","id":7,"result":`
	// frameCap has room for a frame at the limit, and the buffers that it outgrew.
	frameCap = 384
)

func eachFraming(t *testing.T, capInMebibytes int, test func(t *testing.T, s service, f framing)) {
	t.Helper()
	for _, f := range framings {
		t.Run(f.name, func(t *testing.T) { test(t, serve(t, capInMebibytes), f) })
	}
}

func TestFrameAtTheLimit(t *testing.T) {
	eachFraming(t, frameCap, func(_ *testing.T, s service, f framing) {
		g, under := s.guard(f, "7"), padded(f.before+resultStart+`"`, frameLimit, `"}`+f.after)
		g.write(under)
		g.wantPassed(under)
	})
}

func TestEndlessFrameIsRefusedBeforeItEnds(t *testing.T) {
	filler := strings.Repeat("x", frameLimit)
	eachFraming(t, frameCap, func(t *testing.T, s service, f framing) {
		g, start := s.guard(f, "7"), f.before+resultStart+`"`
		g.write(start)
		g.write(filler[len(start)-1:]) // one byte over
		wantText(t, <-g.violations, over(frameLimit+1, frameLimit)...)
		g.write(filler)
		s.Await("the frame to be let go", func() bool { return s.Metric(held) < mebibyte })
		g.wantOneError()
	})
}

func envelopeOf(members int) string {
	return `{"jsonrpc":"2.0","id":7,"result":0,` + object(members-3, short)[1:]
}

func TestResponsesAtEachLimit(t *testing.T) {
	const note = `{"jsonrpc":"2.0","method":"a"}`
	same := func(int) string { return "7" }
	quoted := func(size int) string { return `"` + padded("", size, "") + `"` }
	eachFraming(t, 64, func(t *testing.T, s service, f framing) {
		for _, test := range []struct {
			limit  int
			id, at func(size int) string
		}{
			{512, same, func(size int) string { return resultStart + nested(size-1) + "}" }},
			{1000, same, func(size int) string { return "[" + resultStart + "0}," + batch(size-1, note)[1:] }},
			{256, quoted, func(size int) string { return `{"jsonrpc":"2.0","result":0,"id":` + quoted(size) + "}" }},
		} {
			g, under := s.guard(f, test.id(test.limit)), f.before+test.at(test.limit)+f.after
			g.write(under)
			g.wantPassed(under)

			g = s.guard(f, test.id(test.limit))
			g.write(f.before + test.at(test.limit+1) + f.after)
			g.must(g.stream.CloseSend())
			wantText(t, <-g.violations, over(test.limit+1, test.limit)...)
			g.wantOneError()
		}
	})
}

func TestEnvelopeWithMillionsOfMembers(t *testing.T) {
	wide := envelopeOf(3 * million)
	eachFraming(t, 160, func(t *testing.T, s service, f framing) {
		g, under := s.guard(f, "7"), f.before+envelopeOf(10_000)+f.after
		g.write(under)
		g.wantPassed(under)

		g = s.guard(f, "7")
		g.write(f.before + wide + f.after)
		g.must(g.stream.CloseSend())
		wantText(t, <-g.violations, over(10_001, 10_000)...)
		g.wantOneError()
	})
}

func TestMillionsOfMembersThatAreNotRead(t *testing.T) {
	wide := object(3*million, short)
	t.Run("in a result", func(t *testing.T) {
		g, text := serve(t, 256).guard(asBody, "7"), resultStart+wide+"}"
		g.write(text)
		g.wantPassed(text)
	})
	t.Run("in a cancellation", func(t *testing.T) {
		g, text := serve(t, 160).guard(asLine, "7"), resultStart+"0}\n"
		g.writeAsClient(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":` + wide + "}\n")
		g.write(text)
		g.wantPassed(text)
	})
}

func TestBombIsRefusedBeforeItEnds(t *testing.T) {
	const mebibytes = 256
	filler := bytes.Repeat([]byte("x"), mebibyte)
	for coding, open := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br": func(w io.Writer) io.WriteCloser {
			return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 1, LGWin: 24})
		},
		"zstd": func(w io.Writer) io.WriteCloser {
			packer, _ := zstd.NewWriter(w) // only an option can fail
			return packer
		},
	} {
		t.Run(coding, func(t *testing.T) {
			s := serve(t, frameCap)
			var bomb bytes.Buffer
			packer := open(&bomb)
			_, _ = io.WriteString(packer, resultStart+`"`) // Close reports any error.
			for range mebibytes {
				_, _ = packer.Write(filler)
			}
			s.must(packer.Close())
			t.Logf("%d KiB stand for %d MiB", bomb.Len()>>10, mebibytes)

			g := s.guard(asBody, "7", &pb.Header{Name: "content-encoding", Value: []byte(coding)})
			g.write(string(bomb.Next(bomb.Len() / 2)))
			wantText(t, <-g.violations, "LIMIT_EXCEEDED", strconv.Itoa(frameLimit))
			g.write(bomb.String())
			g.wantOneError()
		})
	}
}
