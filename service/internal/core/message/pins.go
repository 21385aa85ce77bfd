package message

import "github.com/mcpverdict/mcpverdict/service/internal/core/finding"

// CheckPinned refuses a call of a tool that is not pinned, and sets refused to that member's
// routing fields. A client may know a tool that its list did not show.
func (s *Stage) CheckPinned(refused *Routing) *finding.Finding {
	if s.settings.Pins == nil || s.settings.PassUnlisted {
		return nil
	}
	for i := range s.Members {
		if member := &s.Members[i]; member.Unlisted {
			*refused = s.Routings[i]
			return finding.New(finding.PolicyDenied, "The catalog lacks the tool %s, and a %s must be of a pinned tool.",
				finding.Quote(refused.Name), methodCallTool).At(member.Pointer(member.NamePath))
		}
	}
	return nil
}
