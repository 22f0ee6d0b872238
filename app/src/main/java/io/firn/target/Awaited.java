package io.firn.target;

import io.firn.table.Range;
import org.jspecify.annotations.Nullable;

/**
 * The staged rows that the stream's next sync will bring, so that the table need not have them as they are.
 *
 * @param from they lie at or above its start; absent if they are all rows. A decimal range may be on numbers that are kept as a
 *     double or as text. Such text is rounded to the range's scale, and lies outside if the range's type cannot hold it.
 */
public record Awaited(@Nullable Range from) {

    public static final Awaited ALL = new Awaited(null);
}
