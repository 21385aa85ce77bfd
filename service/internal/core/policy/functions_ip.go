package policy

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"golang.org/x/text/unicode/norm"
)

const (
	errNotAddress       = operandError("a value is not an IP address")
	errAmbiguousAddress = operandError("an IP address is not written in its standard form, so programs read it differently")
	errNotRange         = operandError("a value is not a CIDR range in its standard form")
)

// looseIPv4 matches what inet_aton or a browser takes for an address, such as 0x7f.1.
var looseIPv4 = regexp.MustCompile(`(?i)^(?:(?:0x[0-9a-f]*|[0-9]+)\.){0,3}(?:0x[0-9a-f]*|[0-9]+)\.?$`)

// addressFunctions replaces those of CEL's network extension that read a string. Its isIP is
// false for 0x7f.1, which would let that address past "isIP(h) && ip(h).isLoopback()".
func addressFunctions() []cel.EnvOption {
	text := []*cel.Type{cel.StringType}
	return []cel.EnvOption{
		cel.Function("ip", cel.Overload("string_to_ip", text, ext.IPType, onText(toIP))),
		cel.Function("isIP", cel.Overload("is_ip", text, cel.BoolType, onText(isIP))),
		cel.Function("cidr", cel.Overload("string_to_cidr", text, ext.CIDRType, onText(toCIDR))),
		cel.Function("isCIDR", cel.Overload("is_cidr", text, cel.BoolType, onText(isCIDR))),
		cel.Function("containsIP", cel.MemberOverload("cidr_contains_ip_string",
			[]*cel.Type{ext.CIDRType, cel.StringType}, cel.BoolType, cel.BinaryBinding(containsIP))),
	}
}

func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	switch {
	case err == nil && address.Zone() == "" && !address.Is4In6():
		return address, nil
	case err == nil, resemblesAddress(text):
		return netip.Addr{}, errAmbiguousAddress
	}
	return netip.Addr{}, errNotAddress
}

// resemblesAddress reports whether a lenient reader finds an address in text. Such readers
// drop brackets and white space, and take full-width digits and dots for ASCII ones.
func resemblesAddress(text string) bool {
	text = strings.ReplaceAll(norm.NFKC.String(text), "\u3002", ".")
	text = strings.Trim(strings.TrimSpace(text), "[]")
	if end := strings.IndexAny(text, " \t\r\n\v\f\x00"); end >= 0 && strings.ContainsAny(text[:end], ".:") {
		text = text[:end]
	}
	_, err := netip.ParseAddr(text)
	return err == nil || looseIPv4.MatchString(text)
}

func toIP(text string) ref.Val {
	address, err := parseAddress(text)
	if err != nil {
		return types.WrapErr(err)
	}
	return ext.IP{Addr: address}
}

func isIP(text string) ref.Val {
	_, err := parseAddress(text)
	return validity(err, errNotAddress)
}

// validity is true if parsing succeeded, false if the text is plainly something else, and
// an error if programs would disagree.
func validity(err error, somethingElse operandError) ref.Val {
	switch {
	case err == nil:
		return types.True
	case errors.Is(err, somethingElse):
		return types.False
	}
	return types.WrapErr(err)
}

func parseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err == nil && !prefix.Addr().Is4In6() {
		return prefix, nil
	}
	address, _, hasLength := strings.Cut(text, "/")
	if hasLength && resemblesAddress(address) {
		return netip.Prefix{}, errAmbiguousAddress
	}
	return netip.Prefix{}, errNotRange
}

func toCIDR(text string) ref.Val {
	prefix, err := parseRange(text)
	if err != nil {
		return types.WrapErr(err)
	}
	return ext.CIDR{Prefix: prefix}
}

func isCIDR(text string) ref.Val {
	_, err := parseRange(text)
	return validity(err, errNotRange)
}

func containsIP(network, operand ref.Val) ref.Val {
	text, _ := textOf(operand)
	address, err := parseAddress(text)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(network.(ext.CIDR).Contains(address))
}
