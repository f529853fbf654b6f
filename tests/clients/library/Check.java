package library;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;

/** Check CLASS.METHOD WORD...: runs one check of the Java library for tests/system/test_java.py. */
final class Check {
    private static final BufferedReader INPUT =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    private Check() {
    }

    public static void main(String[] words) throws ReflectiveOperationException {
        String[] name = words[0].split("\\.");
        Class.forName("library." + name[0]).getDeclaredMethod(name[1], List.class)
                .invoke(null, List.of(words).subList(1, words.length));
        System.out.println("passed");
    }

    /** Has the test do something to its servers, and waits until it has. */
    static void ask(String action) {
        System.out.println(action);
        try {
            equal("done", INPUT.readLine());
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static void equal(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("expected " + expected + ", but got " + actual);
        }
    }

    static <T extends RuntimeException> T thrown(Class<T> type, String message, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException error) {
            if (type.isInstance(error) && String.valueOf(error.getMessage()).contains(message)) {
                return type.cast(error);
            }
            throw new AssertionError("expected " + type + " with " + message, error);
        }
        throw new AssertionError("expected " + type + ", but nothing was thrown");
    }

    static void eventually(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(2_000_000);
        }
    }

    static CompletableFuture<Void> inThread(Runnable action) {
        return CompletableFuture.runAsync(action, task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            thread.start();
        });
    }

    static CompletableFuture<Void> inThreads(int count, IntConsumer action) {
        List<CompletableFuture<Void>> all = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            all.add(inThread(() -> action.accept(number)));
        }
        return CompletableFuture.allOf(all.toArray(new CompletableFuture<?>[0]));
    }
}
