package hotshelf;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;

/** Writes commands in the format of jni/java_arrays.h. */
final class Request {
    static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.nativeOrder());

    /** Of a whole batch. The C library has a lower limit for each command. */
    private static final int BYTES_MAX = 64 << 20;
    private static final int DIGITS_MAX = 1000;

    private final byte[] usual = new byte[4096];
    private byte[] bytes = usual;
    private int size;

    byte[] bytes() {
        return bytes;
    }

    int size() {
        return size;
    }

    void clear() {
        if (bytes != usual) {
            bytes = usual;
        }
        size = 0;
    }

    void command(String name, Object[] arguments) {
        count(1 + arguments.length);
        name(Objects.requireNonNull(name, "the command is null"));
        for (Object argument : arguments) {
            argument(argument);
        }
    }

    void count(int words) {
        reserve(Integer.BYTES);
        INT.set(bytes, size, words);
        size += Integer.BYTES;
    }

    /** A word that C reads up to its NUL. It may be null. */
    void name(String text) {
        if (text == null) {
            count(-1);
        } else if (text.indexOf(0) >= 0) {
            throw new IllegalArgumentException("a command, a topic, an address or an option cannot contain NUL");
        } else {
            text(text);
        }
    }

    void argument(Object value) {
        if (value instanceof String text) {
            text(text);
        } else if (value instanceof byte[] raw) {
            word(raw);
        } else {
            try {
                text(textOf(Objects.requireNonNull(value, "an argument is null")));
            } catch (ArithmeticException overflow) {
                throw new IllegalArgumentException(value + " has too many milliseconds", overflow);
            }
        }
    }

    private static String textOf(Object value) {
        if (value instanceof Long || value instanceof Integer || value instanceof Short
                || value instanceof BigInteger) {
            return value.toString();
        } else if (value instanceof BigDecimal decimal) {
            return Math.abs((long) decimal.scale()) > DIGITS_MAX ? decimal.toString() : decimal.toPlainString();
        } else if (value instanceof Double || value instanceof Float) {
            return Double.isFinite(((Number) value).doubleValue())
                    ? new BigDecimal(value.toString()).stripTrailingZeros().toPlainString()
                    : value.toString().replace("Infinity", "inf");
        } else if (value instanceof Instant time) {
            return Long.toString(time.toEpochMilli());
        } else if (value instanceof Duration duration) {
            return duration.toMillis() + "ms";
        }
        throw new IllegalArgumentException("an argument must be a string, bytes, a number, an Instant or a Duration, "
                + "and not a " + value.getClass().getName());
    }

    private void text(String text) {
        int length = text.length();
        reserve(Integer.BYTES + 1L + length);
        byte[] out = bytes;
        int start = size + Integer.BYTES;
        int seen = 0;
        for (int i = 0; i < length; i++) {
            char each = text.charAt(i);
            out[start + i] = (byte) each;
            seen |= each;
        }
        if (seen < 0x80) {
            endWord(length);
        } else {
            word(Text.bytes(text));
        }
    }

    private void word(byte[] raw) {
        reserve(Integer.BYTES + 1L + raw.length);
        System.arraycopy(raw, 0, bytes, size + Integer.BYTES, raw.length);
        endWord(raw.length);
    }

    private void endWord(int length) {
        INT.set(bytes, size, length);
        size += Integer.BYTES + length;
        bytes[size++] = 0;
    }

    private void reserve(long more) {
        if (more <= bytes.length - size) {
            return;
        }
        if (size + more > BYTES_MAX) {
            throw Refusal.of("TOO_LARGE a request may have 4 MiB, and a batch 64 MiB");
        }
        bytes = Arrays.copyOf(bytes, (int) Math.min(BYTES_MAX, 2 * (size + more)));
    }
}
