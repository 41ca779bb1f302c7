package adapter

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
)

// A faultCause is a value of the label "cause" of gangfit_config_errors.
type faultCause string

const (
	badArguments faultCause = "arguments"
	unknownQueue faultCause = "queue"
	badSetup     faultCause = "setup" // of the host's other plugins, or of the scheduler's permissions
)

// logFaultEvery is how often a fault that lasts is logged again.
const logFaultEvery = time.Minute

// configFaults shows the mistakes in a scheduler's configuration for as long as each session notes them.
type configFaults struct {
	now       func() time.Time
	gauge     *prometheus.GaugeVec
	byMessage map[string]*configFault
}

type configFault struct {
	cause    faultCause
	loggedAt time.Time
	isNoted  bool // in this session
}

func (f *configFaults) note(cause faultCause, message string) {
	fault := f.byMessage[message]
	if fault == nil || f.now().Sub(fault.loggedAt) >= logFaultEvery {
		klog.ErrorS(nil, message)
		fault = &configFault{cause: cause, loggedAt: f.now()}
		f.byMessage[message] = fault
	}
	fault.isNoted = true
}

// endSession forgets the faults that the session has not noted, so that one that returns is logged at once.
func (f *configFaults) endSession() {
	present := map[faultCause]float64{badArguments: 0, unknownQueue: 0, badSetup: 0}
	for message, fault := range f.byMessage {
		if fault.isNoted {
			present[fault.cause], fault.isNoted = 1, false
		} else {
			delete(f.byMessage, message)
		}
	}
	for cause, value := range present {
		f.gauge.WithLabelValues(string(cause)).Set(value)
	}
}
