package fleet

// A Role is some copies of a group of like pods.
type Role struct {
	Name         string
	Copies, Pods int
	Shape        Shape
	Required     Level // of each copy, if any
}

// A Gang is placed whole or not at all.
type Gang struct {
	Name                string
	Required, Preferred Level // of all its pods, if any
	Roles               []Role
}

// The gangs. All but Plain are in bench/gangs.h too.
var (
	Rack8     = Gang{Name: "rack8", Required: Rack, Roles: []Role{{"main", 1, 8, WholeNode, ""}}}
	Spill128  = Gang{Name: "spill128", Preferred: Rack, Roles: []Role{{"main", 1, 128, WholeNode, ""}}}
	Block1024 = Gang{Name: "block1024", Preferred: Block, Roles: []Role{{"main", 1, 1024, WholeNode, ""}}}
	Slices128 = Gang{Name: "slices128", Required: Block, Roles: []Role{{"slice", 32, 4, WholeNode, Rack}}}
	Headed128 = Gang{Name: "headed128", Required: Block, Roles: []Role{
		{"slice", 32, 4, WholeNode, Rack},
		{"leader", 1, 1, Shape{100, 1552 << 10, 8}, ""},
	}}
	Nested18 = Gang{Name: "nested18", Required: Block, Roles: []Role{
		{"prefill", 2, 3, WholeNode, Rack},
		{"decode", 3, 4, Shape{48, 768 << 10, 4}, Rack},
	}}
	Plain = Gang{Name: "plain", Roles: []Role{{"main", 1, 2, Shape{4, 16 << 10, 0}, ""}}}
)

// A Member is one pod of a gang.
type Member struct {
	*Role
	Copy int
}

// Members lists the pods by role and copy.
func (g Gang) Members() (members []Member) {
	for i, role := range g.Roles {
		for pod := range role.Copies * role.Pods {
			members = append(members, Member{&g.Roles[i], pod / role.Pods})
		}
	}
	return members
}

// A Placement has the node of each of [Gang.Members]. It is empty for a gang that was not placed.
type Placement []int

// Domains counts those of the level that it uses.
func (p Placement) Domains(level Level) int {
	used := map[int]bool{}
	for _, node := range p {
		used[level.Of(node)] = true
	}
	return len(used)
}

// Cost is the gang's locality cost, to be compared from the first entry on.
func (g Gang) Cost(p Placement) []int {
	switch g.Preferred {
	case Block:
		return []int{p.Domains(Block)}
	case Rack:
		return []int{p.Domains(Block), p.Domains(Rack)}
	default:
		return nil
	}
}
