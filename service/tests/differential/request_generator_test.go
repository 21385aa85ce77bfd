package differential

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

const (
	modern = "2026-07-28"
	// memberOdds leaves about half of the requests fit to pass.
	memberOdds = 60
)

// value is JSON, with the text that an honest client would put in its header.
type value struct{ json, text string }

// numbers has the exact value of each spelling, or what a float makes of it.
var numbers = []value{
	{"42", "42"}, {"42", "42"}, {"42", "42.0"}, {"42.0", "42"}, {"4.2e1", "42"}, {"420E-1", "4.2e+1"}, {"0.042e3", "42"},
	{"-42", "-42"}, {"0", "0"}, {"-0", "0"}, {"-0.0", "-0"}, {"0e999", "0"}, {"1e15", "1000000000000000"},
	{"9007199254740991", "9007199254740991"}, {"-9007199254740991.0", "-9007199254740991"},
	{"90071992547409910e-1", "9007199254740991"}, {"9007199254740993", "9007199254740993"},
	{"42.0000000000000000001", "42"}, {"1e-400", "0"}, {"1e400", "Infinity"}, {"42.5", "42.5"}, {"42", "042"}, {"42", "0x2a"},
}

// number is one of numbers, or an integer of any size with zeros that change nothing.
func (d dice) number() value {
	if !d.oneIn(3) {
		return pick(d, numbers...)
	}
	integer, zeros := strconv.FormatInt(1+d.Int64N(1<<d.IntN(54)), 10), strings.Repeat("0", 1+d.IntN(40))
	return value{pick(d,
		integer+"."+zeros,
		integer+zeros+"e-"+strconv.Itoa(len(zeros)),
		"0."+zeros+integer+"e"+strconv.Itoa(len(zeros)+len(integer)),
	), integer}
}

func (d dice) text(usual ...string) value {
	if d.oneIn(40) {
		return value{pick(d, `"a\ud800"`, `"a\udc00"`, "\"a\xff\"", "null", "[]", "{}", "42", "true"), "a\ufffd"}
	}
	text := d.mostly(5, pick(d, usual...), "", " eu", "eu\t", "a,b", "météo", "me\u0301te\u0301o", "😀", "a\ufffd", "LOOKUP", "loo\u212aup",
		"lookup\x00", "a\r\nb", "42", "true", "null", "=?base64?cHVyZ2U=?=", "=?BASE64?cHVyZ2U=?=", "=?base64??=", "=?base64?=", `"eu"`, "%65u")
	return value{d.quote(text), text}
}

// call is a message, with the headers that an honest client would send.
type call struct {
	json    string
	headers []header.Field
}

// mirror makes a member of v most of the time, and notes its header if it is bound.
func (c *call) mirror(d dice, name, headerName string, bound bool, v value) member {
	if d.oneIn(3) {
		v.json = d.mostly(4, "", "null")
	} else if bound {
		c.headers = append(c.headers, header.Field{Name: headerName, Value: d.headerValue(v.text)})
	}
	return member{name, v.json, pick(d, `"rival"`, "13")}
}

func (d dice) headerValue(text string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	if d.oneIn(4) {
		return "=?base64?" + d.mostly(20, encoded, strings.TrimRight(encoded, "="), encoded+" ", encoded+encoded) + "?="
	}
	return d.mostly(20, header.Encode(text), text)
}

func (d dice) arguments(c *call, tool string) string {
	lookup, fresh := tool == "lookup", pick(d, "true", "false")
	scope := d.object(memberOdds, c.mirror(d, "tenant", "Mcp-Param-Tenant", lookup, d.text("acme")))
	// Half a surrogate pair is rare, since serde_json parses nothing of a body that has one.
	query := d.mostly(16, pick(d, "", `"\\"`, `"\",\"zone\":\"rival"`, `{"zone":"inner","name":"inner"}`), `"\ud83d"`)
	return d.object(memberOdds,
		c.mirror(d, "zone", "Mcp-Param-Zone", lookup, d.text("eu", "us")),
		c.mirror(d, "shard", "Mcp-Param-Shard", lookup, d.number()),
		c.mirror(d, "fresh", "Mcp-Param-Fresh", lookup, value{fresh, fresh}),
		c.mirror(d, "queue", "Mcp-Param-Job-Queue", tool == "enqueue", d.text("slow")),
		member{"scope", d.mostly(30, scope, "null", "[]", `"x"`, "["+scope+"]", `["rival"]`), `{"tenant":"rival"}`},
		member{"query", query, "1"})
}

