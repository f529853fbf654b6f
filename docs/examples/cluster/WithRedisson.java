import java.util.List;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;

final class WithRedisson {
    /** Reads go where `from` says: MASTER for the leader, or SLAVE. */
    static RedissonClient connect(List<String> nodes, String cluster, String tenant, String token, ReadMode from) {
        Config config = new Config().setCodec(StringCodec.INSTANCE).setUsername(tenant).setPassword(token);
        config.useSentinelServers()
                .addSentinelAddress(nodes.stream().map(node -> "redis://" + node).toArray(String[]::new))
                .setMasterName(cluster)
                .setSentinelUsername(tenant).setSentinelPassword(token)
                .setReadMode(from)
                .setConnectTimeout(3000).setTimeout(3000)
                .setRetryAttempts(0); // any more, and it resends writes
        return Redisson.create(config);
    }
}
