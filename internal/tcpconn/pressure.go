package tcpconn

import "context"

const (
	// maxUnwrittenFrames is where a connection stops being read. Error frames
	// are charged to no account, so only their number can bound them.
	maxUnwrittenFrames = 1024
	// maxBacklogBytes is how much may wait ahead of a response before its
	// handler is held back, so that a peer that never reads is slowed.
	maxBacklogBytes = 8 << 20
)

// congestion returns nil if more requests may be read. Otherwise it returns a
// channel that is closed when it is worth asking again.
func (c *Conn) congestion() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.outbox.frames < maxUnwrittenFrames {
		return nil
	}
	return c.progressLocked()
}

func (k *call) AwaitRoom() func(context.Context) error {
	c := k.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.outbox.bytesAhead(k.band()) < maxBacklogBytes {
		return nil
	}
	return func(ctx context.Context) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		k.addBlockedLocked(1)
		defer k.addBlockedLocked(-1)
		for !c.closed && ctx.Err() == nil && c.outbox.bytesAhead(k.band()) >= maxBacklogBytes {
			progress := c.progressLocked()
			c.mu.Unlock()
			select {
			case <-progress:
			case <-ctx.Done():
			}
			c.mu.Lock()
		}
		return ctx.Err()
	}
}

func (c *Conn) progressLocked() <-chan struct{} {
	if c.progress == nil {
		c.progress = make(chan struct{})
	}
	return c.progress
}

func (c *Conn) signalProgressLocked() {
	if c.progress != nil {
		close(c.progress)
		c.progress = nil
	}
}

// setStalled passes the state of the current write on to every request that waits behind it.
func (c *Conn) setStalled(stalled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stalled = stalled
	for _, k := range c.core.Calls() {
		if k.Link().(*call).blocked > 0 {
			k.SetStalled(stalled)
		}
	}
}

func (k *call) addBlockedLocked(n int) {
	was := k.blocked > 0
	k.blocked += n
	if k.conn.stalled && was != (k.blocked > 0) {
		k.SetStalled(!was)
	}
}

// Shed gives the request's memory and pool slot to a higher priority. Half a
// frame cannot be taken back, so that costs the connection.
func (k *call) Shed(cause error) {
	go func() {
		if k.abort(cause) {
			k.conn.Close()
		}
	}()
}
