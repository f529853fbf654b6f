package hotshelf;

/**
 * No answer could be had: the connection failed, the time ran out, or the data is too stale to read. A write may or may
 * not have happened. The next call reconnects.
 */
public final class UnavailableException extends HotshelfException {
    static final int EINTR = 4;
    static final int ETIMEDOUT = 110;
    private static final long serialVersionUID = 1;

    private final int errno;

    UnavailableException(int errno, String message) {
        super(message);
        this.errno = errno;
    }

    /** Linux's number for the cause, such as 110 for ETIMEDOUT or 116 for ESTALE. */
    public int errno() {
        return errno;
    }
}
