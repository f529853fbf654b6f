// driver NODES CLUSTER TENANT TOKEN: go-redis, driven as tests/system/stock_clients.py describes.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"hotshelf/cluster"
)

func main() {
	leader, follower := cluster.Connect(strings.Split(os.Args[1], ","), os.Args[2], os.Args[3], os.Args[4])
	clients := map[string]*redis.Client{"leader": leader, "follower": follower}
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
