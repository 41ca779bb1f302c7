package main

func Example() {
	main()
	// Output: placed on n2 and n3
}
