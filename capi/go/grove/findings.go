package grove

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// findings collect what is wrong with one object, and what a plan for it will not honour.
type findings struct {
	faults  field.ErrorList
	ignored []string
}

func (f *findings) refuse(faults ...*field.Error) { f.faults = append(f.faults, faults...) }

// ignore records rules of the group at path, which is empty for the root.
func (f *findings) ignore(path string, rules ...string) {
	for _, rule := range rules {
		if path != "" {
			rule = path + ": " + rule
		}
		f.ignored = append(f.ignored, rule)
	}
}

func invalid(kind, name string, faults field.ErrorList) error {
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s %q: %w", gangfit.ErrInvalidArgument, kind, name, faults.ToAggregate())
}

// claimName adds the name of the item at owner to those that its siblings have taken.
func (f *findings) claimName(taken sets.Set[string], name string, owner *field.Path) {
	if name == "" {
		f.refuse(field.Required(owner.Child("name"), ""))
	} else if taken.Has(name) {
		f.refuse(field.Duplicate(owner.Child("name"), name))
	}
	taken.Insert(name)
}
