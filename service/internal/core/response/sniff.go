package response

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// glimpse is what could be made out of a message in text that the scanner refused
// or never saw whole.
type glimpse struct {
	// id is canonical, or empty if none could be read.
	id string
	// These say which members it has: jsonrpc, method, and result or error.
	tagged, call, outcome bool
	// quoted means that other text comes before it, as in a log line.
	quoted bool
}

// answers reports whether some client might take the message for a response.
func (s glimpse) answers() bool { return s.outcome || s.tagged && !s.call }

// sniffer follows brackets and quotes alone, in constant memory, through input that
// may be broken or endless. It never lets anything pass that should be JSON-RPC.
type sniffer struct {
	idLimit int
	// found is called for each id of a message, or once if it has none.
	found func(glimpse)

	// depth counts open brackets, and level is the depth of a message's members.
	depth, level      int
	inString, escaped bool
	// roots counts outermost containers, and stray is true of text outside them.
	roots int
	stray bool

	token    []byte
	inID     bool
	ids      []string
	message  glimpse
	reported bool
}

func (g *Guard) newSniffer(found func(glimpse)) *sniffer {
	return &sniffer{idLimit: g.limits.ID, found: found}
}

func (g *Guard) sniff(data []byte, found func(glimpse)) *sniffer {
	s := g.newSniffer(found)
	s.write(data)
	s.end()
	return s
}

// whole reports whether the input so far is one closed object or array.
func (s *sniffer) whole() bool { return s.roots == 1 && s.depth == 0 && !s.stray }

func (s *sniffer) write(data []byte) {
	for _, c := range data {
		switch {
		case s.inString:
			s.inString, s.escaped = s.escaped || c != '"', !s.escaped && c == '\\'
			s.keep(c)
		case c == '{' || c == '[':
			s.open(c)
		case c <= ' ':
		case s.depth == 0:
			s.stray = true
		case c == '}' || c == ']':
			s.close()
		case s.depth == s.level && c == ':':
			s.endName()
		case s.depth == s.level && c == ',':
			s.endValue()
		default:
			s.inString = c == '"'
			s.keep(c)
		}
	}
}

func (s *sniffer) end() {
	if s.depth >= s.level && s.depth > 0 {
		s.endMessage()
	}
}

// keep collects a message's names and scalars, up to the longest spelling of an id.
func (s *sniffer) keep(c byte) {
	if s.depth == s.level && len(s.token) < len(`\u0000`)*max(s.idLimit, len("jsonrpc"))+len(`""`) {
		s.token = append(s.token, c)
	}
}

func (s *sniffer) open(bracket byte) {
	if s.depth == 0 {
		if s.roots, s.level = s.roots+1, 1; bracket == '[' {
			s.level = 2
		}
	}
	s.depth++
}

func (s *sniffer) close() {
	if s.depth == s.level {
		s.endMessage()
	}
	s.depth--
}

func (s *sniffer) value() jsonrpc.Value {
	token := s.token
	if s.token = s.token[:0]; !json.Valid(token) || !utf8.Valid(token) {
		return ""
	}
	return jsonrpc.Value(token)
}

func (s *sniffer) endName() {
	name, _ := s.value().Text()
	m := &s.message
	s.inID = jsonrpc.LooksLike(name, "id")
	m.tagged = m.tagged || jsonrpc.LooksLike(name, "jsonrpc")
	m.call = m.call || jsonrpc.LooksLike(name, "method")
	if m.outcome = m.outcome || jsonrpc.LooksLike(name, "result") || jsonrpc.LooksLike(name, "error"); m.outcome {
		s.report() // the value may never end
	}
}

func (s *sniffer) endValue() {
	const mostIDs = 16
	if !s.inID {
		s.token = s.token[:0]
		return
	}
	if id, _ := s.value().ID(s.idLimit); id != "" {
		if s.ids = append(s.ids, id); len(s.ids) > mostIDs {
			s.ids = append(s.ids[:1], s.ids[2:]...) // readers take the first or the last
		}
	}
	if s.inID = false; s.message.outcome {
		s.report()
	}
}

func (s *sniffer) endMessage() {
	s.endValue()
	if s.report(); !s.reported {
		s.found(s.message)
	}
	s.message, s.reported = glimpse{}, false
}

func (s *sniffer) report() {
	for _, id := range s.ids {
		seen := s.message
		seen.id, seen.quoted, s.reported = id, s.stray || s.roots > 1, true
		s.found(seen)
	}
	s.ids = s.ids[:0]
}
