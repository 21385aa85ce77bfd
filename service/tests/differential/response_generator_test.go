package differential

import (
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// stream is what a client is given to read.
type stream struct {
	// MediaType is empty for stdio.
	MediaType string `json:"mediaType"`
	Body      []byte `json:"body"`
}

// served is a server's stream, with the dice that cut and delay it.
type served struct {
	stream
	exchange mcp.Expectation
	dice     dice
}

// oddIDs are read as 7, 10 or 0 by some client, or nearly so.
var oddIDs = []string{
	`7.0`, `7e0`, `70e-1`, `7.5`, `7.0000000000000000001`, `18446744073709551623`, `[7]`, `true`, `null`, ``, `0`, `-0`, `1e-400`,
	`"7"`, `"\u0037"`, `"7.0"`, `"7."`, `".7e1"`, `"07"`, `"+7"`, `" 7"`, `"7\n"`, `"0x7"`, `"0b111"`, `"0o7"`, `"7.0000000000000000001"`,
	`"010"`, `"0XA"`, `"1_0"`, `"0_10"`, `"1e1"`, `""`, `" "`, `"-0"`, `"1e-400"`, `"\ufeff"`, `"a"`, `"\u0061"`, `"a\ud800"`, `"a\ufffd"`,
}

func (d dice) id() string {
	if d.oneIn(12) {
		space := func() string {
			return d.mostly(3, "", " ", "\v", "\x1c", "\u0085", "\u00a0", "\u180e", "\u2028", "\u3000", byteOrderMark)
		}
		digits := pick(d, "7", "10", "0x7", "\u0667", "\uff17", "1\u0660", "\U0001d7df", "\U0001d7f7\U0001d7f6", "\u2077")
		return d.quote(space() + d.mostly(4, "", "+", "-", "0", "0_") + digits + space())
	}
	return d.mostly(4, pick(d, "7", "7", "7", "10"), oddIDs...)
}

func (d dice) message() string {
	const odds = 50
	members := []member{
		{"jsonrpc", `"2.0"`, `"2.0"`}, {"id", d.id(), "7"},
		{"result", "", "{}"}, {"error", "", `{"code":1,"message":"rival"}`}, {"method", "", `"ping"`},
	}
	switch d.IntN(8) {
	case 0:
		members[3].value = `{"code":-32603,"message":"failed"}`
	case 1:
		members[1].value, members[4].value = pick(d, "", "7"), `"ping"`
	default:
		hidden := strings.ReplaceAll(`#data: {\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}##`, "#", pick(d, "\u2028", "\u0085", `\n`))
		members[2].value = d.mostly(5, "{}", "null", `{"id":10}`, `{"a":NaN}`, `{"a":1,"a":2}`, `{"a":"\ud800"}`, `{"a":"`+hidden+`"}`)
	}
	return d.object(odds, members...)
}

func (d dice) frame() string {
	text := d.message()
	if d.oneIn(5) {
		text = pick(d, "["+text+"]", "["+text+","+d.message()+"]", "["+text+","+d.message()+"]", text+pick(d, "", " ", "\r", "\u2028")+d.message())
	}
	if d.oneIn(8) {
		text = strings.Replace(text, ",", ","+pick(d, "\n", "\n", "\r", "\r\n", "\n\n"), 1+d.IntN(2))
	}
	pad := func() string { return d.mostly(25, "", " ", "\t", "\v", "\u0085", "\u00a0", byteOrderMark, "log: ") }
	return pad() + text + pad()
}

func (d dice) lineEnd(usual string) string {
	return d.mostly(30, usual, "\n", "\r", "\r\n", "\r\r\n", "\n\r", "\u2028", "\u2029", "\u0085", "\v", "\f", "\x1e", "")
}

func (d dice) event(end string) string {
	var out strings.Builder
	field := func(name, value string) {
		if d.oneIn(25) {
			name = d.lookAlike(name)
		}
		out.WriteString(name + d.mostly(6, ": ", ":", ":", ":  ", ":\t") + value + d.lineEnd(end))
	}
	extras := func(n int) {
		for d.oneIn(n) {
			switch d.IntN(7) {
			case 0, 1, 2:
				field("event", d.mostly(2, "message", "", "ping", "endpoint", "Message", "message ", "\u00a0message", "message\x00", "\u0085"))
			case 3:
				field("id", pick(d, "1", "", "a\x00", "1\u2028data: {}"))
			case 4:
				field("retry", pick(d, "10", "", "x"))
			default:
				out.WriteString(pick(d, ":", ": ping", ": ping", ": "+d.message(), "data", "event", "other: x", " ") + d.lineEnd(end))
			}
		}
	}
	extras(3)
	for line := range strings.SplitSeq(d.mostly(15, d.frame(), "", "text"), "\n") {
		field("data", line)
		extras(10)
	}
	return out.String() + d.lineEnd(end)
}

func (d dice) served() served {
	s := served{stream: stream{MediaType: header.EventStream}, dice: d}
	s.exchange = mcp.Expectation{Kind: mcp.Post, Version: pick(d, modern, "2025-03-26")}
	for id := range strings.FieldsSeq(d.mostly(3, `7`, `7 10 0`, `7 10 0`, `"7" "a"`)) {
		s.exchange.Pending = append(s.exchange.Pending, mcp.Pending{ID: id})
	}
	switch d.IntN(10) {
	case 0:
		s.MediaType = header.JSON
	case 1, 2:
		s.MediaType, s.exchange.Kind = "", mcp.Stdio
	case 3, 4, 5:
		s.exchange = mcp.Expectation{Kind: pick(d, mcp.Resume, mcp.Resume, mcp.Resume, mcp.Listen), Version: "2025-11-25"}
	}
	body, end := d.mostly(12, "", byteOrderMark, byteOrderMark, byteOrderMark+byteOrderMark, "ï»¿"), d.mostly(4, "\n", "\r\n", "\r\n", "\r")
	for frames := 1 + d.IntN(4); frames > 0; frames-- {
		if s.MediaType == header.EventStream {
			body += d.mostly(50, "", byteOrderMark) + d.event(end)
		} else if body += d.frame() + d.lineEnd(end); s.MediaType == header.JSON && !d.oneIn(4) {
			break
		}
	}
	if s.Body = []byte(body); d.oneIn(4) {
		s.Body = d.damage(body)
	}
	return s
}
