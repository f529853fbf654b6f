import io.lettuce.core.ClientOptions;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.masterreplica.MasterReplica;
import io.lettuce.core.protocol.ReadOnlyCommands;
import java.time.Duration;
import java.util.List;
import java.util.Set;

final class WithLettuce {
    /** Those of hotshelf's own commands that you want a follower to answer. */
    private static final Set<String> READS = Set.of("TODO.GATE", "TODO.LIST", "BOARD.TOP", "COUPON.PAGE");

    /** Reads go where `from` says: UPSTREAM for the leader, or REPLICA_PREFERRED. */
    static StatefulRedisConnection<String, String> connect(
            RedisClient client, List<String> nodes, String cluster, String tenant, String token, ReadFrom from) {
        client.setOptions(ClientOptions.builder()
                .socketOptions(SocketOptions.builder().connectTimeout(Duration.ofSeconds(1)).build())
                .replayFilter(command -> true) // true keeps a command from being resent
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
                .readOnlyCommands(command -> READS.contains(command.getType().toString())
                        || ReadOnlyCommands.isReadOnlyCommand(command.getType()))
                .build());
        var uri = RedisURI.builder().withSentinelMasterId(cluster)
                .withAuthentication(tenant, token).withTimeout(Duration.ofSeconds(3));
        for (String node : nodes) {
            uri.withSentinel(RedisURI.builder(RedisURI.create("redis://" + node))
                    .withAuthentication(tenant, token).build());
        }
        // Unlike client.connect(uri), this listens to the Sentinels, and so leaves a frozen leader.
        var connection = MasterReplica.connect(client, StringCodec.UTF8, uri.build());
        connection.setReadFrom(from);
        return connection;
    }
}
