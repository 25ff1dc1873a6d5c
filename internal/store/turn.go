package store

import "context"

// turn admits one holder at a time. Unlike a mutex, a wait for it can be cancelled.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take fails only when ctx ends first.
func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// await is take for the loader and for Close, which no other holder keeps waiting for long.
func (t turn) await() { t <- struct{}{} }

// takeIfFree does not wait.
func (t turn) takeIfFree() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t turn) give() { <-t }
