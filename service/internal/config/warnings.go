package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// ruleWarnings describes what is likely to be a mistake in a profile's rules. Each begins with its line.
func (l *loader) ruleWarnings(p *Profile) (warnings []string) {
	enforcesAllowList := slices.ContainsFunc(p.Request.Policy, func(rule *policy.Rule) bool { return rule.Allow })
	for _, rule := range p.Rules {
		warn := func(line int, text string) {
			warning := lineWithin(l.expressions[rule], line).fail("the rule %q %s", rule.Name, text).Error()
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		for _, mention := range rule.Mentions {
			if text := describeIfUnknown(mention, p.Request.Tools); text != "" {
				warn(mention.Line, text)
			}
		}
		if rule.Shadow && rule.Allow && enforcesAllowList {
			warn(1, "is an allow rule in shadow beside one that is enforced, so it lets nothing pass and reports nothing")
		}
	}
	return warnings
}

// describeIfUnknown returns nothing for a name that exists, and for a tool's if there is no catalog file.
func describeIfUnknown(mention policy.Mention, tools *catalog.Catalog) string {
	noun, owner, known := "method", "MCP", message.SpecifiedMethods
	if mention.IsTool {
		if tools == nil {
			return ""
		}
		noun, owner, known = "tool", "the catalog", tools.Names
	}
	names := known()
	switch {
	case mention.IsPrefix && !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, mention.Text) }):
		return fmt.Sprintf("tests for the prefix %q, which no %s of %s has", mention.Text, noun, owner)
	case mention.IsPrefix, slices.Contains(names, mention.Text):
		return ""
	}
	return fmt.Sprintf("names the %s %q, which %s does not have%s", noun, mention.Text, owner, Suggestion(mention.Text, names))
}

// Suggestion returns a clause that offers the nearest of the names, or nothing if none is near.
func Suggestion(text string, names []string) string {
	clause, least := "", 2+len(text)/4
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(name)); distance < least {
			clause, least = fmt.Sprintf("; did you mean %q?", name), distance
		}
	}
	return clause
}
