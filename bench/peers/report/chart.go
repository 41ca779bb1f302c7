package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"

	"github.com/gangfit/gangfit/bench/peers/result"
)

// In pixels.
const (
	labelWidth  = 250
	decadeWidth = 100
	decades     = 5
	rowHeight   = 22
	headHeight  = 56
)

func xOf(ratio float64) float64 {
	return labelWidth + decadeWidth*min(decades, max(0, math.Log10(ratio)))
}

// chart has a bar for each row that has a goal, on a logarithmic scale.
func chart(rows []result.Row) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row result.Row) bool { return goalOf(row) == 0 })
	bottom := headHeight + rowHeight*len(rows)
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`,
		labelWidth+decades*decadeWidth+60, bottom+12)
	line(`<rect width="100%%" height="100%%" fill="white"/>`)
	line(`<text x="12" y="22" font-size="14" font-weight="bold">How many times as fast gangfit is; a black mark is the goal</text>`)
	for decade := range decades + 1 {
		times := math.Pow10(decade)
		line(`<path d="M%.0f %dV%d" stroke="#ddd"/>`, xOf(times), headHeight, bottom)
		line(`<text x="%.0f" y="%d" text-anchor="middle" fill="#555">%.0f×</text>`, xOf(times), headHeight-6, times)
	}
	for i, row := range rows {
		top, end, goal, colour := headHeight+rowHeight*i, xOf(ratio(row)), xOf(goalOf(row)), "#3b82c4"
		if !isMet(row) {
			colour = "#d9822b"
		}
		line(`<text x="%d" y="%d" text-anchor="end">%s, %s, %d nodes</text>`,
			labelWidth-8, top+15, html.EscapeString(row.Peer), html.EscapeString(row.Gang), row.Nodes)
		line(`<path d="M%d %dH%.0f" stroke="%s" stroke-width="14"/><path d="M%.0f %dv18" stroke="black" stroke-width="2"/>`,
			labelWidth, top+11, end, colour, goal, top+2)
		line(`<text x="%.0f" y="%d">%s</text>`, max(end, goal)+6, top+15, spellRatio(row))
	}
	line(`</svg>`)
	return svg.String()
}
