package hotshelf;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** A handle of the C library. Only the thread that has taken it may use it, but any may copy it. */
final class Handle {
    private final long address;
    private final AtomicBoolean isTaken = new AtomicBoolean();
    private final Request request = new Request();

    /** One until it is retired, and one for each copy that is being made. */
    private final AtomicInteger references = new AtomicInteger(1);

    Handle(long address) {
        this.address = address;
    }

    boolean take() {
        return !isTaken.get() && isTaken.compareAndSet(false, true);
    }

    void giveBack() {
        isTaken.set(false);
    }

    /** Closes it unless it is taken. It then stays taken for good. */
    void retireIfFree() {
        if (take()) {
            dropReference();
        }
    }

    private void dropReference() {
        if (references.decrementAndGet() == 0) {
            Native.close(address);
        }
    }

    Handle copy() {
        if (references.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
            throw Pool.closed();
        }
        try {
            return new Options().open(Native.Way.CLONE, address, null, 0);
        } finally {
            dropReference();
        }
    }

    Handle connectShard(String name) {
        shards(); // C knows only the names that this handle has given
        return new Options().open(Native.Way.SHARD, address, name, 0);
    }

    Object call(String command, Object[] arguments) {
        try {
            request.command(command, arguments);
            byte[] bytes = request.bytes();
            byte[] larger = Native.call(address, bytes, request.size(), bytes.length);
            return Reply.orThrow(Reply.read(larger == null ? bytes : larger));
        } finally {
            request.clear();
        }
    }

    List<?> readMany(List<Read<?>> reads) {
        try {
            int count = 0;
            for (Read<?> read : reads) {
                request.command(read.command(), read.arguments());
                count++;
            }
            byte[] bytes = request.bytes();
            byte[] larger = Native.readMany(address, bytes, request.size(), bytes.length, count);
            return (List<?>) Reply.read(larger == null ? bytes : larger);
        } finally {
            request.clear();
        }
    }

    List<String> shards() {
        return ((List<?>) Reply.orThrow(Reply.read(Native.shards(address)))).stream().map(String.class::cast).toList();
    }

    int liveness() {
        return Native.liveness(address);
    }

    /** Throws what the handler throws, and returns any other error. */
    HotshelfException follow(String topic, String consumer, int idleMs, Predicate<byte[]> handler) {
        try {
            request.command(topic, new Object[] {consumer});
            byte[] error = Native.follow(address, request.bytes(), request.size(), idleMs, handler);
            return error == null ? null : (HotshelfException) Reply.read(error);
        } finally {
            request.clear();
        }
    }
}
