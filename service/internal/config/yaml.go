package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// node is a YAML value with its aliases and merges resolved. A scalar keeps the text
// that was written, so that a date or a number is never reinterpreted.
type node struct {
	kind kind
	line int
	text string
	// block is true of a scalar written with |, whose lines are the file's.
	block    bool
	anchored bool
	// plain is true of a scalar with no quotes, and numeric of one that YAML takes for a number.
	plain, numeric bool
	items          []*node
	pairs          []pair
}

type kind uint8

const (
	null kind = iota
	scalar
	sequence
	mapping
)

type pair struct{ key, value *node }

// lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.text) }

func (n *node) fail(format string, arguments ...any) error {
	return &lineError{n.line, fmt.Sprintf(format, arguments...)}
}

const syntaxAdvice = `; check the indentation, and put a value in single quotes if it begins with punctuation or holds ": "`

const tabAdvice = `this value holds a tab that would be misread; use a space, or put the value in double quotes and write \t`

var (
	tabWithinLine = regexp.MustCompile(`\S *\t[ \t]*\S`)
	tabEndsLine   = regexp.MustCompile(`\t *\n`)
)

func parseYAML(data []byte) (*node, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if tokens, err = soleDocument(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	// The library's own message quotes the lines around the fault, secrets and all.
	if syntax, found := errors.AsType[yaml.Error](err); found {
		return nil, &lineError{syntax.GetToken().Position.Line, syntax.GetMessage() + syntaxAdvice}
	} else if err != nil {
		return nil, err
	}
	if len(file.Docs) == 0 {
		return &node{line: 1}, nil
	}
	return anchors{}.resolve(file.Docs[0].Body)
}

// soleDocument returns the tokens of the one document that is not empty. The parser
// would silently drop those that follow an empty one.
func soleDocument(tokens token.Tokens) (content token.Tokens, _ error) {
	ended, directiveLine := false, 0
	for _, next := range tokens {
		switch line := next.Position.Line; {
		case next.Type == token.DirectiveType:
			directiveLine = line
		case next.Type == token.CommentType, line == directiveLine:
		case next.Type == token.DocumentHeaderType, next.Type == token.DocumentEndType:
			ended = len(content) > 0
		case ended:
			return nil, &lineError{line, "a second YAML document begins here; put everything in one"}
		default:
			content = append(content, next)
		}
	}
	return content, nil
}

type anchors map[string]*node

func (a anchors) resolve(in ast.Node) (*node, error) {
	if in == nil {
		return &node{}, nil
	}
	out := &node{kind: scalar, line: in.GetToken().Position.Line, text: in.GetToken().Value}
	switch in := in.(type) {
	case *ast.NullNode:
		out.kind = null
		if misreadsTab(in.GetToken()) {
			return nil, out.fail(tabAdvice)
		}
	case *ast.LiteralNode:
		out.text, out.block = in.Value.Value, strings.HasPrefix(in.Start.Value, "|")
		out.line++
	case *ast.AnchorNode:
		value, err := a.resolve(in.Value)
		if err == nil {
			value.anchored = true
			a[in.Name.GetToken().Value] = value
		}
		return value, err
	case *ast.AliasNode:
		if value, defined := a[in.Value.GetToken().Value]; defined {
			return value, nil
		}
		return nil, out.fail("the alias *%s has no anchor before it; if it is text, put it in quotes", in.Value.GetToken().Value)
	case *ast.TagNode:
		// Read as YAML, "deny: ! has(x)" would lose its negation.
		return nil, out.fail("YAML reads a leading ! as a tag; put the value in quotes")
	case *ast.SequenceNode:
		out.kind = sequence
		for _, value := range in.Values {
			item, err := a.resolve(value)
			if err != nil {
				return nil, err
			}
			out.items = append(out.items, item)
		}
	case *ast.MappingValueNode:
		return out, a.resolvePairs(out, []*ast.MappingValueNode{in})
	case *ast.MappingNode:
		return out, a.resolvePairs(out, in.Values)
	default:
		if misreadsTab(in.GetToken()) {
			return nil, out.fail(tabAdvice)
		}
		out.plain = in.GetToken().Type != token.SingleQuoteType && in.GetToken().Type != token.DoubleQuoteType
		out.numeric = slices.Contains([]ast.NodeType{ast.IntegerType, ast.FloatType, ast.InfinityType, ast.NanType}, in.Type())
	}
	return out, nil
}

// misreadsTab reports whether the parser has changed a scalar's meaning. It drops a tab
// from a plain scalar, and keeps one that ends a line in single quotes.
func misreadsTab(scalar *token.Token) bool {
	switch scalar.Type {
	case token.DoubleQuoteType:
		return false
	case token.SingleQuoteType:
		return tabEndsLine.MatchString(strings.TrimSpace(scalar.Origin))
	default:
		return tabWithinLine.MatchString(scalar.Origin)
	}
}

func (a anchors) resolvePairs(out *node, entries []*ast.MappingValueNode) error {
	var merged []*node
	given := map[string]bool{}
	out.kind = mapping
	for _, entry := range entries {
		key, err := a.resolve(entry.Key)
		if err != nil {
			return err
		}
		value, err := a.resolve(entry.Value)
		switch {
		case err != nil:
			return err
		case entry.Key.IsMergeKey():
			merged = append(merged, value.list()...)
		case given[key.text]:
			return key.fail("the key %q is given twice", key.text)
		default:
			given[key.text] = true
			out.pairs = append(out.pairs, pair{key, value})
		}
	}
	for _, source := range merged {
		if source.kind != mapping {
			return source.fail("only a mapping can be merged with <<")
		}
		for _, inherited := range source.pairs {
			// A key with no value is as good as absent, so it hides nothing.
			out.pairs = slices.DeleteFunc(out.pairs, func(own pair) bool { return own.key.text == inherited.key.text && own.value.kind == null })
			if !out.has(inherited.key.text) {
				out.pairs = append(out.pairs, inherited)
			}
		}
	}
	return nil
}

func (n *node) has(key string) bool {
	return slices.ContainsFunc(n.pairs, func(p pair) bool { return p.key.text == key })
}

// dropAnchorBlocks removes each x- key that holds a block for others to merge, as in Compose files.
func (n *node) dropAnchorBlocks() {
	n.pairs = slices.DeleteFunc(n.pairs, func(p pair) bool { return p.value.hasAnchor() && strings.HasPrefix(p.key.text, "x-") })
}

func (n *node) hasAnchor() bool {
	return n.anchored || slices.ContainsFunc(n.items, (*node).hasAnchor) ||
		slices.ContainsFunc(n.pairs, func(p pair) bool { return p.value.hasAnchor() })
}

// list returns a sequence's items. Any other value counts as a list of one.
func (n *node) list() []*node {
	if n.kind == sequence {
		return n.items
	}
	return []*node{n}
}
