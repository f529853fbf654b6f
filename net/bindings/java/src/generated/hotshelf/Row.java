// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;

/**
 * A member's place in a list. It has metrics only if they were asked for. These may be null: score, metrics.
 */
public record Row(long rank, String member, BigDecimal score, Map<String, BigDecimal> metrics) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Row of(Object reply) {
        if (reply == null) {
            return null;
        }
        List<?> fields = (List<?>) reply;
        return new Row(
                Decode.integer(Decode.item(fields, 0)),
                Decode.text(Decode.item(fields, 1)),
                Decode.decimal(Decode.item(fields, 2)),
                Decode.map(Decode.item(fields, 3), item1 -> Decode.decimal(item1)));
    }
}
