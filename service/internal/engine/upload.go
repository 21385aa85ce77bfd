package engine

import (
	"github.com/mcpverdict/mcpverdict/service/internal/budget"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

// This file is for doors that get a request in pieces. Each method returns nil until there
// is a decision. After that the door calls none of them.

// upload is a request whose body is being collected.
type upload struct {
	request request.Request
	body    Buffer
	// headCost is what the headers hold of the account while the body arrives.
	headCost int
}

// ReceiveHead takes a request whose body is still to come, and keeps it until FinishRequest.
func (x *Exchange) ReceiveHead(head request.Request) *Decision {
	u := &upload{request: head, headCost: x.keepMessage()}
	u.body = Buffer{account: &x.account, reserve: (*budget.Account).ReserveForNew}
	x.upload = u
	lineCost := max(budget.PartsCost(len(head.Headers))-u.headCost, 0)
	if !x.account.ReserveForNew(lineCost) {
		return x.giveUpUpload(nil, false)
	}
	u.headCost += lineCost
	if head.DeclaredSize() > x.Limits().RequestBody {
		return x.CutBody()
	}
	return nil
}

// ReceiveBody takes the body's next bytes. The decision may point into them.
func (x *Exchange) ReceiveBody(chunk []byte, last bool) *Decision {
	body := &x.upload.body
	if last && len(body.Bytes()) == 0 {
		return x.judgeUpload(chunk, true)
	}
	if !body.Append(chunk) {
		return x.giveUpUpload(chunk, last)
	}
	if last || len(body.Bytes()) > x.Limits().RequestBody {
		return x.judgeUpload(body.Bytes(), last)
	}
	return nil
}

// CutBody says that the door cannot get the rest of the body. It always decides.
func (x *Exchange) CutBody() *Decision { return x.judgeUpload(x.upload.body.Bytes(), false) }

func (x *Exchange) judgeUpload(body []byte, whole bool) *Decision {
	req := &x.upload.request
	req.Body, req.Cut = body, !whole
	d := x.Judge(req)
	d.Received, d.Partial = [2][]byte{nil, body}, !whole
	return d
}

// giveUpUpload decides a request whose next chunk the budget cannot hold.
func (x *Exchange) giveUpUpload(chunk []byte, last bool) *Decision {
	req := &x.upload.request
	req.Cut = true
	d := x.decide(req, outOfMemory(), x.profile.Shadow)
	d.Received, d.Partial = [2][]byte{x.upload.body.Bytes(), chunk}, !last
	return d
}
