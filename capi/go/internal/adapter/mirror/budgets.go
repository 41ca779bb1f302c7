package mirror

import gangfit "github.com/gangfit/gangfit/capi/go"

// WithBudgets returns the overlay with disruption budgets on its pods.
func (o Overlay) WithBudgets(budgets []gangfit.DisruptionBudget) Overlay {
	o.changes.DisruptionBudgets = budgets
	return o
}
