package adapter

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
)

// chooseConfig returns the settings for a session: those of the arguments, or if those have a mistake, the
// last good ones. With neither, the error says why the plugin is off, and the config has the arguments that could be read.
//
// An unknown queue is a mistake unless the last good arguments name it too. Otherwise deleting a queue would
// block every later change, a switch to shadow mode included.
func (p *Planner) chooseConfig(host Host, arguments map[string]string) (Config, error) {
	config, err := p.parseFor(host, arguments)
	good, goodErr := p.parseFor(host, p.goodArguments)
	hasGood := p.goodArguments != nil && goodErr == nil
	const keeping = "gangfit keeps its last good arguments: "
	if err != nil && hasGood {
		p.faults.note(badArguments, keeping+err.Error())
		return good.restrainedBy(config), nil
	} else if err != nil {
		err = fmt.Errorf("gangfit is off: %w", err)
		p.faults.note(badArguments, err.Error())
		return config, err
	}
	unknown := slices.DeleteFunc(config.namedQueues(), host.HasQueue)
	isNew := func(queue string) bool { return !slices.Contains(good.namedQueues(), queue) }
	if hasGood && slices.ContainsFunc(unknown, isNew) {
		p.faults.note(unknownQueue, fmt.Sprintf("%sthe new ones name the unknown queues %q", keeping, unknown))
		return good.restrainedBy(config), nil
	} else if len(unknown) > 0 {
		p.faults.note(unknownQueue, fmt.Sprintf("gangfit's arguments name the unknown queues %q", unknown))
	}
	p.goodArguments = map[string]string{}
	maps.Copy(p.goodArguments, arguments)
	return config, nil
}

// restrainedBy returns the config, but in shadow mode or with no moves if the other asks for that. A mistake in
// another argument must not keep an administrator from stopping the plugin.
func (c Config) restrainedBy(other Config) Config {
	if other.Shadow {
		c.Shadow, c.Devices.DryRun = true, true
	}
	if c.Moves.Mode == moves.Active {
		c.Moves.Mode = other.Moves.Mode
	}
	return c
}

// parseFor is [ParseConfig], and also refuses the arguments that this host or scheduler cannot serve.
func (p *Planner) parseFor(host Host, arguments map[string]string) (Config, error) {
	config, err := ParseConfig(arguments)
	_, hasDevices := host.(mirror.DeviceSource)
	if !hasDevices && len(config.Devices.Resources) > 0 {
		err = errors.Join(err, errors.New("this host has no device topology: leave out deviceResources"))
	}
	if !hasDevices && config.Sharing != "" {
		err = errors.Join(err, errors.New("this host shares devices by itself: leave out sharing"))
	}
	if p.Backend != nil && config.Devices.IDsByAnnotation {
		err = errors.Join(err, errors.New("this scheduler has an adapter of its own: leave out deviceIds"))
	}
	return config, err
}
