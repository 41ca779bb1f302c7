package gangfit

// A Share is one container's part of each of Count different devices. It takes none of Allocatable.
type Share struct {
	Resource string `json:"resource"`
	Count    int32  `json:"count,omitempty"` // 0 means 1
	// At most one of these three. With none, it takes all the memory.
	Memory        *int64 `json:"memory,omitempty"`
	MemoryPercent *int32 `json:"memoryPercent,omitempty"` // of each device's own, rounded down
	Profile       string `json:"profile,omitempty"`       // a hardware partition; it then has no Cores
	Cores         int32  `json:"cores,omitempty"`         // percent; at 100 it is alone on the device

	// Names match exactly, and an empty list bars nothing.
	Models     []string `json:"models,omitempty"`
	DenyModels []string `json:"denyModels,omitempty"`
	IDs        []string `json:"ids,omitempty"`
	DenyIDs    []string `json:"denyIds,omitempty"`
}

// A PartitionProfile covers the slots [start, start + Size), all below 64, and overlaps no other.
type PartitionProfile struct {
	Size   int32   `json:"size"`
	Starts []int32 `json:"starts"`
}

// A PartitionTable has the profiles of one kind of device, by name.
type PartitionTable map[string]PartitionProfile

// A Template is a size to which a share's memory is rounded up.
type Template struct {
	Name   string `json:"name"`
	Memory int64  `json:"memory"`
	Count  int32  `json:"count,omitempty"` // only in a layout; 0 means 1
}

// A Layout is a fixed set of up to 64 instances. A device that has one in use keeps that layout.
type Layout struct {
	Name      string     `json:"name"`
	Instances []Template `json:"instances"`
}

// A TemplateTable has either Sizes or Layouts.
type TemplateTable struct {
	// A share takes the smallest that is large enough. Above the largest, or with a count above 1, it
	// takes the whole device. A pod's containers do not meet on one device.
	Sizes []Template `json:"sizes,omitempty"`
	// A share takes one free instance that is large enough, by choice the smallest of the first layout.
	Layouts []Layout `json:"layouts,omitempty"`
}

// A MixEntry says how often pods of one kind come. A whole device is a share with all the memory.
type MixEntry struct {
	Share  Share
	CPU    int64 // its request, in thousandths
	Memory int64
	Pods   int64 // a weight; 0 means 1
}

// A SharePolicy ranks the nodes and devices that would do. The zero value is PolicyLeastFragmentation.
type SharePolicy string

// The policies.
const (
	PolicyLeastFragmentation SharePolicy = "leastFragmentation" // keeps the most room that the mix can use
	PolicyBinpack            SharePolicy = "binpack"            // the fullest node and device
	PolicySpread             SharePolicy = "spread"             // the emptiest
)
