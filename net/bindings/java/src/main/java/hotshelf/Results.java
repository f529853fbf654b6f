package hotshelf;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** What {@link Hotshelf#readMany} has read. */
public final class Results {
    private final Map<Read<?>, Object> replies;

    Results(List<Read<?>> reads, List<?> replied) {
        replies = new IdentityHashMap<>(reads.size());
        for (int i = 0; i < reads.size(); i++) {
            replies.put(reads.get(i), replied.get(i));
        }
    }

    /**
     * The reply to one of the reads.
     *
     * @throws HotshelfException if that read was refused, or has failed
     */
    public <T> T get(Read<T> read) {
        Object reply = replies.get(read);
        if (reply == null && !replies.containsKey(read)) {
            throw new IllegalArgumentException("that read was not in the batch");
        }
        return read.decode(Reply.orThrow(reply));
    }
}
