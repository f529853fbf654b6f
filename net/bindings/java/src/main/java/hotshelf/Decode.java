package hotshelf;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Turns the parts of a generic reply into the types of the typed methods. Null stays null. */
final class Decode {
    private Decode() {
    }

    static Object any(Object value) {
        return value;
    }

    static String text(Object value) {
        return (String) value;
    }

    static Long integer(Object value) {
        return (Long) value;
    }

    static Boolean bool(Object value) {
        return value == null ? null : Boolean.valueOf((Long) value != 0);
    }

    static Instant time(Object value) {
        return value == null ? null : Instant.ofEpochMilli((Long) value);
    }

    static Duration duration(Object value) {
        return value == null ? null : Duration.ofMillis((Long) value);
    }

    static BigDecimal decimal(Object value) {
        return value instanceof Long whole ? BigDecimal.valueOf(whole) : (BigDecimal) value;
    }

    static Double real(Object value) {
        return (Double) value;
    }

    static Object item(List<?> items, int index) {
        return index < items.size() ? items.get(index) : null;
    }

    static <T> List<T> list(Object value, Function<Object, T> decode) {
        if (value == null) {
            return null;
        }
        List<?> items = (List<?>) value;
        if (items.isEmpty()) {
            return List.of();
        }
        List<T> decoded = new ArrayList<>(items.size());
        for (Object item : items) {
            decoded.add(decode.apply(item));
        }
        return Collections.unmodifiableList(decoded);
    }

    static <T> Map<String, T> map(Object value, Function<Object, T> decode) {
        if (value == null) {
            return null;
        }
        Map<String, T> decoded = new LinkedHashMap<>();
        ((Map<?, ?>) value).forEach((key, item) -> decoded.put((String) key, decode.apply(item)));
        return Collections.unmodifiableMap(decoded);
    }
}
