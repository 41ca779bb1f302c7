//go:build !go1.24 && !gangfit_installed

package gangfit

// Debian's pkg-config files for Abseil have -Wl,--push-state, which cgo refuses before Go 1.24. So
// name the libraries that the core calls; being shared ones, they bring in the others.

// #cgo LDFLAGS: -labsl_statusor -labsl_status -labsl_raw_hash_set -labsl_hash -labsl_strings
// #cgo LDFLAGS: -labsl_int128 -labsl_throw_delegate -labsl_raw_logging_internal
// #cgo LDFLAGS: -labsl_time -labsl_time_zone
import "C"
