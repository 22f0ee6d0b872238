package io.firn.target;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.firn.table.ChangeColumns;
import io.firn.table.MetadataColumns;
import io.firn.table.Range;
import io.firn.table.TableName;
import io.firn.table.TableSchema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A decided change to one table. The manifest keeps it, so every holder of the attempt works from the same decision.
 *
 * @param table the stored name
 * @param schema the rows, with the metadata columns, in the source's spelling
 * @param shape the same columns in the same order, as the target stores them
 * @param addedColumns the names in {@code shape} that the table lacks, for the methods that add columns
 * @param range the rows that were selected; a {@link PublicationMethod#MERGE} has either this or {@code changes}
 * @param changes present for an {@link PublicationMethod#APPEND}, a repair and a merge of changes
 * @param planned the table that the decision was made on; absent for {@link PublicationMethod#CREATE}
 * @param readers the roles that get SELECT on the published table
 * @param erasesHistory whether the table's earlier versions hold values that a new mask or exclusion hides
 */
public record Publication(
        TableName table,
        TableFormat format,
        TableSchema schema,
        TableShape shape,
        PublicationMethod method,
        List<String> addedColumns,
        @Nullable Range range,
        @Nullable Changes changes,
        @Nullable TableState planned,
        List<String> readers,
        @Nullable Archive archive,
        @JsonSetter(nulls = Nulls.AS_EMPTY) boolean erasesHistory) {

    /** A publication that leaves the table's earlier versions to their usual retention. */
    public Publication(
            TableName table,
            TableFormat format,
            TableSchema schema,
            TableShape shape,
            PublicationMethod method,
            List<String> addedColumns,
            @Nullable Range range,
            @Nullable Changes changes,
            @Nullable TableState planned,
            List<String> readers,
            @Nullable Archive archive) {
        this(table, format, schema, shape, method, addedColumns, range, changes, planned, readers, archive, false);
    }

    /**
     * The same change, after which the target {@linkplain Publisher.Finalization#ERASE_HISTORY erases the table's earlier
     * versions} if it can, and otherwise {@linkplain Destination#retainedHistory says how long it keeps them}. The rows and
     * columns that the change itself keeps are not touched, so it must be one that replaces all the raw values.
     */
    public Publication erasingHistory() {
        return new Publication(
                table, format, schema, shape, method, addedColumns, range, changes, planned, readers, archive, true);
    }

    /** The same change, with other settings for what follows it. */
    public Publication finalizedFor(List<String> newReaders, @Nullable Archive newArchive) {
        return new Publication(
                table,
                format,
                schema,
                shape,
                method,
                addedColumns,
                range,
                changes,
                planned,
                newReaders,
                newArchive,
                erasesHistory);
    }

    /** The stored columns of the source's own values, which come before the metadata columns. */
    public List<TableShape.Field> sourceColumns() {
        return shape.columns().subList(0, shape.columns().size() - MetadataColumns.ALL.size());
    }

    /** The columns of the parts, which for a merge of changes end with the {@link ChangeColumns}. */
    public TableSchema stagedSchema() {
        return changes != null && method == PublicationMethod.MERGE
                ? ChangeColumns.appendTo(schema, changes.withUnchanged())
                : schema;
    }

    /**
     * Where copies of the parts are kept: under {@code <prefix>/<tap>/<source table>/}.
     *
     * @param bucket absent for the staging bucket
     */
    public record Archive(@Nullable String bucket, String prefix, String tap, TableName source) {}
}
