package databuffer

import "sync"

// A charge records which account pays for a block. It lives apart from the
// block so that a cleanup can still refund it once the block is unreachable.
type charge struct {
	bytes int64

	mu      sync.Mutex
	account Account
}

func (c *charge) payer() Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.account
}

// assign makes account the payer and returns the previous one.
func (c *charge) assign(account Account) Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.account
	c.account = account
	return previous
}

// refunds merges consecutive refunds to one account, which may take a lock for each.
type refunds struct {
	account Account
	bytes   int64
}

func (r *refunds) add(account Account, bytes int64) {
	if account == nil {
		return
	}
	if account != r.account {
		r.flush()
		r.account = account
	}
	r.bytes += bytes
}

func (r *refunds) flush() {
	if r.bytes > 0 {
		r.account.Refund(r.bytes)
		r.bytes = 0
	}
}

// MoveTo charges b's pages to account and refunds whoever paid for them
// before. It affects every handle that shares those pages. A cache uses it to
// take over what it keeps. If account refuses, nothing changes.
//
// Wrapped or adopted bytes are charged at their whole length, even if b is only a slice of
// them.
func (b *Buffer) MoveTo(account Account) error {
	c := b.live()
	var credit int64
	for blk := range c.blocks() {
		if blk.charge.payer() != account {
			credit += blk.charge.bytes
		}
	}
	if credit > 0 && account != nil {
		if err := account.Charge(credit); err != nil {
			return err
		}
	}
	var back refunds
	for blk := range c.blocks() {
		// The credit is too small only if a concurrent MoveTo took the block after it was
		// counted above. That move then counts as the later one, and keeps the block.
		if blk.charge.payer() != account && blk.charge.bytes <= credit {
			credit -= blk.charge.bytes
			back.add(blk.chargeTo(account), blk.charge.bytes)
		}
	}
	back.add(account, credit)
	back.flush()
	return nil
}

// Uncharge refunds now the pages that only this handle holds, and leaves them
// readable. It is for a holder that cannot tell when it will be safe to
// release, such as a transport whose connection has died in mid-write.
func (b *Buffer) Uncharge() {
	c := b.live()
	if c.refs.Load() > 1 {
		return
	}
	var back refunds
	for blk := range c.unshared() {
		back.add(blk.charge.assign(nil), blk.charge.bytes)
	}
	back.flush()
}
