package mirror

import (
	"fmt"
	"maps"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	// MaxTokens is how many tokens a node can have.
	MaxTokens = 16
	// WholeToken is a node's amount of each token. Small numbers divide it evenly.
	WholeToken = 720720

	tokenPrefix = "gangfit.github.io/pods-apart-"
)

// Token returns the name of a made-up resource of which each node has [WholeToken], and which no running pod
// takes. The pods of one search request it to keep each other off a node. It returns "" if index is not below
// [MaxTokens], or the core has no room for another resource.
//
// Nodes get tokens only once a search asks for them, which costs by the nodes each time that their number doubles.
func (m *Mirror) Token(index int) string {
	if index >= m.tokens && index < MaxTokens {
		before := m.tokens
		m.tokens = min(2*index+1, MaxTokens)
		var changes gangfit.Changes
		for _, sent := range m.nodes {
			changes.Nodes = append(changes.Nodes, m.withTokens(sent.node))
		}
		if m.send(changes) != nil {
			m.tokens = before
		}
	}
	if index >= m.tokens {
		return ""
	}
	return tokenName(index)
}

// IsToken reports whether a resource is one of [Mirror.Token].
func IsToken(resource string) bool { return strings.HasPrefix(resource, tokenPrefix) }

func tokenName(index int) string { return fmt.Sprint(tokenPrefix, index) }

func (m *Mirror) withTokens(node gangfit.Node) gangfit.Node {
	if m.tokens > 0 {
		node.Allocatable = maps.Clone(node.Allocatable)
		for index := range m.tokens {
			node.Allocatable[tokenName(index)] = WholeToken
		}
	}
	return node
}

// addTokens gives the record of each member the tokens that it takes.
func addTokens(records []gangfit.Pod, members []Member) {
	for i, member := range members {
		if len(member.Tokens) > 0 {
			records[i].Requests = maps.Clone(records[i].Requests)
			maps.Copy(records[i].Requests, member.Tokens)
		}
	}
}
