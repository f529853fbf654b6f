import java.util.List;
import java.util.stream.Collectors;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.RedisSentinelClient;

final class WithJedis {
    static RedisSentinelClient connect(List<String> nodes, String cluster, String tenant, String token) {
        return RedisSentinelClient.builder()
                .sentinels(nodes.stream().map(HostAndPort::from).collect(Collectors.toSet()))
                .masterName(cluster)
                .sentinelClientConfig(config(tenant, token, 1000))
                .clientConfig(config(tenant, token, 3000))
                .build();
    }

    private static JedisClientConfig config(String tenant, String token, int timeoutMillis) {
        return DefaultJedisClientConfig.builder().user(tenant).password(token)
                .connectionTimeoutMillis(1000).socketTimeoutMillis(timeoutMillis).build();
    }
}
