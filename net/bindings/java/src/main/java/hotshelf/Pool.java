package hotshelf;

import java.lang.ref.Cleaner;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Lends each call a handle of its own, and makes more as more calls overlap. Taking a free one needs no lock.
 *
 * <p>A handle is closed only by a thread that has taken it. close() sets its flag and then tries each handle, and
 * giveBack() frees its handle and then reads the flag, so at least one of them sees the other. Waiters do likewise.
 */
final class Pool {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long OPENER_STACK_BYTES = 1 << 20;
    private static final int STRAY_ONE_IN = 64;

    private final Handle first;
    private final int maxHandles;
    private final int timeoutMs;
    private volatile Handle[] handles;
    private volatile boolean isClosed;
    private volatile int waiters;
    private int opening;
    private long retryAt = System.nanoTime();
    private String failure;

    Pool(Handle first, int maxHandles, int timeoutMs) {
        this.first = first;
        this.maxHandles = maxHandles;
        this.timeoutMs = timeoutMs;
        handles = new Handle[] {first};
    }

    static IllegalStateException closed() {
        return new IllegalStateException("this connection to hotshelf is closed");
    }

    /** In case its owner is dropped without being closed. */
    Pool closedWith(Object owner) {
        CLEANER.register(owner, this::close);
        return this;
    }

    /** A pool of one new handle to the same server. */
    Pool dedicated() {
        if (isClosed) {
            throw closed();
        }
        return new Pool(first.copy(), 1, timeoutMs);
    }

    Pool forShard(String name) {
        return new Pool(with(handle -> handle.connectShard(name)), maxHandles, timeoutMs);
    }

    <T> T with(Function<Handle, T> action) {
        Handle handle = take();
        try {
            return action.apply(handle);
        } finally {
            giveBack(handle);
        }
    }

    /** For a pool of one handle that has one user, to whom a close is no error. It then returns null. */
    <T> T unlessClosed(Function<Handle, T> action) {
        if (!first.take()) {
            return null;
        }
        try {
            return isClosed ? null : action.apply(first);
        } finally {
            giveBack(first);
        }
    }

    Object call(String command, Object[] arguments) {
        Handle handle = take();
        try {
            return handle.call(command, arguments);
        } finally {
            giveBack(handle);
        }
    }

    boolean isClosed() {
        return isClosed;
    }

    void close() {
        isClosed = true;
        for (Handle handle : handles) {
            handle.retireIfFree();
        }
        wakeWaiters();
    }

    private Handle take() {
        Handle handle = takeFree();
        return handle != null ? handle : await();
    }

    /**
     * Each thread has its own place, so that it tends to keep one handle. Now and then it strays, since a handle that
     * stayed idle would keep a dead server's memory mapped.
     */
    private static int placeAmong(int count) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return random.nextInt(STRAY_ONE_IN) == 0 ? random.nextInt(count)
                : Math.floorMod(System.identityHashCode(Thread.currentThread()), count);
    }

    private Handle takeFree() {
        if (isClosed) {
            throw closed();
        }
        Handle[] all = handles;
        int start = all.length == 1 ? 0 : placeAmong(all.length);
        for (int i = start; i < start + all.length; i++) {
            Handle handle = all[i < all.length ? i : i - all.length];
            if (handle.take()) {
                return handle;
            }
        }
        return null;
    }

    private void giveBack(Handle handle) {
        handle.giveBack();
        if (isClosed) {
            handle.retireIfFree();
        } else if (waiters > 0) {
            wakeOneWaiter();
        }
    }

    private synchronized Handle await() {
        waiters++;
        try {
            long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(timeoutMs);
            for (Handle handle = takeFree(); ; handle = takeFree()) {
                long now = System.nanoTime();
                if (handle != null) {
                    return handle;
                } else if (end - now <= 0) {
                    throw new UnavailableException(UnavailableException.ETIMEDOUT, "no handle came free in time: "
                            + (failure != null ? failure : handles.length + " are in use"));
                } else if (opening < waiters && handles.length + opening < maxHandles && now - retryAt >= 0) {
                    startOpening();
                }
                TimeUnit.NANOSECONDS.timedWait(this, Math.min(RETRY_NS, end - now));
            }
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new UnavailableException(UnavailableException.EINTR, "interrupted while waiting for a handle");
        } finally {
            waiters--;
        }
    }

    /** In another thread, since connecting may be slow or fail, and a handle may come free meanwhile. */
    private void startOpening() {
        Thread opener = new Thread(null, this::open, "hotshelf-opener", OPENER_STACK_BYTES);
        opener.setDaemon(true);
        opener.start();
        opening++;
    }

    private void open() {
        Handle handle = null;
        String cause = null;
        try {
            handle = first.copy();
        } catch (HotshelfException | IllegalStateException error) {
            cause = error.getMessage();
        } finally {
            endOpening(handle, cause);
        }
    }

    private synchronized void endOpening(Handle handle, String cause) {
        opening--;
        failure = cause;
        if (handle == null) {
            retryAt = System.nanoTime() + RETRY_NS;
            return;
        }
        handle.take();
        Handle[] more = Arrays.copyOf(handles, handles.length + 1);
        more[more.length - 1] = handle;
        handles = more;
        giveBack(handle);
    }

    private synchronized void wakeOneWaiter() {
        notify();
    }

    private synchronized void wakeWaiters() {
        notifyAll();
    }
}
