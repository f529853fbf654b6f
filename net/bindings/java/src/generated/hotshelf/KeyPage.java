// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;

/**
 * Some keys, and the cursor from which to go on, which is 0 at the end.
 */
public record KeyPage(String cursor, List<String> keys) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static KeyPage of(Object reply) {
        if (reply == null) {
            return null;
        }
        List<?> fields = (List<?>) reply;
        return new KeyPage(
                Decode.text(Decode.item(fields, 0)),
                Decode.list(Decode.item(fields, 1), item1 -> Decode.text(item1)));
    }
}
