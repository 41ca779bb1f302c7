package adapter

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// AnyAscend stands for the formats of all Ascend chips, since one cluster may have several.
const AnyAscend gangfit.WireFormat = "ascend"

// A Config is a plugin's arguments. docs/hosts.md describes them.
type Config struct {
	Shadow       bool
	Queues       []string // none means all
	Budget       int64
	Timeout      time.Duration
	ResyncPeriod time.Duration
	DumpDir      string
	HoldAfter    time.Duration // 0 means never
	HoldFor      time.Duration
	MaxSpares    intstr.IntOrString  // nodes, or a percentage of the cluster's
	WiderKeys    bool                // across namespaces, an exclusive key binds at both gangs' levels
	Allowed      map[string][]string // by annotation, the queues that may use it; one that is not listed is open to all
	KeepBudgets  bool
	Moves        moves.Config
	Devices      claims.Config
	DRA          dra.Config
	Sharing      gangfit.WireFormat // none turns it off
	SharePolicy  gangfit.SharePolicy
}

var errNotPositive = errors.New("it must be above 0")

// ParseConfig reads a plugin's arguments. Its error names every unknown key and bad value, and the config
// then still has the arguments that could be read.
func ParseConfig(arguments map[string]string) (Config, error) {
	config := Config{Timeout: time.Second, ResyncPeriod: 10 * time.Minute, HoldFor: 10 * time.Minute,
		MaxSpares: intstr.FromString("5%"), Allowed: map[string][]string{}, KeepBudgets: true,
		Moves: moves.Config{After: 5 * time.Minute, Timeout: 10 * time.Minute, QuietTime: 6 * time.Hour, MaxPerHour: 16},
		DRA:   dra.Config{DomainAttribute: "resource.kubernetes.io/pcieRoot", FabricLabel: "nvidia.com/gpu.clique"}}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		if err := config.set(key, arguments[key]); err != nil {
			faults = append(faults, fmt.Errorf("argument %q is %q: %w", key, arguments[key], err))
		}
	}
	if len(config.Devices.Resources) == 0 && !reflect.DeepEqual(config.Devices, claims.Config{}) {
		faults = append(faults, errors.New("the other device arguments need deviceResources"))
	}
	config.Devices.DryRun = config.Shadow
	return config, errors.Join(faults...)
}

