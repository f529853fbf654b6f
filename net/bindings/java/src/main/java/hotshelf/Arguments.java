package hotshelf;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What the typed methods build their words with. Words may lie in nested arrays until they are flattened. */
final class Arguments {
    static final Object[] NONE = {};

    private Arguments() {
    }

    static Object[] of(String keyword, Object values) {
        return new Object[] {keyword, values};
    }

    static Object flag(String keyword, boolean isGiven) {
        return isGiven ? keyword : NONE;
    }

    static <T> Object[] each(List<T> items, Function<T, Object> words) {
        return items.stream().map(words).toArray();
    }

    static Object[] counted(Object[] items) {
        return new Object[] {items.length, items};
    }

    static Object[] pairs(Map<?, ?> map) {
        return map.entrySet().stream().map(pair -> new Object[] {pair.getKey(), pair.getValue()}).toArray();
    }

    static String commas(List<String> names) {
        for (String name : names) {
            if (name.contains(",")) {
                throw new IllegalArgumentException("a name in this list cannot contain a comma: " + name);
            }
        }
        return String.join(",", names);
    }

    static Object[] flatten(Object[] nested) {
        List<Object> words = new ArrayList<>();
        flatten(nested, words);
        return words.toArray();
    }

    private static void flatten(Object[] nested, List<Object> words) {
        for (Object each : nested) {
            if (each instanceof Object[] inner) {
                flatten(inner, words);
            } else {
                words.add(each);
            }
        }
    }
}
