// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;

/**
 * A member of a sorted set.
 */
public record Scored(String member, double score) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Scored of(Object reply) {
        if (reply == null) {
            return null;
        }
        List<?> fields = (List<?>) reply;
        return new Scored(
                Decode.text(Decode.item(fields, 0)),
                Decode.real(Decode.item(fields, 1)));
    }
}
