package schema

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// maxDivisorDigits keeps the arithmetic of multipleOf within 64 bits.
const maxDivisorDigits = 18

// decimal is sign × digits × 10^exponent. Its digits neither begin nor end with a zero,
// so equal numbers are equal values. No operation costs more for a larger exponent.
type decimal struct {
	sign     int
	digits   string
	exponent int
}

func decimalOf(number jsonrpc.Value) decimal {
	sign, digits, exponent := number.Decompose()
	switch {
	case digits == "":
		return decimal{}
	case sign == "-":
		return decimal{-1, digits, exponent}
	}
	return decimal{1, digits, exponent}
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	magnitude := cmp.Compare(len(d.digits)+d.exponent, len(other.digits)+other.exponent)
	return d.sign * cmp.Or(magnitude, strings.Compare(d.digits, other.digits))
}

func (d decimal) isMultipleOf(divisor decimal) bool {
	if d.exponent < divisor.exponent {
		return d.sign == 0
	}
	modulus, _ := strconv.ParseUint(divisor.digits, 10, 64)
	var remainder uint64
	for _, digit := range []byte(d.digits) {
		remainder = (10*remainder + uint64(digit-'0')) % modulus
	}
	// The modulus has fewer than 64 factors of 2 or 5, so further zeros change nothing.
	for range min(d.exponent-divisor.exponent, 64) {
		remainder = 10 * remainder % modulus
	}
	return remainder == 0
}

func (b *bound) allows(value jsonrpc.Value, number decimal) bool {
	switch b.keyword {
	case "minimum":
		return number.compare(b.number) >= 0
	case "maximum":
		return number.compare(b.number) <= 0
	case "exclusiveMinimum":
		return number.compare(b.number) > 0 && !roundsTo(value, b.text)
	case "exclusiveMaximum":
		return number.compare(b.number) < 0 && !roundsTo(value, b.text)
	}
	return number.isMultipleOf(b.number)
}

// roundsTo reports whether a server would read a fraction as the limit, as it reads 1e-999 as 0.
func roundsTo(value, limit jsonrpc.Value) bool {
	if value.IsWhole() {
		return false
	}
	rounded, _ := strconv.ParseFloat(string(value), 64)
	roundedLimit, _ := strconv.ParseFloat(string(limit), 64)
	return rounded == roundedLimit
}
