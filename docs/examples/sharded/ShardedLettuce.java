import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

final class ShardedLettuce {
    static RedisClusterClient create(List<String> nodes, String tenant, String token) {
        var client = RedisClusterClient.create(nodes.stream()
                .map(node -> RedisURI.builder(RedisURI.create("redis://" + node))
                        .withAuthentication(tenant, token).withTimeout(Duration.ofSeconds(3)).build())
                .toList());
        client.setOptions(ClusterClientOptions.builder()
                .socketOptions(SocketOptions.builder().connectTimeout(Duration.ofSeconds(1)).build())
                .validateClusterNodeMembership(false) // so that it follows MOVED to a new shard
                .topologyRefreshOptions(ClusterTopologyRefreshOptions.builder()
                        .enablePeriodicRefresh(Duration.ofSeconds(1)).build())
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS) // or it resends writes
                .build());
        return client;
    }

    /** Lettuce may reject the first command for a node, unsent, while it connects. Wrap each call in this. */
    static <T> T onceConnected(Supplier<T> call) throws InterruptedException {
        for (int tries = 1;; tries++) {
            try {
                return call.get();
            } catch (RedisException error) {
                if (tries == 25 || !String.valueOf(error.getMessage()).startsWith("Currently not connected")) {
                    throw error;
                }
                Thread.sleep(20);
            }
        }
    }
}
