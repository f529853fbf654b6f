// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * A source's offsets by partition, and its dead letters.
 */
public record Source(Map<String, Long> offsets, long letters, long letterBytes) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Source of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Source(
                Decode.map(fields.get("offsets"), item1 -> Decode.integer(item1)),
                Decode.integer(fields.get("letters")),
                Decode.integer(fields.get("letter_bytes")));
    }
}
