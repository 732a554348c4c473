module github.com/tablewire/tablewire/examples

go 1.26.0

require github.com/tablewire/tablewire v0.0.0

replace github.com/tablewire/tablewire => ../
