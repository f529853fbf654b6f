module hotshelf/driver

go 1.26.0

require (
	github.com/anishathalye/porcupine v1.3.1
	github.com/redis/go-redis/v9 v9.24.0
	hotshelf/cluster v0.0.0
	hotshelf/sharded v0.0.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace hotshelf/cluster => ../../docs/examples/cluster

replace hotshelf/sharded => ../../docs/examples/sharded
