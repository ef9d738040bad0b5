package stock

import (
	"errors"
	"sync"
)

type Counter struct {
	mu    sync.Mutex
	units map[string]int
}

func (c *Counter) Take(sku string, n int) error {
	c.mu.Lock()
	if c.units[sku] < n {
		return errors.New("not enough stock")
	}
	c.units[sku] -= n
	c.mu.Unlock()
	return nil
}

func (c *Counter) Left(sku string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.units[sku]
}
