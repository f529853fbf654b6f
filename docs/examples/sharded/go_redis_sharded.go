// Package sharded connects go-redis to a sharded hotshelf cluster.
package sharded

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// Connect returns a client that follows MOVED, but never resends after a lost reply.
func Connect(nodes []string, tenant, token string) *redis.ClusterClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs:                      nodes,
		Username:                   tenant,
		Password:                   token,
		MaxRedirects:               -1, // none, as it would also use them to resend writes
		DialTimeout:                time.Second,
		ReadTimeout:                3 * time.Second,
		ClusterStateReloadInterval: time.Second,
	})
	client.AddHook(followMoved{})
	return client
}

type followMoved struct{}

func (followMoved) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		for tries := 0; tries < 100 && redis.HasErrorPrefix(err, "MOVED"); tries++ {
			time.Sleep(20 * time.Millisecond) // the client is reloading its slots
			err = next(ctx, cmd)
		}
		return err
	}
}

func (followMoved) DialHook(next redis.DialHook) redis.DialHook { return next }

func (followMoved) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
