package main

func Example() {
	main()
	// Output:
	// train-0 on n0: accepted
	// train-1 on n1: refused
	// train-0 on n2: accepted
	// train-1 on n3: accepted
	// evict batch
	// bind train-0 to n2
	// train-1 waits for batch
	// batch has left
	// bind train-1 to n3
}
