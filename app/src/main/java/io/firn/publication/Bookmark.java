package io.firn.publication;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.firn.table.LogMark;
import io.firn.table.TableSchema;
import java.time.Instant;
import java.util.Set;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * How far a stream is replicated.
 *
 * @param asOf the table holds the source's rows as of this instant of the source's clock
 * @param settings those under which the table's rows were written, and which a change of makes them all wrong
 * @param schema the columns as they were last published. It and the instant are unknown if a user gave the
 *     position.
 */
public record Bookmark(
        @Nullable Instant asOf,
        SortedMap<String, String> settings,
        @Nullable TableSchema schema,
        @Nullable LogMark log,
        @Nullable KeyMark key,
        @Nullable RecordMark records) {

    /**
     * Where a stream of records stands.
     *
     * @param batch names the records that were last published, so that whoever retries can tell that they were
     * @param version the greatest that the stream has had
     * @param mixed whether the table may also hold rows of earlier versions, of which nobody has been warned
     * @param position the source's own, if it keeps one for each stream
     * @param hasRecords whether any record of the stream has been published
     * @param doubted whether the source may be amid a version that the table has not seen, because a user gave its checkpoint
     *     or that has passed records which went elsewhere. It holds until the stream next tells its version.
     */
    public record RecordMark(
            String batch,
            @Nullable Long version,
            boolean mixed,
            @Nullable String position,
            boolean hasRecords,
            boolean doubted) {

        /** A position that no batch led to: a user gave it, or the rows before it were streamed. */
        public static RecordMark at(String position) {
            return new RecordMark("", null, false, position, true, false);
        }

        /** Whether the source's position comes from a user, and not from the last batch. */
        @JsonIgnore
        public boolean isGiven() {
            return doubted || batch.isEmpty();
        }
    }

    /**
     * Where an INCREMENTAL stream stands.
     *
     * @param value the watermark, from which the next sync reads: no row below it can still be committed. It is absent while
     *     all rows have to be read.
     * @param ties how many rows were at or above the watermark, or had no key
     * @param digest of those rows, which shows whether they have changed when they are read again
     * @param pending a later watermark that is not yet safe
     */
    public record KeyMark(
            String column,
            @Nullable String value,
            long ties,
            long digest,
            @Nullable PendingWatermark pending) {

        public static KeyMark at(String column, @Nullable String value) {
            return new KeyMark(column, value, 0, 0, null);
        }
    }

    /**
     * A key that becomes the watermark once no transaction can commit a row below it.
     *
     * @param seenAt when it was the table's greatest, by the source's clock
     * @param transactions the ids of those that were open then; absent if the source hid them
     */
    public record PendingWatermark(
            String value, Instant seenAt, @Nullable Set<String> transactions) {}

    public Bookmark at(@Nullable LogMark newLog, @Nullable KeyMark newKey) {
        return new Bookmark(asOf, settings, schema, newLog, newKey, records);
    }

    public Bookmark currentAt(@Nullable Instant instant) {
        return new Bookmark(instant, settings, schema, log, key, records);
    }

    public Bookmark doubting(boolean doubted) {
        return records == null
                ? this
                : at(new RecordMark(
                        records.batch(),
                        records.version(),
                        records.mixed(),
                        records.position(),
                        records.hasRecords(),
                        doubted));
    }

    public Bookmark at(RecordMark mark) {
        return new Bookmark(asOf, settings, schema, log, key, mark);
    }
}
