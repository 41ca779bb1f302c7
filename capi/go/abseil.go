//go:build go1.24 && !gangfit_installed

package gangfit

// #cgo pkg-config: absl_statusor absl_flat_hash_map absl_inlined_vector
// #cgo pkg-config: absl_int128 absl_span absl_strings absl_time
import "C"
