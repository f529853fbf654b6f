import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.util.List;

final class ShardedLettuce {
    static RedisClusterClient create(List<String> nodes, String tenant, String token) {
        var client = RedisClusterClient.create(nodes.stream()
                .map(node -> RedisURI.builder(RedisURI.create("redis://" + node))
                        .withAuthentication(tenant, token).withTimeout(Duration.ofSeconds(3)).build())
                .toList());
        var options = ClusterClientOptions.builder()
                .socketOptions(SocketOptions.builder().connectTimeout(Duration.ofSeconds(1)).build())
                .validateClusterNodeMembership(false) // so that it follows MOVED to a new shard
                .topologyRefreshOptions(ClusterTopologyRefreshOptions.builder()
                        .enablePeriodicRefresh(Duration.ofSeconds(1)).build())
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS);
        options.replayFilter(command -> true); // true keeps a command from being resent
        client.setOptions(options.build());
        return client;
    }
}
