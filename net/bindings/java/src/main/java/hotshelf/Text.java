package hotshelf;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/**
 * Names and data are any bytes, and Java sees them as strings with nothing lost. They are decoded as UTF-8, and each
 * byte that is not valid there becomes one of the lone surrogates U+DC80 to U+DCFF.
 */
public final class Text {
    private static final int ESCAPE = 0xDC00;

    private Text() {
    }

    /** The string that stands for these bytes. */
    public static String of(byte[] bytes) {
        return of(bytes, 0, bytes.length);
    }

    static String of(byte[] bytes, int offset, int size) {
        String text = new String(bytes, offset, size, UTF_8);
        if (text.indexOf('\uFFFD') < 0) {
            return text;
        }
        ByteBuffer in = ByteBuffer.wrap(bytes, offset, size);
        CharBuffer out = CharBuffer.allocate(size);
        CharsetDecoder decoder = UTF_8.newDecoder();
        while (decoder.decode(in, out, true).isError()) {
            out.put((char) (ESCAPE + (in.get() & 0xFF)));
        }
        return out.flip().toString();
    }

    /**
     * The bytes that this string stands for.
     *
     * @throws IllegalArgumentException for a lone surrogate that stands for no byte
     */
    public static byte[] bytes(String text) {
        ByteArrayOutputStream out = new ByteArrayOutputStream(text.length());
        int start = 0;
        for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
            int point = text.codePointAt(at);
            if (point >= ESCAPE + 0x80 && point <= ESCAPE + 0xFF) {
                out.writeBytes(text.substring(start, at).getBytes(UTF_8));
                out.write(point - ESCAPE);
                start = at + 1;
            } else if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
                throw new IllegalArgumentException("the text has half of a surrogate pair at index " + at);
            }
        }
        out.writeBytes(text.substring(start).getBytes(UTF_8));
        return out.toByteArray();
    }
}
