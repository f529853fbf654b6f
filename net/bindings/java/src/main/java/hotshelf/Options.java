package hotshelf;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

/** How to attach or connect. These mean the same as the fields of C's {@code hotshelf_options}. */
public final class Options {
    private static final int HANDLES_MAX = 4096;

    private int timeoutMs = 30_000;
    private int maxStalenessMs;
    private int maxHandles = 64;
    private boolean requireLive;
    private boolean tls;
    private String tenant;
    private String token;
    private String caFile;
    private String certFile;
    private String keyFile;

    /** The defaults. */
    public Options() {
    }

    /** Limits each wait for the server, and the wait for a free handle. The default is 30 s. */
    public Options timeout(Duration timeout) {
        timeoutMs = millis("the timeout", timeout, 1);
        return this;
    }

    /** A read fails if it might miss a write that was acknowledged this long ago. Give 200 ms or more. */
    public Options maxStaleness(Duration staleness) {
        maxStalenessMs = millis("the staleness", staleness, 200);
        return this;
    }

    /** Reads answer however stale their data is. */
    public Options anyStaleness() {
        maxStalenessMs = -1;
        return this;
    }

    /** An attached read fails if the server is frozen or has exited. */
    public Options requireLive() {
        requireLive = true;
        return this;
    }

    /** How many calls may run at once, each on a handle of its own: 1 to 4096. The default is 64. */
    public Options maxHandles(int count) {
        if (count < 1 || count > HANDLES_MAX) {
            throw new IllegalArgumentException("maxHandles must be from 1 to " + HANDLES_MAX);
        }
        maxHandles = count;
        return this;
    }

    /** Logs in as this tenant. */
    public Options tenant(String name, String secret) {
        Objects.requireNonNull(name, "the tenant is null");
        token = Objects.requireNonNull(secret, "the token is null");
        tenant = name;
        return this;
    }

    /** Uses TLS, and trusts the authorities that the system's OpenSSL trusts. */
    public Options tls() {
        tls = true;
        return this;
    }

    /** Uses TLS, and trusts the authorities in this PEM file. */
    public Options tls(Path authorities) {
        caFile = authorities.toString();
        return tls();
    }

    /** Uses TLS, and shows this certificate to the server. Both files are PEM. */
    public Options certificate(Path certificate, Path key) {
        certFile = certificate.toString();
        keyFile = key.toString();
        return tls();
    }

    static int millis(String what, Duration duration, int least) {
        if (duration.compareTo(Duration.ofMillis(least)) < 0 || duration.compareTo(Duration.ofDays(24)) > 0) {
            throw new IllegalArgumentException(what + " must be from " + least + " ms to 24 days");
        }
        return (int) duration.toMillis();
    }

    Pool openPool(Native.Way way, String address, int port) {
        Objects.requireNonNull(address, "the address is null");
        return new Pool(open(way, 0, address, port), maxHandles, timeoutMs);
    }

    Handle open(Native.Way way, long origin, String address, int port) {
        Native.load();
        String[] words = {address, tenant, token, caFile, certFile, keyFile};
        Request request = new Request();
        request.count(words.length);
        for (String word : words) {
            request.name(word);
        }
        return new Handle((Long) Reply.orThrow(Reply.read(Native.open(way.ordinal(), origin, request.bytes(),
                request.size(), port, timeoutMs, maxStalenessMs, requireLive, tls))));
    }
}
