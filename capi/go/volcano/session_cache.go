package volcano

// A sessionCache keeps each value for as long as every session asks for it.
type sessionCache[K comparable, V any] struct{ current, last map[K]V }

// nextSession drops the values that the last session did not ask for. Call it at the start of each session.
func (c *sessionCache[K, V]) nextSession() { c.current, c.last = map[K]V{}, c.current }

func (c *sessionCache[K, V]) get(key K, compute func() V) V {
	value, known := c.current[key]
	if !known {
		if value, known = c.last[key]; !known {
			value = compute()
		}
		c.current[key] = value
	}
	return value
}
