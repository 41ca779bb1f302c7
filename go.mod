module github.com/gangfit/gangfit

go 1.19
