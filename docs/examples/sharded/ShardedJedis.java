import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.exceptions.JedisClusterOperationException;
import redis.clients.jedis.exceptions.JedisMovedDataException;

final class ShardedJedis {
    static RedisClusterClient connect(List<String> nodes, String tenant, String token) {
        return RedisClusterClient.builder()
                .nodes(nodes.stream().map(HostAndPort::from).collect(Collectors.toSet()))
                .clientConfig(DefaultJedisClientConfig.builder().user(tenant).password(token)
                        .connectionTimeoutMillis(1000).socketTimeoutMillis(3000).build())
                .maxAttempts(1) // any more, and it resends writes
                .topologyRefreshPeriod(Duration.ofSeconds(1))
                .build();
    }

    /** With one attempt, Jedis learns from MOVED but does not follow it. Wrap each call in this. */
    static <T> T followingMoved(Supplier<T> call) throws InterruptedException {
        for (int tries = 1;; tries++) {
            try {
                return call.get();
            } catch (JedisClusterOperationException error) {
                if (tries == 100 || !(error.getCause() instanceof JedisMovedDataException)) {
                    throw error;
                }
                Thread.sleep(20);
            }
        }
    }
}
