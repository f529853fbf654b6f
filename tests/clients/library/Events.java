package library;

import static library.Check.ask;
import static library.Check.equal;
import static library.Check.eventually;
import static library.Check.inThread;
import static library.Check.thrown;

import hotshelf.EventConsumer;
import hotshelf.Hotshelf;
import hotshelf.Refusal;
import hotshelf.Todo;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** The event consumer. */
final class Events {
    private Events() {
    }

    private static Long position(Hotshelf shelf) {
        return shelf.eventsInfo("todo").consumers().getOrDefault("archive", 0L);
    }

    static void consume(List<String> words) {
        try (Hotshelf shelf = Calls.open(words.get(0))) {
            shelf.todoDefine("k");
            List.of("a", "b", "c").forEach(ref -> shelf.todoAdd("ann", "k", ref));
            List<String> seen = new CopyOnWriteArrayList<>();
            EventConsumer consumer = shelf.consumer("todo", "archive");
            thrown(ArithmeticException.class, "planted", () -> consumer.run((event, shard) -> {
                equal(true, position(shelf) < event.id());
                equal(null, shard);
                thrown(IllegalStateException.class, "already", () -> consumer.run((inner, innerShard) -> { }));
                if (event.id() == 3) {
                    throw new ArithmeticException("planted");
                }
            }));
            equal(2L, position(shelf));

            EventConsumer.Handler keep = (event, shard) -> seen.add(Todo.of(event.record()).ref());
            consumer.drain(Duration.ZERO, keep);
            equal(List.of("c"), seen);
            equal(3L, position(shelf));

            CompletableFuture<Void> running = inThread(() -> consumer.run(keep));
            ask("kill");
            ask("start");
            shelf.todoAdd("ann", "k", "d");
            eventually(() -> position(shelf) == 4 || running.isDone());
            consumer.close();
            running.join();
            equal(List.of("c", "d"), seen);
            thrown(IllegalStateException.class, "closed", () -> consumer.run(keep));

            List.of("e", "f").forEach(ref -> shelf.todoAdd("ann", "k", ref));
            EventConsumer second = shelf.consumer("todo", "archive");
            second.run((event, shard) -> second.close());
            equal(5L, position(shelf));
            try (EventConsumer third = shelf.consumer("todo", "archive");
                    EventConsumer wrong = shelf.consumer("no topic", "archive")) {
                third.run((event, shard) -> Thread.currentThread().interrupt());
                equal(true, Thread.interrupted());
                equal(6L, position(shelf));
                thrown(Refusal.Invalid.class, "", () -> wrong.run(keep));
            }

            EventConsumer patient = shelf.consumer("board", "archive");
            CompletableFuture<Void> draining = inThread(() -> patient.drain(Duration.ofDays(1), keep));
            eventually(() -> shelf.eventsInfo("board").consumers().containsKey("archive") || draining.isDone());
            patient.close();
            draining.join();
        }
    }
}
