package hotshelf;

import java.time.Instant;
import java.util.Objects;
import java.util.Optional;

/** A todo that should be open, for {@link Hotshelf#reconcile}. With null, it keeps its deadline or its data. */
public record Desired(String ref, Instant due, String data) {
    private static final String KEEP = "-";

    /** The data cannot be "-", which TODO.SYNC takes to mean no change. */
    public Desired {
        Objects.requireNonNull(ref, "the ref is null");
        if (KEEP.equals(data)) {
            throw new IllegalArgumentException("the data '-' would mean no change");
        }
    }

    /** One that keeps both. */
    public Desired(String ref) {
        this(ref, null, null);
    }

    DesiredTodo toArgument() {
        return new DesiredTodo(ref, Optional.ofNullable(due), data == null ? KEEP : data);
    }
}
