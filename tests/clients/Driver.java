import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.masterreplica.MasterReplica;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Scanner;
import org.redisson.Redisson;
import org.redisson.client.protocol.RedisCommand;
import org.redisson.client.protocol.decoder.ObjectListReplayDecoder;
import org.redisson.config.ReadMode;
import redis.clients.jedis.CommandArguments;

/** Driver CLIENT NODES CLUSTER TENANT TOKEN: a Java client, driven as tests/system/stock_clients.py describes. */
final class Driver {
    private interface Sender {
        void accept(String name, String[] words) throws InterruptedException;
    }

    private record Route(Sender leader, Sender follower) { }

    private record Keyword(String text) implements ProtocolKeyword {
        @Override
        public byte[] getBytes() {
            return text.getBytes(StandardCharsets.UTF_8);
        }

        @Override
        public String toString() {
            return text;
        }
    }

    private static Route jedis(List<String> nodes, String cluster, String tenant, String token) {
        var client = WithJedis.connect(nodes, cluster, tenant, token);
        return new Route((name, words) -> client.executeCommand(
                new CommandArguments(new Keyword(name)::getBytes).addObjects((Object[]) words)), null);
    }

    private static Sender through(StatefulRedisConnection<String, String> connection) {
        return (name, words) -> connection.sync().dispatch(new Keyword(name),
                new NestedMultiOutput<>(StringCodec.UTF8), new CommandArgs<>(StringCodec.UTF8).addValues(words));
    }

    private static Route lettuce(List<String> nodes, String cluster, String tenant, String token) {
        var connection = WithLettuce.connect(
                RedisClient.create(), nodes, cluster, tenant, token, ReadFrom.REPLICA_PREFERRED);
        return new Route(through(connection), through(connection));
    }

    /** With no Sentinel: it finds the followers in the leader's INFO. */
    private static Route lettuceByInfo(String leader, String tenant, String token) {
        var uri = RedisURI.builder(RedisURI.create("redis://" + leader)).withAuthentication(tenant, token).build();
        var connection = MasterReplica.connect(RedisClient.create(), StringCodec.UTF8, uri);
        connection.setReadFrom(ReadFrom.REPLICA);
        return new Route(null, (name, words) -> connection.sync().zcard(words[0]));
    }

    private static Route redisson(List<String> nodes, String cluster, String tenant, String token) {
        var client = (Redisson) WithRedisson.connect(nodes, cluster, tenant, token, ReadMode.SLAVE);
        var executor = client.getCommandExecutor();
        var codec = client.getConfig().getCodec();
        return new Route(
                (name, words) -> executor.get(executor.writeAsync(words[0], codec,
                        new RedisCommand<>(name, new ObjectListReplayDecoder<>()), (Object[]) words)),
                (name, words) -> executor.get(executor.readAsync(words[0], codec,
                        new RedisCommand<>(name, new ObjectListReplayDecoder<>()), (Object[]) words)));
    }

    /** This and the next take a command's first argument for its key. */
    private static Route shardedJedis(List<String> nodes, String tenant, String token) {
        var client = ShardedJedis.connect(nodes, tenant, token);
        return new Route((name, words) -> ShardedJedis.followingMoved(() -> client.executeCommand(
                new CommandArguments(new Keyword(name)::getBytes).key(words[0])
                        .addObjects((Object[]) Arrays.copyOfRange(words, 1, words.length)))), null);
    }

    private static Route shardedLettuce(List<String> nodes, String tenant, String token) {
        var connection = ShardedLettuce.create(nodes, tenant, token).connect();
        return new Route((name, words) -> ShardedLettuce.onceConnected(() -> connection.sync().dispatch(
                new Keyword(name), new NestedMultiOutput<>(StringCodec.UTF8), new CommandArgs<>(StringCodec.UTF8)
                        .addKey(words[0]).addValues(Arrays.copyOfRange(words, 1, words.length)))), null);
    }

    public static void main(String[] args) throws InterruptedException {
        List<String> nodes = List.of(args[1].split(","));
        Route route = switch (args[0]) {
            case "jedis" -> jedis(nodes, args[2], args[3], args[4]);
            case "lettuce" -> lettuce(nodes, args[2], args[3], args[4]);
            case "lettuce-by-info" -> lettuceByInfo(nodes.get(0), args[3], args[4]);
            case "redisson" -> redisson(nodes, args[2], args[3], args[4]);
            case "sharded-jedis" -> shardedJedis(nodes, args[3], args[4]);
            case "sharded-lettuce" -> shardedLettuce(nodes, args[3], args[4]);
            default -> throw new IllegalArgumentException(args[0]);
        };
        System.out.println("ready");
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine();) {
            String[] words = lines.nextLine().split(" ");
            try {
                ("leader".equals(words[0]) ? route.leader() : route.follower())
                        .accept(words[1], Arrays.copyOfRange(words, 2, words.length));
                System.out.println("ok");
            } catch (RuntimeException error) {
                System.out.println(error.toString().replaceAll("\\s", " "));
            }
        }
    }
}
