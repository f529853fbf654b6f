package hotshelf;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Predicate;

/** The functions in jni/java_natives.c. Each array that they take is a Request, and each that they give a Reply. */
final class Native {
    /** In the order of C's {@code enum way}. */
    enum Way { ATTACH, CONNECT, CLUSTER, CLONE, SHARD }

    private static boolean isLoaded;

    private Native() {
    }

    /** Not in an initializer, whose failure would name its cause only the first time. */
    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        try {
            Path parent = Path.of(System.getProperty("hotshelf.tmpdir", System.getProperty("java.io.tmpdir")));
            Path directory = Files.createTempDirectory(parent, "hotshelf").toAbsolutePath();
            try {
                load(directory, "libhotshelf-client.so");
                load(directory, "libhotshelf-jni.so");
            } finally {
                Files.delete(directory);
            }
        } catch (IOException cause) {
            throw new UnsatisfiedLinkError("cannot unpack hotshelf's native libraries: " + cause);
        }
        isLoaded = true;
    }

    @SuppressWarnings("restricted")
    private static void load(Path directory, String name) throws IOException {
        String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + System.getProperty("os.arch");
        Path file = directory.resolve(name);
        try (InputStream packed = Native.class.getResourceAsStream(platform + "/" + name)) {
            if (packed == null) {
                throw new UnsatisfiedLinkError("this jar of hotshelf was not built for " + platform);
            }
            Files.copy(packed, file);
            System.load(file.toString());
        } finally {
            Files.deleteIfExists(file);
        }
    }

    /** The words are an address, a tenant, a token and the three files of TLS. It replies a handle's address. */
    static native byte[] open(int way, long origin, byte[] request, int size, int port, int timeoutMs,
            int maxStalenessMs, boolean requireLive, boolean tls);

    static native void close(long handle);

    /** Returns null if the reply has fitted in the request's array, whose length is {@code capacity}. */
    static native byte[] call(long handle, byte[] request, int size, int capacity);

    /** The same for {@code count} commands. It replies a list. */
    static native byte[] readMany(long handle, byte[] request, int size, int capacity, int count);

    static native byte[] shards(long handle);

    static native int liveness(long handle);

    /** The words are a topic and a consumer. The handler says whether it wants more. Returns null, or an error. */
    static native byte[] follow(long handle, byte[] request, int size, int idleMs, Predicate<byte[]> handler);
}
