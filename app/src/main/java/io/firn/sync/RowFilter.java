package io.firn.sync;

import io.firn.source.Selection;
import io.firn.table.Range;
import org.jspecify.annotations.Nullable;

/** The rows of a snapshot that a load reads. Without a range they are all rows. */
record RowFilter(@Nullable Range range, Selection.Rows rows) {

    static RowFilter of(@Nullable Range range) {
        return new RowFilter(range, Selection.Rows.IN_RANGE);
    }
}
