package schema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// This file finds the parts of a schema's text, and what a $ref points to.

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
	// rootAddress is the address of a schema that gives itself none.
	rootAddress = &url.URL{Scheme: "tool", Path: "/"}
)

// maxAddressBytes bounds an $id or a $ref, once it is resolved.
const maxAddressBytes = 2048

// source is a value in the text of a schema. Its parts are read when they are first needed.
type source struct {
	text   jsonrpc.Value
	parent *source
	// name is a member's name, or an item's position.
	name   string
	parts  []*source
	isOpen bool
	// byName is nil if the parts are few.
	byName map[string]*source
	// address is what a $ref in this value is relative to.
	address  *url.URL
	compiled *node
}

// pointer locates the value in its schema, by the last few steps.
func (s *source) pointer() string {
	var steps []string
	for ; s.parent != nil && len(steps) < 8; s = s.parent {
		steps = append(steps, "/"+pointerEscaper.Replace(s.name))
	}
	if s.parent != nil {
		steps = append(steps, "...")
	}
	slices.Reverse(steps)
	return strings.Join(steps, "")
}

// open reads the parts of an object or an array.
func (c *compiler) open(s *source) *source {
	if s.isOpen || !s.text.IsObject() && !s.text.IsArray() || !c.Spend(stepsPerByte*len(s.text)) || !c.Keep(containerBytes) {
		return s
	}
	s.isOpen = true
	onlyRef := c.refStandsAlone && s.text.Member("$ref") != ""
	if id, _ := s.text.Member("$id").Text(); id != "" && !onlyRef {
		if address := c.resolveAddress(s.address, id); address != nil {
			s.address = address
		}
	}
	for name, text := range s.text.Parts() {
		if !c.Keep(sourceBytes + len(name)) {
			break
		}
		if s.text.IsArray() {
			name = strconv.Itoa(len(s.parts))
		}
		s.parts = append(s.parts, &source{text: text, parent: s, name: name, address: s.address})
	}
	const few = 8
	if len(s.parts) > few {
		s.byName = make(map[string]*source, len(s.parts))
		for _, child := range s.parts {
			s.byName[child.name] = child
		}
	}
	return s
}

// child returns a part of an open value, or nil.
func (s *source) child(name string) *source {
	if s.byName != nil {
		return s.byName[name]
	}
	for _, child := range s.parts {
		if child.name == name {
			return child
		}
	}
	return nil
}

// member returns the text of a member, which is empty if there is none.
func (s *source) member(name string) jsonrpc.Value {
	if found := s.child(name); found != nil {
		return found.text
	}
	return ""
}

func (c *compiler) resolveAddress(base *url.URL, reference string) *url.URL {
	address, err := base.Parse(reference)
	if err != nil {
		return nil
	}
	size := len(address.String())
	if size > maxAddressBytes || !c.Keep(sourceBytes+2*size) {
		return nil
	}
	return address
}

func documentOf(address *url.URL) string {
	document, _, _ := strings.Cut(address.String(), "#")
	return document
}

// resolve returns what a reference points to in this schema, or nil. It fetches nothing.
func (c *compiler) resolve(from *source, reference string) *source {
	isPlainPointer := strings.HasPrefix(reference+"/", "#/") && !strings.Contains(reference, "%") && len(reference) <= maxAddressBytes
	if isPlainPointer && from.address == c.root.address {
		return c.follow(c.root, reference)
	}
	address := c.resolveAddress(from.address, reference)
	if address == nil {
		return nil
	}
	document := documentOf(address)
	if address.Fragment != "" && address.Fragment[0] != '/' {
		return c.named(document + "#" + address.Fragment)
	}
	target := c.root
	if document != documentOf(c.root.address) {
		target = c.named(document + "#")
	}
	return c.follow(target, address.Fragment)
}

// follow returns what a JSON Pointer leads to from target, or nil.
func (c *compiler) follow(target *source, pointer string) *source {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if target != nil {
			target = c.open(target).child(pointerUnescaper.Replace(step))
		}
	}
	return target
}

// named returns the subschema that an $id or an anchor gives this address, or nil.
func (c *compiler) named(address string) *source {
	if c.addresses == nil {
		c.addresses = map[string]*source{}
		c.findAddresses(c.root)
	}
	return c.addresses[address]
}

func (c *compiler) findAddresses(s *source) {
	defer c.leave()
	if !c.enter() {
		return
	}
	c.open(s)
	if s.member("$id").IsString() && (s.parent == nil || s.address != s.parent.address) {
		c.addAddress(s, s.address.Fragment)
	}
	for _, keyword := range [...]string{"$anchor", "$dynamicAnchor"} {
		if anchor, isText := s.member(keyword).Text(); isText {
			c.addAddress(s, anchor)
		}
	}
	for _, child := range s.parts {
		if !slices.Contains([]string{"const", "default", "enum", "examples"}, child.name) {
			c.findAddresses(child)
		}
	}
}

func (c *compiler) addAddress(s *source, fragment string) {
	address := documentOf(s.address) + "#" + fragment
	if c.Keep(entryBytes + len(address)) {
		c.addresses[address] = s
	}
}
