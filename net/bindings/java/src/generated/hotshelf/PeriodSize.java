// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * A period of a board, and its number of members. These may be null: period.
 */
public record PeriodSize(String period, long members) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static PeriodSize of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new PeriodSize(
                Decode.text(fields.get("period")),
                Decode.integer(fields.get("members")));
    }
}
