// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * What is frozen of a board: a whole period, or some top rows. These may be null: period.
 */
public record FrozenCopy(boolean whole, String period, long members) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static FrozenCopy of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new FrozenCopy(
                Decode.bool(fields.get("whole")),
                Decode.text(fields.get("period")),
                Decode.integer(fields.get("members")));
    }
}
