// linearizable ADDRESS SEED [stale]: runs concurrent clients, and prints Porcupine's verdict on their history.
// With "stale", each client is given an earlier reply to some reads, which the checker must notice.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"
)

const (
	clients = 8
	rounds  = 700
	sets    = 3
	readAll = -1
)

var members = []string{"a", "b", "c"}

type scores [3]float64

// A request adds 1 to a member of a set, and gets its new score; or it reads all the members at once.
type request struct {
	set    int
	member int
}

var model = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		bySet := make([][]porcupine.Operation, sets)
		for _, operation := range history {
			set := operation.Input.(request).set
			bySet[set] = append(bySet[set], operation)
		}
		return bySet
	},
	Init: func() any { return scores{} },
	Step: func(state, input, output any) (bool, any) {
		now, member := state.(scores), input.(request).member
		if member == readAll {
			return output.(scores) == now, now
		}
		now[member]++
		return output.(float64) == now[member], now
	},
}

// Each round is a short pipeline, so that reads come before and behind writes of the same connection.
func run(address, prefix string, id int, random *rand.Rand, began time.Time) []porcupine.Operation {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 1, MaxRetries: -1, ReadTimeout: time.Minute})
	defer client.Close()
	var history []porcupine.Operation
	for range rounds {
		pipeline := client.Pipeline()
		requests := make([]request, 1+random.Intn(2))
		for i := range requests {
			requests[i] = request{random.Intn(sets), readAll}
			key := prefix + strconv.Itoa(requests[i].set)
			if random.Intn(5) == 0 {
				requests[i].member = random.Intn(len(members))
				pipeline.ZIncrBy(ctx, key, 1, members[requests[i].member])
			} else {
				pipeline.ZMScore(ctx, key, members...)
			}
		}
		called := time.Since(began).Nanoseconds()
		replies, err := pipeline.Exec(ctx)
		returned := time.Since(began).Nanoseconds()
		if err != nil {
			log.Fatal(err)
		}
		for i, reply := range replies {
			operation := porcupine.Operation{ClientId: id, Input: requests[i], Call: called, Return: returned}
			if requests[i].member == readAll {
				operation.Output = scores(reply.(*redis.FloatSliceCmd).Val())
			} else {
				operation.Output = reply.(*redis.FloatCmd).Val()
			}
			history = append(history, operation)
		}
	}
	return history
}

func makeStale(history []porcupine.Operation) {
	var last [sets]any
	for i, operation := range history {
		if asked := operation.Input.(request); asked.member == readAll {
			if last[asked.set] != nil && i%100 == 0 {
				history[i].Output = last[asked.set]
			}
			last[asked.set] = operation.Output
		}
	}
}

func main() {
	seed, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	began := time.Now()
	histories := make([][]porcupine.Operation, clients)
	var group sync.WaitGroup
	for id := range clients {
		group.Go(func() {
			random := rand.New(rand.NewSource(seed + int64(id)))
			histories[id] = run(os.Args[1], fmt.Sprint(os.Getpid(), ":"), id, random, began)
			if slices.Contains(os.Args, "stale") {
				makeStale(histories[id])
			}
		})
	}
	group.Wait()
	fmt.Println(porcupine.CheckOperationsTimeout(model, slices.Concat(histories...), time.Minute))
}
