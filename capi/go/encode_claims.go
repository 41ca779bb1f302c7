package gangfit

// #include "capi/gangfit.h"
import "C"

// A jsonObject is a map of a scenario document.
type jsonObject map[string]any

// jsonList converts each item. With none it returns an empty list, and not null.
func jsonList[T any](items []T, convert func(T) jsonObject) []jsonObject {
	list := make([]jsonObject, len(items))
	for i := range items {
		list[i] = convert(items[i])
	}
	return list
}

func requirementJSON(requirement LabelRequirement) jsonObject {
	if requirement.Operator == "" {
		requirement.Operator = LabelIn
	}
	return jsonObject{"key": requirement.Key, "operator": requirement.Operator, "values": requirement.Values}
}

func tolerationJSON(toleration Toleration) jsonObject {
	return jsonObject{
		"key": toleration.Key, "operator": toleration.Operator, "value": toleration.Value, "effect": toleration.Effect,
	}
}

func requestJSON(request DeviceRequest) jsonObject {
	if request.Count == 0 {
		request.Count = 1
	}
	return jsonObject{
		"name": request.Name, "count": request.Count, "all": request.All, "resource": request.Resource,
		"selector":    jsonList(request.Selector, requirementJSON),
		"tolerations": jsonList(request.Tolerations, tolerationJSON),
	}
}

func constraintJSON(constraint DeviceConstraint) jsonObject {
	return jsonObject{
		"attribute": constraint.Attribute, "requests": append([]string{}, constraint.Requests...),
		"distinct": constraint.Distinct,
	}
}

func claimJSON(claim DeviceClaim) jsonObject {
	return jsonObject{
		"requests":    jsonList(claim.Requests, requestJSON),
		"constraints": jsonList(claim.Constraints, constraintJSON),
		"sharedAs":    claim.SharedAs,
	}
}

func (e *encoder) claims(claims []DeviceClaim) C.gangfit_string {
	if len(claims) == 0 {
		return C.gangfit_string{}
	}
	return e.document("claims", jsonList(claims, claimJSON))
}
