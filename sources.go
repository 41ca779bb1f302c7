// Package sources has no API: import github.com/gangfit/gangfit/capi/go instead.
//
// That package compiles C++ from outside its own folder, which the go command neither vendors nor
// watches for edits. It does both for embedded files, and the linker drops them as unused.
package sources

import "embed"

//go:embed include lib/*.cc lib/*.h lib/check lib/core lib/ledger lib/scenario lib/validate lib/wire capi/gangfit.h capi/shim
var _ embed.FS
