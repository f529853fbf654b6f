// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * How many todos a user has, how many of them block something, and some of them.
 */
public record Explanation(long total, long blocking, List<ExplainedTodo> todos) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Explanation of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Explanation(
                Decode.integer(fields.get("total")),
                Decode.integer(fields.get("blocking")),
                Decode.list(fields.get("todos"), item1 -> ExplainedTodo.of(item1)));
    }
}
