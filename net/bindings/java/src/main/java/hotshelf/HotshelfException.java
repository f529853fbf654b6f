package hotshelf;

/** A command has not succeeded: it is a {@link Refusal}, or an {@link UnavailableException}. */
public abstract class HotshelfException extends RuntimeException {
    private static final long serialVersionUID = 1;

    HotshelfException(String message) {
        super(message);
    }
}
