// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;

/**
 * A group on a board, and its size.
 */
public record Group(String name, long members) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Group of(Object reply) {
        if (reply == null) {
            return null;
        }
        List<?> fields = (List<?>) reply;
        return new Group(
                Decode.text(Decode.item(fields, 0)),
                Decode.integer(Decode.item(fields, 1)));
    }
}
