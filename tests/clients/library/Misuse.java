package library;

import static library.Check.ask;
import static library.Check.equal;
import static library.Check.eventually;
import static library.Check.inThread;
import static library.Check.inThreads;
import static library.Check.thrown;

import hotshelf.Commands;
import hotshelf.Hotshelf;
import hotshelf.Options;
import hotshelf.Reads;
import hotshelf.Refusal;
import hotshelf.Session;
import hotshelf.UnavailableException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Wrong arguments, closed connections, and threads. Each takes a data directory and its server's port. */
final class Misuse {
    private Misuse() {
    }

    private static int descriptors() {
        return new File("/proc/self/fd").list().length;
    }

    static void arguments(List<String> words) throws IllegalAccessException {
        Path directory = Path.of(words.get(0));
        thrown(UnavailableException.class, "nowhere", () -> Hotshelf.attach(directory.resolve("nowhere")));
        thrown(UnavailableException.class, "TLS", () -> Hotshelf.attach(directory, new Options().tls()));
        thrown(UnavailableException.class, "no node", () -> Hotshelf.connectCluster(""));
        thrown(NullPointerException.class, "address", () -> Hotshelf.connectCluster(null));
        thrown(IllegalArgumentException.class, "port", () -> Hotshelf.connect("127.0.0.1", 1 << 16));
        thrown(IllegalArgumentException.class, "timeout", () -> new Options().timeout(Duration.ZERO));
        thrown(IllegalArgumentException.class, "maxHandles", () -> new Options().maxHandles(0));

        Hotshelf shelf = Hotshelf.attach(directory, new Options().maxHandles(1));
        thrown(NullPointerException.class, "command", () -> shelf.call(null));
        thrown(NullPointerException.class, "", () -> shelf.call("ECHO", (Object[]) null));
        thrown(NullPointerException.class, "argument", () -> shelf.readMany(List.of(Reads.zcard(null))));
        thrown(IllegalArgumentException.class, "NUL", () -> shelf.call("FLUSHALL\0"));
        thrown(IllegalArgumentException.class, "Boolean", () -> shelf.call("ECHO", true));
        thrown(IllegalArgumentException.class, "milliseconds", () -> shelf.call("ECHO", Instant.MAX));
        thrown(IllegalArgumentException.class, "surrogate", () -> shelf.todoList("\uD800"));
        thrown(IllegalArgumentException.class, "comma", () -> shelf.todoDefine("k", o -> o.blocks(List.of("a,b"))));
        thrown(Refusal.class, "", () -> shelf.call(""));
        thrown(Refusal.class, "", () -> shelf.call("ZADD", "z", new BigDecimal("1E+999999999"), "a"));
        thrown(Refusal.Invalid.class, "", () -> shelf.todoList(""));
        thrown(Refusal.TooLarge.class, "4 MiB", () -> shelf.call("ECHO", new byte[5 << 20]));
        thrown(Refusal.TooLarge.class, "4 MiB", () -> shelf.call("ECHO", new byte[65 << 20]));
        thrown(UnavailableException.class, "", () -> shelf.connectShard("none"));
        equal(true, nullsToEveryMethod(shelf) > 100);
        equal(3 << 20, ((String) shelf.call("ECHO", new byte[3 << 20])).length());

        shelf.close();
        shelf.close();
        for (Runnable use : List.<Runnable>of(() -> shelf.call("PING"), shelf::dbsize, shelf::session, shelf::shards,
                shelf::liveness, () -> shelf.readMany(List.of()), () -> shelf.consumer("todo", "c"),
                () -> shelf.connectShard("a"))) {
            thrown(IllegalStateException.class, "closed", use);
        }
    }

    private static int nullsToEveryMethod(Hotshelf shelf) throws IllegalAccessException {
        int count = 0;
        for (Method method : Commands.class.getDeclaredMethods()) {
            if (Modifier.isPublic(method.getModifiers()) && method.getParameterCount() > 0) {
                try {
                    method.invoke(shelf, Arrays.stream(method.getParameterTypes())
                            .map(type -> type.isPrimitive() ? (Object) 1 : null).toArray());
                    throw new AssertionError(method + " has taken nulls");
                } catch (InvocationTargetException error) {
                    equal(NullPointerException.class, error.getCause().getClass());
                    count++;
                }
            }
        }
        return count;
    }

    /** With the fewest shadow pages, the JVM keeps less stack for native code than these reads take. */
    static void deepStack(List<String> words) {
        try (Hotshelf shelf = Hotshelf.attach(Path.of(words.get(0)))) {
            shelf.zincrby("z", 1, "a");
            AtomicInteger depth = new AtomicInteger();
            CompletableFuture.runAsync(() -> {
                try {
                    descend(shelf, depth);
                } catch (StackOverflowError overflow) {
                    equal(true, depth.get() > 100);
                }
            }, task -> new Thread(null, task, "small", 256 << 10).start()).join();
            equal(1L, shelf.zcard("z"));
        }
    }

    private static void descend(Hotshelf shelf, AtomicInteger depth) {
        equal(1L, shelf.call("ZINTERCARD", 2, "z", "z"));
        equal(1, ((List<?>) shelf.call("ZUNION", 2, "z", "z")).size());
        depth.incrementAndGet();
        descend(shelf, depth);
    }

