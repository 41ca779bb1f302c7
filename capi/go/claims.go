package gangfit

// A DeviceRequest asks for some devices, chosen by their attributes.
type DeviceRequest struct {
	// Unique in its leaf. Requests that follow each other, and whose names agree up to a '/', are
	// alternatives, of which a pod gets one: "gpu/large", or failing that "gpu/small".
	Name        string
	Count       int32              // 0 means 1
	All         bool               // in place of a count: all the node's devices that match, and at least one
	Resource    string             // unless empty, only devices of it match, and its device rules bind them
	Selector    []LabelRequirement // on the attributes; an empty one matches every device
	Tolerations []Toleration       // of the devices' taints
}

// A DeviceConstraint makes the devices of some requests all have an attribute, and agree in its value.
type DeviceConstraint struct {
	Attribute string
	Requests  []string // "gpu" covers all its alternatives; none covers the whole claim
	Distinct  bool     // they must all differ instead
}

// A DeviceClaim has requests that are served together, as those of a Kubernetes ResourceClaim are.
type DeviceClaim struct {
	Requests    []DeviceRequest
	Constraints []DeviceConstraint
	// Unless empty, all pods of the cluster whose claims have this name get the same devices, which are
	// free once the last has gone. Device rules do not bind them.
	SharedAs string
}
