// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * A range of slots that has one offset.
 */
public record SlotRange(long first, long last, long offset) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static SlotRange of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new SlotRange(
                Decode.integer(fields.get("first")),
                Decode.integer(fields.get("last")),
                Decode.integer(fields.get("offset")));
    }
}
