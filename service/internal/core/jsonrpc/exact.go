package jsonrpc

import "strconv"

// ExactNumber returns one text for all the spellings of a number, such as 10, 10.0 and 1e1.
// It rounds nothing.
func (v Value) ExactNumber() string {
	const largestExponent = 1 << 30 // A larger one may have been cut short.
	sign, digits, zeros := v.Decompose()
	for digits != "" && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
		zeros++
	}
	switch {
	case digits == "":
		return "0"
	case zeros > largestExponent, zeros < -largestExponent:
		return string(v)
	}
	return sign + digits + "e" + strconv.Itoa(zeros)
}
