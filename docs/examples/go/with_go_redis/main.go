// with_go_redis PORT: hotshelf through a stock Redis client.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
)

func run(ctx context.Context, client *redis.Client) error {
	orders, err := client.ZIncrBy(ctx, "orders", 3, "rider-1").Result()
	if err != nil {
		return err
	}
	fmt.Println("orders:", orders)

	if err := client.Do(ctx, "COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 500).Err(); err != nil {
		return err
	}
	for _, user := range []string{"user-1", "user-2"} {
		grant, err := client.Do(ctx, "COUPON.CLAIM", "lunch", user, "ID", "tap-1").Result()
		if refusal, isRefused := errors.AsType[redis.Error](err); isRefused {
			word, _, _ := strings.Cut(refusal.Error(), " ")
			fmt.Printf("%s: %s\n", user, word)
		} else if err != nil {
			return err
		} else {
			fmt.Printf("%s: grant %d\n", user, grant.(map[any]any)["id"])
		}
	}
	return nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: with_go_redis PORT")
	}
	// With retries, go-redis would resend a write whose reply was lost, and so might count it twice.
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[1], MaxRetries: -1})
	defer client.Close()
	if err := run(context.Background(), client); err != nil {
		log.Fatal(err)
	}
}
