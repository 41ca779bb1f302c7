package adapter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Config is a plugin's arguments. docs/hosts.md describes them.
type Config struct {
	Shadow       bool
	Queues       []string // none means all
	Budget       int64
	Timeout      time.Duration
	ResyncPeriod time.Duration
	DumpDir      string
}

var errNotPositive = errors.New("it must be above 0")

// ParseConfig refuses an unknown key, and names each value that it cannot read.
func ParseConfig(arguments map[string]string) (Config, error) {
	config := Config{Timeout: time.Second, ResyncPeriod: 10 * time.Minute}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		if err := config.set(key, arguments[key]); err != nil {
			faults = append(faults, fmt.Errorf("argument %q is %q: %w", key, arguments[key], err))
		}
	}
	return config, errors.Join(faults...)
}

func (c *Config) set(key, value string) (err error) {
	switch key {
	case "shadow":
		c.Shadow, err = strconv.ParseBool(value)
	case "queues":
		c.Queues = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
		if len(c.Queues) == 0 {
			err = errors.New("it names no queue; leave it out for all")
		}
	case "budget":
		c.Budget, err = positive(strconv.ParseInt(value, 10, 64))
	case "timeout":
		c.Timeout, err = positive(time.ParseDuration(value))
	case "resyncPeriod":
		c.ResyncPeriod, err = positive(time.ParseDuration(value))
	case "dumpDir":
		c.DumpDir = value
	default:
		err = errors.New("there is no such argument")
	}
	return err
}

func positive[T ~int64](value T, err error) (T, error) {
	if err == nil && value <= 0 {
		err = errNotPositive
	}
	return value, err
}
