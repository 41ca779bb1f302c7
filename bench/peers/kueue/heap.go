package main

// #include <malloc.h>
import "C"

import "runtime"

// heapBytes is what is live in Go's heap and in glibc's.
func heapBytes() int64 {
	runtime.GC()
	runtime.GC() // a sync.Pool keeps its items through one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	heap := C.mallinfo2()
	return int64(stats.HeapAlloc) + int64(heap.uordblks+heap.hblkhd)
}
