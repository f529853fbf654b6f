import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.File;

/** Secure PORT CA TOKEN: Lettuce adds 1 to a score over TLS, as the tenant shop, and prints the set's size. */
final class Secure {
    public static void main(String[] args) {
        var uri = RedisURI.builder().withHost("localhost").withPort(Integer.parseInt(args[0])).withSsl(true)
                .withAuthentication("shop", args[2]).build();
        try (var client = RedisClient.create(uri)) {
            var trust = SslOptions.builder().trustManager(new File(args[1])).build();
            client.setOptions(ClientOptions.builder().sslOptions(trust).build());
            var commands = client.connect().sync();
            commands.zincrby("clients", 1, "lettuce");
            System.out.println(commands.zcard("clients"));
        }
    }
}
