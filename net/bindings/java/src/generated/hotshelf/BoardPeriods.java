// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * A board's current period, what is frozen, and the ended periods that it keeps. These may be null: frozen.
 */
public record BoardPeriods(String zone, PeriodSize current, FrozenCopy frozen, List<PeriodSize> ended) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static BoardPeriods of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new BoardPeriods(
                Decode.text(fields.get("zone")),
                PeriodSize.of(fields.get("current")),
                FrozenCopy.of(fields.get("frozen")),
                Decode.list(fields.get("ended"), item1 -> PeriodSize.of(item1)));
    }
}
