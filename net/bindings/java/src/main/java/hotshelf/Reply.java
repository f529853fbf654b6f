package hotshelf;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads a reply in the format of jni/java_arrays.h. */
final class Reply {
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final int NULL = 0;
    private static final int INTEGER = 1;
    private static final int BYTES = 2;
    private static final int REAL = 3;
    private static final int DECIMAL = 4;
    private static final int LIST = 5;
    private static final int MAP = 6;
    private static final int ERROR = 7;
    private static final int FAILURE = 8;

    private final byte[] bytes;
    private int at;

    private Reply(byte[] bytes) {
        this.bytes = bytes;
    }

    /** An error is returned as its exception. */
    static Object read(byte[] bytes) {
        return new Reply(bytes).value();
    }

    static Object orThrow(Object value) {
        if (value instanceof HotshelfException error) {
            throw error;
        }
        return value;
    }

    private Object value() {
        int type = bytes[at++];
        return switch (type) {
            case NULL -> null;
            case INTEGER -> Long.valueOf(int64());
            case BYTES -> text();
            case REAL -> Double.valueOf(Double.longBitsToDouble(int64()));
            case DECIMAL -> BigDecimal.valueOf(int64(), bytes[at++]);
            case LIST -> list(int32());
            case MAP -> map(int32());
            case ERROR -> Refusal.of(text());
            case FAILURE -> new UnavailableException(int32(), text());
            default -> throw new IllegalStateException("the native library gave a value of type " + type);
        };
    }

    private List<Object> list(int count) {
        List<Object> items = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            items.add(value());
        }
        return items;
    }

    private Map<String, Object> map(int count) {
        Map<String, Object> fields = new LinkedHashMap<>(2 * count);
        for (int i = 0; i < count; i++) {
            fields.put(String.valueOf(value()), value());
        }
        return fields;
    }

    private String text() {
        int size = int32();
        at += size;
        return Text.of(bytes, at - size, size);
    }

    private int int32() {
        at += Integer.BYTES;
        return (int) Request.INT.get(bytes, at - Integer.BYTES);
    }

    private long int64() {
        at += Long.BYTES;
        return (long) LONG.get(bytes, at - Long.BYTES);
    }
}
