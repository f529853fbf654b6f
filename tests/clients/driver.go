// driver CLIENT NODES CLUSTER TENANT TOKEN: go-redis, driven as tests/system/stock_clients.py describes.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"hotshelf/cluster"
	"hotshelf/sharded"
)

func connect(name string, nodes []string, shop, tenant, token string) (leader, follower redis.UniversalClient) {
	if name == "sharded-go-redis" {
		return sharded.Connect(nodes, tenant, token), nil
	}
	return cluster.Connect(nodes, shop, tenant, token)
}

func main() {
	leader, follower := connect(os.Args[1], strings.Split(os.Args[2], ","), os.Args[3], os.Args[4], os.Args[5])
	clients := map[string]redis.UniversalClient{"leader": leader, "follower": follower}
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		var command []any
		for _, word := range words[1:] {
			command = append(command, word)
		}
		if err := clients[words[0]].Do(context.Background(), command...).Err(); err != nil {
			fmt.Printf("%q\n", err)
		} else {
			fmt.Println("ok")
		}
	}
}
