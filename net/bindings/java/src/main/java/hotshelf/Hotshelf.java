package hotshelf;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A connection to hotshelf, which any number of threads may share. Make one for the whole program.
 *
 * <p>A refused command throws its own kind of {@link Refusal}. If no answer can be had, the call throws
 * {@link UnavailableException}. After {@link #close}, it throws {@link IllegalStateException}.
 */
public final class Hotshelf extends Commands implements AutoCloseable {
    /** The most reads in one {@link #readMany}. */
    public static final int READS_MAX = 10_000;

    /** These depend on a connection or change it, so they would mix one caller's commands with another's. */
    private static final Set<String> STATEFUL = Set.of("MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH", "WAIT", "AUTH",
            "HELLO", "QUIT", "SELECT", "CLIENT", "MAXSTALENESS", "READONLY", "READWRITE", "SUBSCRIBE", "PSUBSCRIBE",
            "UNSUBSCRIBE", "PUNSUBSCRIBE", "SHARD.FORWARD");

    private final Pool pool;

    /** Whether the server is running. */
    public enum Liveness {
        /** It is. */
        LIVE,
        /** Its process exists, but has not run for 3 s. Only an attached connection can tell. */
        SILENT,
        /** It has exited, or cannot be reached. */
        GONE
    }

    private Hotshelf(Pool pool) {
        this.pool = pool.closedWith(this);
    }

    /** Maps the shared memory of the server that owns this data directory. Reads then run in the calling thread. */
    public static Hotshelf attach(Path directory) {
        return attach(directory, new Options());
    }

    /** The same, with options. */
    public static Hotshelf attach(Path directory, Options options) {
        return new Hotshelf(options.openPool(Native.Way.ATTACH, directory.toAbsolutePath().toString(), 0));
    }

    /** Connects to one server. */
    public static Hotshelf connect(String host, int port) {
        return connect(host, port, new Options());
    }

    /** The same, with options. */
    public static Hotshelf connect(String host, int port, Options options) {
        if (port < 1 || port > 0xFFFF) {
            throw new IllegalArgumentException("the port must be from 1 to 65535");
        }
        return new Hotshelf(options.openPool(Native.Way.CONNECT, host, port));
    }

    /** Follows a cluster's leader, or those of all its shards. {@code nodes} is as in "db1:7400,db2:7400". */
    public static Hotshelf connectCluster(String nodes) {
        return connectCluster(nodes, new Options());
    }

    /** The same, with options. */
    public static Hotshelf connectCluster(String nodes, Options options) {
        return new Hotshelf(options.openPool(Native.Way.CLUSTER, nodes, 0));
    }

    /**
     * Runs any command but those that need a {@link #session}.
     *
     * @param arguments each a String, a byte[], a number, an Instant or a Duration
     * @return null, a Long, a String, a Double or a BigDecimal, or a List of those, or a Map from String to those
     */
    public Object call(String command, Object... arguments) {
        if (STATEFUL.contains(Objects.requireNonNull(command, "the command is null").toUpperCase(Locale.ROOT))) {
            throw new IllegalArgumentException(command + " needs a connection of its own: use session()");
        }
        return send(command, arguments);
    }

    @Override
    Object send(String command, Object[] arguments) {
        try {
            return pool.call(command, arguments);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Runs reads of any kinds side by side. Each has its own reply or exception, and a write is refused. */
    public Results readMany(List<? extends Read<?>> reads) {
        List<Read<?>> batch = List.copyOf(reads);
        if (batch.size() > READS_MAX) {
            throw new IllegalArgumentException("a batch may have " + READS_MAX + " reads");
        }
        try {
            return new Results(batch, pool.with(handle -> handle.readMany(batch)));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Unless a filter stops the run, makes the user's open todos of that kind those that {@code source} gives for that
     * user. If the source throws, no todo changes.
     */
    public Reconciled reconcile(String user, String kind, Function<String, List<Desired>> source) {
        return reconcile(user, kind, source, with -> { });
    }

    /** The same, with the options of TODO.SYNC.BEGIN. */
    public Reconciled reconcile(String user, String kind, Function<String, List<Desired>> source,
            Consumer<With.TodoSyncBegin> options) {
        Objects.requireNonNull(source, "the source is null");
        SyncRun run = todoSyncBegin(user, kind, options);
        if (!run.run()) {
            return new Reconciled(0, 0, 0, 0, run.skipped());
        }
        List<DesiredTodo> todos = source.apply(user).stream().map(Desired::toArgument).toList();
        try {
            SyncCounts counts = todoSync(user, kind, run.ticket(), todos);
            return new Reconciled(counts.added(), counts.updated(), counts.done(), counts.skipped(), null);
        } catch (Refusal.Stale overtaken) {
            return new Reconciled(0, 0, 0, 0, "stale");
        }
    }

    /** Opens a connection of its own, for transactions. It must be closed separately. */
    public Session session() {
        try {
            return new Session(pool.dedicated());
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Opens a consumer of this name on "todo", "board" or "coupon". It must be closed separately. */
    public EventConsumer consumer(String topic, String name) {
        Objects.requireNonNull(topic, "the topic is null");
        Objects.requireNonNull(name, "the consumer's name is null");
        try {
            return new EventConsumer(pool.dedicated(), topic, name);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The names of the cluster's shards, or none if it is not sharded. */
    public List<String> shards() {
        try {
            return pool.with(Handle::shards);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Connects to one shard's leader, for the commands that are about one node. It must be closed separately. */
    public Hotshelf connectShard(String name) {
        try {
            return new Hotshelf(pool.forShard(Objects.requireNonNull(name, "the shard's name is null")));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Whether the server is running. */
    public Liveness liveness() {
        try {
            return Liveness.values()[pool.with(Handle::liveness)];
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Returns at once. Calls that have begun run to their end, and later ones throw. It may be called again. */
    @Override
    public void close() {
        pool.close();
    }
}
