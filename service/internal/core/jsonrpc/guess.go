package jsonrpc

// The guess functions recognise a common field's name as nearly everyone writes it:
// with no escape, and the colon straight after. Each is small enough to inline, and
// each case compiles to a comparison of a word or two. When they give no field,
// beginMember decides.

// guessWidth is how many bytes they may look at without checking.
const guessWidth = len(`"arguments":`)

func guessInMessage(next string) (field Field, length int) {
	switch {
	case next[:5] == `"id":`:
		return FieldID, 5
	case next[:10] == `"jsonrpc":`:
		return FieldJSONRPC, 10
	case next[:9] == `"method":`:
		return FieldMethod, 9
	case next[:9] == `"params":`:
		return FieldParams, 9
	case next[:9] == `"result":`:
		return FieldResult, 9
	}
	return fieldOther, 0
}

func guessInParams(next string) (field Field, length int) {
	switch {
	case next[:7] == `"name":`:
		return FieldName, 7
	case next[:8] == `"_meta":`:
		return FieldMeta, 8
	case next[:12] == `"arguments":`:
		return FieldArguments, 12
	}
	return fieldOther, 0
}

// guessInMeta may also recognise just the prefix that MCP's own names share, and then
// gives no field, and the offset of the slash.
func guessInMeta(next string) (field Field, length int) {
	switch {
	case len(next) < 42 || next[:16] != `"io.modelcontext` || next[16:25] != `protocol/`:
		return fieldOther, 0
	case next[25:41] == `protocolVersion"` && next[41] == ':':
		return FieldVersion, 42
	}
	return fieldOther, 24
}
