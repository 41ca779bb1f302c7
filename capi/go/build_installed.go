//go:build gangfit_installed

package gangfit

// #cgo pkg-config: gangfit
import "C"
