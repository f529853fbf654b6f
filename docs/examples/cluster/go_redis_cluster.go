// Package cluster connects go-redis to a hotshelf cluster.
package cluster

import (
	"time"

	"github.com/redis/go-redis/v9"
)

// Connect returns a client of the leader, and one that reads from a follower.
func Connect(nodes []string, cluster, tenant, token string) (leader, follower *redis.Client) {
	writing := redis.FailoverOptions{
		SentinelAddrs:    nodes,
		MasterName:       cluster,
		Username:         tenant,
		Password:         token,
		SentinelUsername: tenant,
		SentinelPassword: token,
		MaxRetries:       -1, // none; 0 means three
		ReadTimeout:      2 * time.Second,
		DialTimeout:      10 * time.Second, // a dial may wait for a frozen Sentinel three times
	}
	reading := writing
	reading.ReplicaOnly = true
	reading.ConnMaxLifetime = 5 * time.Second // nothing else leaves a follower that refuses reads
	return redis.NewFailoverClient(&writing), redis.NewFailoverClient(&reading)
}
