module github.com/tablewire/tablewire/examples

go 1.26.0

require (
	github.com/stretchr/testify v1.12.1
	github.com/tablewire/tablewire v0.0.0
)

require (
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/tablewire/tablewire => ../
