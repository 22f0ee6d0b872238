package io.firn.staging;

import io.firn.table.Adjustments;
import java.util.Set;

/** Turns JSON text into what a part holds for it. An instance serves one thread and reuses its buffers. */
sealed interface JsonEncoding permits JsonText, VariantEncoder {

    static JsonEncoding of(PartLayout.Json form) {
        return switch (form) {
            case VARIANT -> new VariantEncoder();
            case TEXT -> new JsonText();
        };
    }

    /**
     * Adds a document, given as valid UTF-8, to a column.
     *
     * @return the length of the text that the target gets
     * @throws JsonScanner.Malformed if it is not JSON
     */
    int write(byte[] json, int offset, int length, PartFile file, int column);

    /** What was done to numbers and repeated keys that could not be kept, until the caller clears it. */
    Set<Adjustments.Change> changes();
}
