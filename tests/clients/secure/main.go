// secure PORT CA TOKEN: go-redis adds 1 to a score over TLS, as the tenant shop, and prints the set's size.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
)

func main() {
	authorities := x509.NewCertPool()
	text, err := os.ReadFile(os.Args[2])
	if err != nil || !authorities.AppendCertsFromPEM(text) {
		log.Fatal("cannot read the authority: ", err)
	}
	client := redis.NewClient(&redis.Options{
		Addr: "localhost:" + os.Args[1], Username: "shop", Password: os.Args[3],
		TLSConfig: &tls.Config{RootCAs: authorities},
	})
	if err := client.ZIncrBy(context.Background(), "clients", 1, "go-redis").Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.ZCard(context.Background(), "clients").Val())
}
