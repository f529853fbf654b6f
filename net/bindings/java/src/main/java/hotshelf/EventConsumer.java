package hotshelf;

import java.lang.System.Logger.Level;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Passes a topic's events to a handler in order, and acknowledges them after the handler has returned, a batch at a
 * time. So an event may come twice after a crash or a lost connection, but none is skipped.
 */
public final class EventConsumer implements AutoCloseable {
    /** How long it may take to notice a close or an interrupt, and how long it pauses after a failure. */
    private static final int SLICE_MS = 500;
    private static final System.Logger LOG = System.getLogger("hotshelf");

    private final Pool pool;
    private final String topic;
    private final String name;
    private final AtomicBoolean isRunning = new AtomicBoolean();

    /** What is done with each event. If it throws, the event is not acknowledged. */
    @FunctionalInterface
    public interface Handler {
        /** {@code shard} says whose id the event has. It is null unless the cluster is sharded. */
        void handle(Event event, String shard);
    }

    EventConsumer(Pool pool, String topic, String name) {
        this.pool = pool.closedWith(this);
        this.topic = topic;
        this.name = name;
    }

    /**
     * Handles events until this is closed or the thread is interrupted. It logs a lost connection or a failover, and
     * tries again. It throws what the handler throws, and any other refusal, such as {@link Refusal.Gap}.
     */
    public void run(Handler handler) {
        alone(handler, () -> {
            while (!shouldStop()) {
                HotshelfException error = follow(SLICE_MS, handler);
                if (error != null && !mayPass(error)) {
                    throw error;
                } else if (error != null) {
                    LOG.log(Level.WARNING, "the consumer {0} of {1} is trying again: {2}", name, topic,
                            error.getMessage());
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(SLICE_MS));
                }
            }
        });
    }

    /** The same, but it also ends once no event has come for {@code idle}, which may be zero, and at any error. */
    public void drain(Duration idle, Handler handler) {
        int idleMs = Options.millis("the idle time", idle, 0);
        alone(handler, () -> {
            AtomicLong idleSince = new AtomicLong(System.nanoTime());
            long leftMs = idleMs;
            do {
                Reply.orThrow(follow((int) Math.min(leftMs, SLICE_MS), (event, shard) -> {
                    handler.handle(event, shard);
                    idleSince.set(System.nanoTime());
                }));
                leftMs = idleMs - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - idleSince.get());
            } while (leftMs > 0 && !shouldStop());
        });
    }

    /** Any thread may call it, and so may the handler. The event that is being handled is still acknowledged. */
    @Override
    public void close() {
        pool.close();
    }

    private void alone(Handler handler, Runnable work) {
        Objects.requireNonNull(handler, "the handler is null");
        if (pool.isClosed()) {
            throw Pool.closed();
        }
        if (!isRunning.compareAndSet(false, true)) {
            throw new IllegalStateException("this consumer is running already");
        }
        try {
            work.run();
        } finally {
            isRunning.set(false);
            Reference.reachabilityFence(this);
        }
    }

    private boolean shouldStop() {
        return pool.isClosed() || Thread.currentThread().isInterrupted();
    }

    private HotshelfException follow(int idleMs, Handler handler) {
        return pool.unlessClosed(handle -> handle.follow(topic, name, idleMs, bytes -> {
            Map<?, ?> event = (Map<?, ?>) Reply.read(bytes);
            handler.handle(Event.of(event), (String) event.get("shard"));
            return !shouldStop();
        }));
    }

    private static boolean mayPass(HotshelfException error) {
        return error instanceof UnavailableException || error instanceof Refusal.TryAgain
                || error instanceof Refusal.ReadOnly || error instanceof Refusal.Loading
                || error instanceof Refusal.MasterDown || error instanceof Refusal.ClusterDown;
    }
}