    static void manyThreads(List<String> words) {
        for (int handles : List.of(2, 64)) {
            try (Hotshelf shelf = Hotshelf.attach(Path.of(words.get(0)), new Options().maxHandles(handles))) {
                String key = "z" + handles;
                inThreads(16, thread -> {
                    for (int count = 1; count <= 20; count++) {
                        equal((double) count, shelf.zincrby(key, 1, "thread " + thread));
                        for (int i = 0; i < 100; i++) {
                            equal((double) count, shelf.zscore(key, "thread " + thread));
                        }
                    }
                }).join();
                equal(16L, shelf.zcount(key, 20, 20));
            }
        }
    }

    /** Each pop keeps a handle until the push, which therefore needs one more. */
    static void moreHandles(List<String> words) {
        try (Hotshelf shelf = Calls.open(words.get(1));
                Hotshelf small = Hotshelf.connect("127.0.0.1", Integer.parseInt(words.get(1)),
                        new Options().maxHandles(1).timeout(Duration.ofSeconds(3)))) {
            CompletableFuture<Void> poppers =
                    inThreads(4, thread -> (thread == 0 ? small : shelf).call("BZPOPMIN", "q", 0));
            eventually(() -> ((String) shelf.call("INFO")).contains("blocked_clients:4") || poppers.isDone());
            equal(110, thrown(UnavailableException.class, "1 are in use", small::dbsize).errno());
            shelf.call("ZADD", "q", 1, "a", 2, "b", 3, "c", 4, "d");
            poppers.join();
        }
    }

    static void closeAmidCalls(List<String> words) {
        try (Hotshelf other = Calls.open(words.get(1))) {
            int before = descriptors();
            for (int round = 0; round < 40; round++) {
                Hotshelf shelf = Calls.open(words.get(round % 2));
                AtomicInteger calls = new AtomicInteger();
                CompletableFuture<Void> callers = inThreads(4, thread -> thrown(IllegalStateException.class, "closed",
                        () -> {
                            while (true) {
                                equal(List.of(), shelf.todoGate("ann", "grab"));
                                calls.incrementAndGet();
                            }
                        }));
                int wanted = round * round;
                eventually(() -> calls.get() >= wanted || callers.isDone());
                inThreads(2, thread -> shelf.close()).join();
                callers.join();
            }
            eventually(() -> descriptors() <= before);

            Hotshelf shelf = Hotshelf.connect("127.0.0.1", Integer.parseInt(words.get(1)), new Options().maxHandles(1));
            CompletableFuture<Void> popper =
                    inThread(() -> equal(List.of("q", "a", 1.0), shelf.call("BZPOPMIN", "q", 0)));
            eventually(() -> ((String) other.call("INFO")).contains("blocked_clients:1"));
            Thread.currentThread().interrupt();
            equal(4, thrown(UnavailableException.class, "interrupted", shelf::dbsize).errno());
            equal(true, Thread.interrupted());
            CompletableFuture<Void> waiter = inThread(() -> thrown(IllegalStateException.class, "", shelf::dbsize));
            shelf.close();
            waiter.join();
            other.call("ZADD", "q", 1, "a");
            popper.join();

            Calls.open(words.get(0)).call("PING");
            eventually(() -> {
                System.gc();
                return descriptors() <= before;
            });
        }
    }

    /** The device and the inode of each segment that is mapped read-only. */
    private static List<String> segments() {
        try {
            return Files.readAllLines(Path.of("/proc/self/maps")).stream().map(line -> line.split(" +"))
                    .filter(fields -> fields[1].equals("r--s") && fields[5].contains("hotshelf"))
                    .map(fields -> fields[3] + " " + fields[4]).toList();
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static void idleHandles(List<String> words) {
        try (Hotshelf shelf = Calls.open(words.get(0))) {
            CompletableFuture<Void> poppers = inThreads(3, thread -> shelf.call("BZPOPMIN", "q", 0));
            eventually(() -> ((String) shelf.call("INFO")).contains("blocked_clients:3") || poppers.isDone());
            shelf.call("ZADD", "q", 1, "a", 2, "b", 3, "c");
            poppers.join();
            List<String> before = segments();
            equal(true, before.size() >= 4);
            ask("kill");
            ask("start");
            eventually(() -> {
                IntStream.range(0, 100).forEach(i -> shelf.dbsize());
                return !segments().contains(before.get(0));
            });
        }
    }

    static void stoppedServer(List<String> words) {
        Path directory = Path.of(words.get(0));
        try (Hotshelf shelf = Hotshelf.attach(directory, new Options().timeout(Duration.ofDays(1)));
                Hotshelf strict = Hotshelf.attach(directory, new Options().requireLive());
                Hotshelf remote = Calls.open(words.get(1))) {
            shelf.zincrby("z", 1, "a");
            for (String fate : List.of("freeze", "kill")) {
                ask(fate);
                inThreads(4, thread -> {
                    for (int i = 0; i < 10_000; i++) {
                        equal(1.0, shelf.zscore("z", "a"));
                    }
                }).join();
                try (Session session = shelf.session()) {
                    equal(1.0, session.call("ZSCORE", "z", "a"));
                }
            }
            equal(Hotshelf.Liveness.GONE, shelf.liveness());
            equal(116, thrown(UnavailableException.class, "gone", () -> strict.zscore("z", "a")).errno());
            thrown(UnavailableException.class, "", remote::dbsize);
            ask("start");
            equal(2.0, remote.zincrby("z", 1, "a"));
            equal(2.0, strict.zscore("z", "a"));
            equal(Hotshelf.Liveness.LIVE, shelf.liveness());
        }
    }
}
