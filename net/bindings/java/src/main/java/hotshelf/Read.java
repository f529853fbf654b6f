package hotshelf;

import java.util.function.Function;

/**
 * A read for {@link Hotshelf#readMany}. {@link Reads} makes the typed ones. It can be used again, and by any thread.
 *
 * @param <T> the type of its reply
 */
public final class Read<T> {
    private final String command;
    private final Object[] arguments;
    private final Function<Object, T> decode;

    Read(String command, Object[] arguments, Function<Object, T> decode) {
        this.command = command;
        this.arguments = arguments;
        this.decode = decode;
    }

    /** Any read, with its arguments and its reply as in {@link Hotshelf#call}. */
    public static Read<Object> of(String command, Object... arguments) {
        return new Read<>(command, arguments.clone(), Function.identity());
    }

    String command() {
        return command;
    }

    Object[] arguments() {
        return arguments;
    }

    T decode(Object reply) {
        return decode.apply(reply);
    }
}
