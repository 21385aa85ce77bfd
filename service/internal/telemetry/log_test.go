package telemetry

import (
	"bytes"
	"encoding/json"
	"errors"
	stdlog "log"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/grpclog"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func droppedFor(t *testing.T, log *Log, cause string) int {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(log.dropped.WithLabelValues(cause))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	return int(families[0].GetMetric()[0].GetCounter().GetValue())
}

func TestEveryLineIsWrittenInOrderOrCounted(t *testing.T) {
	const writers, each = 4, 2000
	var out bytes.Buffer
	reading := make(chan struct{})
	log := NewLog(writerFunc(func(data []byte) (int, error) {
		<-reading
		return out.Write(data)
	}))
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for number := range each {
				log.Warn(requestLine, "writer", writer, "number", number+1, "padding", strings.Repeat("a", 1000))
			}
		})
	}
	group.Wait()
	log.Error("cannot reload", "padding", strings.Repeat("a", 2000))
	close(reading)
	log.Flush(time.Minute)

	counts, last, reported := map[string]int{}, [writers]int{}, 0
	for line := range bytes.Lines(out.Bytes()) {
		var entry struct {
			Msg                   string
			Writer, Number, Lines int
		}
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatal(err)
		}
		counts[entry.Msg]++
		reported += entry.Lines
		if entry.Msg == requestLine {
			if entry.Number <= last[entry.Writer] {
				t.Fatalf("line %d follows line %d", entry.Number, last[entry.Writer])
			}
			last[entry.Writer] = entry.Number
		}
	}
	dropped := droppedFor(t, log, "queue_full")
	if dropped == 0 || dropped != reported || counts[requestLine]+dropped != writers*each || counts["cannot reload"] != 1 || out.Len() > maxQueued {
		t.Errorf("%d bytes written, of %v; %d lines counted as dropped, and %d reported", out.Len(), counts, dropped, reported)
	}
}

func TestALineThatAFullDiskCutDoesNotSpoilTheNext(t *testing.T) {
	var out bytes.Buffer
	log := NewLog(writerFunc(func(data []byte) (int, error) {
		if out.Len() == 0 {
			out.Write(data[:5])
			return 5, errors.New("no space left")
		}
		return out.Write(data)
	}))
	for _, message := range []string{"first", "second"} {
		log.Info(message)
		log.Flush(time.Minute)
	}
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 4 || !json.Valid([]byte(lines[1])) || !strings.Contains(lines[2], `"lines":1`) || droppedFor(t, log, "write_failed") != 1 {
		t.Errorf("the log is %q", lines)
	}
}

func TestRepeatedWarningsAreCappedForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := NewLog(&out)
		const tries = 300
		for minute := 1; minute <= 2; minute++ {
			for i := range tries {
				log.With("profile", "a").Error("same")
				log.With("profile", "b").Error("same")
				log.Warn("varied", "peer", i)
				log.Warn(requestLine)
				log.Info("reloaded")
			}
			log.Flush(time.Second)
			for text, want := range map[string]int{`"a"`: 10, `"b"`: 10, "varied": 100, requestLine: tries, "reloaded": tries} {
				if got := strings.Count(out.String(), text); got != want*minute {
					t.Errorf("minute %d: %d lines of %s, want %d", minute, got, text, want*minute)
				}
			}
			if got, want := droppedFor(t, log, "repeated"), (3*tries-120)*minute; got != want {
				t.Errorf("minute %d: %d lines counted, want %d", minute, got, want)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestLibrariesWriteToTheLogAsText(t *testing.T) {
	t.Setenv("GRPC_GO_LOG_SEVERITY_LEVEL", "")
	var out bytes.Buffer
	log := NewLog(&out)
	log.CaptureLibraries()
	grpclog.Warning("left out")
	grpclog.Error("one\u202e")
	stdlog.Print("two")
	slog.Warn("three")
	log.Flush(time.Minute)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 3 {
		t.Fatalf("the log is %q", lines)
	}
	for i, want := range []string{`one\\u202e`, "two", "three"} {
		if !json.Valid([]byte(lines[i])) || !strings.Contains(lines[i], want) {
			t.Errorf("%s lacks %s", lines[i], want)
		}
	}
}