func (d dice) call(version, id string) call {
	method := d.mostly(3, "tools/call", "prompts/get", "resources/read", "tasks/get", "tools/list", "initialize",
		"custom/thing", "notifications/progress", "Tools/Call", "tools/call ", "=?base64?cGluZw==?=")
	name := d.text("lookup", "lookup", "lookup", "enqueue", "purge")
	c := call{headers: []header.Field{{Name: "Mcp-Method", Value: method}, {Name: "Mcp-Name", Value: d.headerValue(name.text)}}}
	var params []member
	for _, source := range []string{"name", "uri", "taskId"} {
		m := member{source, d.mostly(15, "", `"other"`), `"purge"`}
		if source == nameSource(method, fields{}) {
			m.value = name.json
		}
		params = append(params, m)
	}
	tool, meta := "", ""
	if method == "tools/call" {
		tool = name.text
	}
	if version == modern || d.oneIn(20) {
		meta = d.object(memberOdds, member{versionKey, d.quote(d.mostly(30, version, modern, "2025-11-25")), `"2025-06-18"`})
	}
	// An array is no mistake to serde, which reads it into a struct by position.
	params = append(params, member{"_meta", d.mostly(60, meta, `["2025-06-18"]`), `{"` + versionKey + `":"2025-06-18"}`},
		member{"arguments", d.mostly(20, d.arguments(&c, tool), "", "null", "[]", `["rival"]`), `{"zone":"rival"}`})
	c.json = d.object(memberOdds, member{"jsonrpc", `"2.0"`, `"1.0"`}, member{"id", d.mostly(20, id, "", "null", "7.0", `"7"`), "9"},
		member{"method", d.mostly(40, d.quote(method), ""), `"prompts/get"`}, member{"result", d.mostly(40, "", "{}"), "{}"},
		member{"params", d.mostly(40, d.object(memberOdds, params...), "", "null", "[]", `["purge"]`), `{"name":"purge"}`})
	return c
}

func (d dice) request() *request.Request {
	version := pick(d, "", "2025-03-26", "2025-11-25", modern, modern)
	c := d.call(version, "1")
	if d.oneIn(6) {
		twin := strings.Replace(c.json, `"id":1`, `"id":2`, 1)
		c.json = "[" + c.json + pick(d, "", ","+twin, ","+twin, ","+string(d.damage(twin)), ","+d.call(version, "2").json, `,["tools/call",["purge"]]`) + "]"
	}
	if version != "" {
		c.headers = append(c.headers, header.Field{Name: "MCP-Protocol-Version", Value: d.mostly(20, version, version+", "+version)})
	}
	body := d.mostly(25, "", byteOrderMark, " \r\n") + c.json + d.mostly(50, "", "\n", "\x00", c.json)
	r := &request.Request{Body: []byte(body), Headers: []header.Field{{Name: "Content-Type", Value: header.JSON}}}
	if d.oneIn(6) {
		r.Body = d.damage(body)
	}
	for _, line := range c.headers {
		if version == modern || d.oneIn(3) {
			r.Headers = append(r.Headers, d.headerLines(line)...)
		}
	}
	if d.oneIn(20) {
		r.Headers = append(r.Headers, header.Field{Name: pick(d, "Mcp-Param-Zone", "Mcp-Param-Other", "Mcp-Param-Job_Queue"), Value: "eu"})
	}
	return r
}

func (d dice) headerLines(line header.Field) []header.Field {
	line.Name = pick(d, line.Name, strings.ToLower(line.Name), strings.ToUpper(line.Name))
	if !d.oneIn(25) {
		return []header.Field{{Name: line.Name, Value: d.mostly(10, "", " ", "\t") + line.Value}}
	}
	rival := header.Field{
		Name:  pick(d, line.Name, strings.ReplaceAll(line.Name, "-", "_"), d.lookAlike(line.Name)),
		Value: pick(d, line.Value, "purge", "", line.Value+", purge", strings.ToUpper(line.Value), string(d.damage(line.Value))),
	}
	return pick(d, nil, []header.Field{rival}, []header.Field{line, rival}, []header.Field{rival, line})
}
