package library;

import static library.Check.ask;
import static library.Check.equal;
import static library.Check.eventually;
import static library.Check.inThread;
import static library.Check.inThreads;
import static library.Check.thrown;

import hotshelf.EventConsumer;
import hotshelf.Hotshelf;
import hotshelf.Options;
import hotshelf.Read;
import hotshelf.Reads;
import hotshelf.Refusal;
import hotshelf.Results;
import hotshelf.Todo;
import hotshelf.UnavailableException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** TLS, tenants, a failover and shards. */
final class Networks {
    private Networks() {
    }

    /** A port, an authority, a certificate, its key, and the token of "fleet", which may write only todos. */
    static void secure(List<String> words) {
        int port = Integer.parseInt(words.get(0));
        String token = words.get(4);
        Supplier<Options> trusting = () -> new Options().tls(Path.of(words.get(1)));
        Supplier<Options> known = () -> trusting.get().certificate(Path.of(words.get(2)), Path.of(words.get(3)));
        try (Hotshelf shelf = Hotshelf.connect("127.0.0.1", port, known.get().tenant("fleet", token))) {
            shelf.todoDefine("k");
            inThreads(4, thread -> shelf.todoAdd("ann", "k", "ref " + thread)).join();
            equal(4, shelf.todoList("ann").size());
            thrown(Refusal.NoPerm.class, "", () -> shelf.boardDefine("b"));
        }
        thrown(Refusal.WrongPass.class, "", () -> Hotshelf.connect("127.0.0.1", port, known.get().tenant("fleet", "")));
        thrown(Refusal.NoAuth.class, "", () -> Hotshelf.connect("127.0.0.1", port, known.get()).dbsize());
        thrown(UnavailableException.class, "certificate",
                () -> Hotshelf.connect("127.0.0.1", port, new Options().tls()));
        for (Options options : List.of(trusting.get(), new Options())) {
            thrown(UnavailableException.class, "",
                    () -> Hotshelf.connect("127.0.0.1", port, options.tenant("fleet", token)));
        }
    }

    static void failover(List<String> words) {
        try (Hotshelf shelf = Hotshelf.connectCluster(words.get(0), new Options().timeout(Duration.ofMinutes(2)));
                EventConsumer consumer = shelf.consumer("todo", "archive")) {
            shelf.todoDefine("k");
            Set<String> seen = ConcurrentHashMap.newKeySet();
            CompletableFuture<Void> consuming =
                    inThread(() -> consumer.run((event, shard) -> seen.add(Todo.of(event.record()).ref())));
            AtomicInteger added = new AtomicInteger();
            AtomicBoolean stop = new AtomicBoolean();
            CompletableFuture<Void> writers = inThreads(3, thread -> {
                while (!stop.get()) {
                    String ref = "ref " + added.incrementAndGet();
                    equal(ref, shelf.todoAdd(ref, "k", ref).ref());
                }
            });
            eventually(() -> added.get() > 20 || writers.isDone());
            ask("kill");
            int before = added.get();
            eventually(() -> added.get() > before + 20 || writers.isDone());
            stop.set(true);
            writers.join();
            equal((long) added.get(), shelf.todoKinds().get(0).open());
            eventually(() -> seen.size() == added.get() || consuming.isDone());
            equal(added.get(), seen.size());
        }
    }

    static void shards(List<String> words) {
        try (Hotshelf shelf = Hotshelf.connectCluster(words.get(0));
                EventConsumer consumer = shelf.consumer("todo", "archive")) {
            equal(Set.of("a", "b"), Set.copyOf(shelf.shards()));
            shelf.todoDefine("k", with -> with.level("blocking"));
            inThreads(4, thread -> IntStream.range(10 * thread, 10 * thread + 10)
                    .forEach(i -> shelf.todoAdd("u" + i, "k", "r"))).join();
            equal(40L, shelf.todoKinds().get(0).open());
            List<Read<List<Todo>>> gates = IntStream.range(0, 40).mapToObj(i -> Reads.todoGate("u" + i, "go")).toList();
            Results results = shelf.readMany(gates);
            IntStream.range(0, 40).forEach(i -> equal("u" + i, results.get(gates.get(i)).get(0).user()));
            thrown(Refusal.CrossSlot.class, "", () -> shelf.rename("u1", "u2"));

            Map<String, String> homes = new ConcurrentHashMap<>();
            while (homes.size() < 40) {
                consumer.drain(Duration.ofMillis(100),
                        (event, shard) -> equal(null, homes.put(Todo.of(event.record()).user(), shard)));
            }
            equal(Set.of("a", "b"), Set.copyOf(homes.values()));
            for (String name : shelf.shards()) {
                try (Hotshelf shard = shelf.connectShard(name)) {
                    equal(Map.of("archive", 0L), shard.eventsInfo("todo").lag());
                    homes.forEach((user, home) -> {
                        if (home.equals(name)) {
                            equal(1, shard.todoList(user).size());
                        } else {
                            thrown(Refusal.Moved.class, "", () -> shard.todoList(user));
                        }
                    });
                }
            }
        }
    }
}
