package main

func Example() {
	main()
	// Output:
	// train-0 on n0: accepted
	// train-1 on n1: refused
	// train-0 on n2: accepted
	// train-1 on n3: accepted
	// reserved
}