func (c *Config) set(key, value string) (err error) {
	if annotation, isAllow := strings.CutPrefix(key, "allow."); isAllow && translate.IsRuleName(annotation) {
		c.Allowed[annotation] = splitNames(value)
		return nil
	}
	switch key {
	case "shadow":
		c.Shadow, err = strconv.ParseBool(value)
	case "queues":
		c.Queues = splitNames(value)
		if len(c.Queues) == 0 {
			err = errors.New("it names no queue; leave it out for all")
		}
	case "budget":
		c.Budget, err = positive(strconv.ParseInt(value, 10, 64))
	case "timeout":
		c.Timeout, err = positive(time.ParseDuration(value))
	case "resyncPeriod":
		c.ResyncPeriod, err = positive(time.ParseDuration(value))
	case "holdAfter":
		c.HoldAfter, err = translate.ParseDuration(value)
	case "holdFor":
		c.HoldFor, err = translate.ParseDuration(value)
	case "moves":
		switch mode := moves.Mode(value); mode {
		case moves.Active, moves.Shadow:
			c.Moves.Mode = mode
		case "off", "false": // YAML reads a bare off as false
		default:
			err = errors.New(`it must be "active", "shadow" or "off"`)
		}
	case "moveQueues":
		if c.Moves.Queues = splitNames(value); len(c.Moves.Queues) == 0 {
			err = errors.New("it names no queue; leave it out for all")
		}
	case "moveAfter":
		c.Moves.After, err = translate.ParseDuration(value)
	case "moveTimeout":
		c.Moves.Timeout, err = translate.ParseDuration(value)
	case "moveQuietTime":
		c.Moves.QuietTime, err = translate.ParseDuration(value)
	case "maxMovesPerHour":
		c.Moves.MaxPerHour, err = positive(strconv.ParseInt(value, 10, 32))
	case "maxSpares":
		c.MaxSpares = intstr.Parse(value)
		if nodes, fault := intstr.GetScaledValueFromIntOrPercent(&c.MaxSpares, 100, false); fault != nil || nodes < 0 {
			err = errors.New(`it must be a number of nodes, or a percentage such as "5%"`)
		}
	case "crossNamespaceKeys":
		if c.WiderKeys = value == "wider"; !c.WiderKeys && value != "narrower" {
			err = errors.New(`it must be "narrower" or "wider"`)
		}
	case "keepDisruptionBudgets":
		c.KeepBudgets, err = strconv.ParseBool(value)
	case "dumpDir":
		c.DumpDir = value
	case "deviceResources":
		c.Devices.Resources = slices.Compact(slices.Sorted(slices.Values(splitNames(value))))
		isBuiltIn := func(name string) bool { return !strings.Contains(name, "/") }
		if len(c.Devices.Resources) == 0 || slices.ContainsFunc(c.Devices.Resources, isBuiltIn) {
			err = errors.New("it must name extended resources, such as nvidia.com/gpu")
		}
	case "deviceMaxAge":
		c.Devices.MaxAge, err = positive(time.ParseDuration(value))
	case "deviceKeepPartialFabrics":
		c.Devices.KeepPartialFabrics, err = strconv.ParseBool(value)
	case "deviceIds":
		if c.Devices.IDsByAnnotation = value == "annotation"; !c.Devices.IDsByAnnotation {
			err = errors.New(`it must be "annotation", or left out`)
		}
	case "planClaims":
		var on bool
		on, err = strconv.ParseBool(value)
		c.DRA.Off = err == nil && !on
	case "claimDomainAttribute":
		if c.DRA.DomainAttribute = value; !strings.Contains(value, "/") {
			err = errors.New("it must be an attribute with its domain, such as resource.kubernetes.io/pcieRoot")
		}
	case "claimFabricLabel":
		if c.DRA.FabricLabel = value; value == "" {
			err = errors.New("it must be a node label")
		}
	case "sharing":
		formats := map[string]gangfit.WireFormat{"vgpu": gangfit.VolcanoVGPU, "gpushare": gangfit.VolcanoGPUShare, "ascend": AnyAscend}
		if c.Sharing = formats[value]; c.Sharing == "" {
			err = errors.New(`it must be "vgpu", "gpushare" or "ascend", or left out`)
		}
	case "sharePolicy":
		c.SharePolicy = gangfit.SharePolicy(value)
		if !slices.Contains([]gangfit.SharePolicy{gangfit.PolicyLeastFragmentation, gangfit.PolicyBinpack, gangfit.PolicySpread}, c.SharePolicy) {
			err = errors.New(`it must be "leastFragmentation", "binpack" or "spread"`)
		}
	default:
		err = errors.New("there is no such argument")
	}
	return err
}

// namedQueues returns every queue that an argument names, in order and each once.
func (c *Config) namedQueues() []string {
	names := slices.Concat(append(slices.Collect(maps.Values(c.Allowed)), c.Queues, c.Moves.Queues)...)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// maxSparesAmong returns how many nodes of a cluster of that size may be spares. A percentage above 0 allows
// at least one.
func (c *Config) maxSparesAmong(nodes int) int {
	scaled := func(roundUp bool) int {
		count, _ := intstr.GetScaledValueFromIntOrPercent(&c.MaxSpares, nodes, roundUp) // set has checked it
		return count
	}
	return max(scaled(false), min(scaled(true), 1))
}

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func positive[T ~int64](value T, err error) (T, error) {
	if err == nil && value <= 0 {
		err = errNotPositive
	}
	return value, err
}
