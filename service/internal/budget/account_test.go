package budget

import "testing"

func TestNewWorkLeavesTheLastEighth(t *testing.T) {
	var account Account
	account.Open(New(800))
	if !account.ReserveForNew(700) || account.ReserveForNew(1) {
		t.Error("new work should get 700 of 800 bytes, and no more")
	}
	if !account.Reserve(100) || account.Reserve(1) {
		t.Error("work under way should get the last 100 bytes, and no more")
	}
}

func TestAnAccountFreesOnlyItsOwnAndOnlyOnce(t *testing.T) {
	shared := New(1000)
	var first, second Account
	first.Open(shared)
	second.Open(shared)
	first.Reserve(100)
	second.Reserve(30)
	first.Free(40)
	if shared.Held() != 90 {
		t.Errorf("%d bytes are held, want 90", shared.Held())
	}
	first.Close()
	first.Close()
	first.Free(60)
	if first.Reserve(1) || shared.Held() != 30 {
		t.Errorf("%d bytes are held, want the other account's 30", shared.Held())
	}
}
