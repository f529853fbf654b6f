// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.util.Map;

/**
 * A member's rank in one period. These may be null: period, score, group.
 */
public record PastStanding(String period, long rank, BigDecimal score, long total, String group) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static PastStanding of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new PastStanding(
                Decode.text(fields.get("period")),
                Decode.integer(fields.get("rank")),
                Decode.decimal(fields.get("score")),
                Decode.integer(fields.get("total")),
                Decode.text(fields.get("group")));
    }
}
