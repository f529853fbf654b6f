// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.util.Map;

/**
 * A member's rank, out of the total. These may be null: score, group.
 */
public record Standing(long rank, BigDecimal score, long total, String group, Map<String, BigDecimal> metrics) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Standing of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Standing(
                Decode.integer(fields.get("rank")),
                Decode.decimal(fields.get("score")),
                Decode.integer(fields.get("total")),
                Decode.text(fields.get("group")),
                Decode.map(fields.get("metrics"), item1 -> Decode.decimal(item1)));
    }
}
