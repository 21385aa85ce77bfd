package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// profileName matches the names that gRPC metadata, a URL's path and a metric's label all carry.
var profileName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

func (l *loader) readProfile(name, settings *node) (Profile, error) {
	p := Profile{Profile: engine.NewProfile(name.text)}
	if !profileName.MatchString(name.text) {
		return p, name.fail("a profile's name is made of letters, digits, _, . and -, which %q is not", name.text)
	}
	for _, entry := range settings.pairs {
		if key := entry.key; entry.value.kind == null && (key.text == "allowed_origins" || key.text == "versions") {
			return p, key.fail("%s lists nothing, which could mean none or any; to allow any, leave the key out", key.text)
		}
	}
	options := &p.Request
	err := keys{
		"mode":      oneOf(&p.Shadow, map[string]bool{"enforce": false, "shadow": true}),
		"versions":  versions(&options.Versions),
		"stateless": boolean(&options.Stateless),
		"batches": oneOf(&options.Batches, map[string]message.Batches{
			"legacy": message.BatchesLegacy, "never": message.BatchesNever, "always": message.BatchesAlways,
		}),
		"unverified_params": oneOf(&options.Unverified, map[string]request.Unverified{
			"auto": request.UnverifiedAuto, "forward": request.UnverifiedForward, "remove": request.UnverifiedRemove, "deny": request.UnverifiedDeny,
		}),
		"allowed_origins": origins(&options.Origins),
		"deny_status":     oneOf(&options.DenyWith403, map[string]bool{"200": false, "403": true}),
		"redirects":       redirects(&p.Response.Redirects),
		"http_sse": oneOf(&options.HTTPSSE, map[string]mcp.HTTPSSEMode{
			"auto": mcp.HTTPSSEAuto, "always": mcp.HTTPSSEAlways, "never": mcp.HTTPSSENever,
		}),
		"settle": func(n *node) error {
			p.Response.Settle = new(time.Duration)
			return duration(p.Response.Settle, 0, time.Minute)(n)
		},
		"limits": limitKeys(&options.Limits).read,
		"tools":  func(n *node) error { return l.readTools(&p, n) },
		"rules":  func(n *node) error { return readRules(&options.Policy, n) },
	}.read(settings)
	p.Response.Limits, p.Response.Stateless, p.Response.HTTPSSE = options.Limits, options.Stateless, options.HTTPSSE
	return p, err
}

func limitKeys(into *mcp.Limits) keys {
	return keys{
		"request_body":   amount(&into.RequestBody, mcp.LargestRequestBody),
		"response_frame": amount(&into.ResponseFrame, 1<<30),
		"nesting":        amount(&into.Nesting, 9_000), // under the depth that encoding/json will quote
		"batch":          amount(&into.Batch, 100_000),
		"id":             amount(&into.ID, 64<<10),
		"routing_value":  amount(&into.RoutingValue, 1<<20),
		"header_lines":   amount(&into.HeaderLines, 1_000_000),
	}
}

func readRules(into *[]*policy.Rule, n *node) error {
	for _, item := range n.list() {
		if item.kind == sequence { // an alias of a list of rules
			if err := readRules(into, item); err != nil {
				return err
			}
			continue
		}
		rule, err := readRule(item)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(*into, func(earlier *policy.Rule) bool { return earlier.Name == rule.Name }) {
			return item.fail("two rules are named %q", rule.Name)
		}
		*into = append(*into, rule)
	}
	return nil
}

var celString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

func readRule(n *node) (*policy.Rule, error) {
	rule := &policy.Rule{}
	var expression *node
	setExpression := func(value *node) error {
		expression = value
		return text(new(string))(value)
	}
	err := keys{"name": text(&rule.Name), "message": text(&rule.Message), "deny": setExpression, "allow": setExpression}.read(n)
	switch {
	case err != nil:
		return nil, err
	case rule.Name == "":
		return nil, n.fail("the rule has no name, by which its refusals are known")
	case expression == nil || n.has("deny") && n.has("allow"):
		return nil, n.fail("the rule %q must have an expression under either deny or allow", rule.Name)
	case !expression.block && strings.Contains(celString.ReplaceAllString(expression.text, ""), "//"):
		return nil, expression.fail("the rule %q has a // comment, which would swallow the lines that YAML joins to it; put the expression under |", rule.Name)
	}
	rule.Allow = n.has("allow")
	rule.Message = strings.TrimSpace(rule.Message)
	err = rule.Compile(expression.text)
	if err == nil {
		return rule, nil
	}
	place := *expression
	if fault, located := errors.AsType[*policy.Error](err); located && place.block {
		place.line += fault.Line - 1
	}
	return nil, place.fail("the rule %q: %s", rule.Name, err)
}
