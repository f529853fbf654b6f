// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;
import java.util.Optional;

/**
 * An argument of several values.
 *
 * @param ref Your name for the todo. It may be listed only once.
 * @param due Its deadline, or - to keep the current one or use the kind's TTL. An empty Optional sends -.
 * @param data Its data, of up to 4 KiB, or - to keep the current data.
 */
public record DesiredTodo(String ref, Optional<Instant> due, String data) {
    Object[] words() {
        return new Object[] {ref, due.isEmpty() ? "-" : due.get(), data};
    }
}
