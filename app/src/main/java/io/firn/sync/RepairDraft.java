package io.firn.sync;

import io.firn.problem.ErrorCode;
import io.firn.source.Projection;
import io.firn.table.MetadataColumns;
import io.firn.table.Range;
import io.firn.target.Changes;
import io.firn.target.Destination;
import io.firn.target.Publication;
import io.firn.target.PublicationMethod;
import java.time.Instant;

/** Plans a repair. It treats the table's columns as a batch of changes does, so it never drops one or replaces the table. */
final class RepairDraft {

    private RepairDraft() {}

    /** It has no blockers. */
    static Drafts.Draft of(Drafts drafts, Load load, Projection projection, Destination destination) {
        SyncRequest.Slice slice = load.slice();
        Range range = slice == null ? null : projection.range(slice.column(), slice.start(), slice.end());
        Drafts.Draft draft = drafts.changes(
                        new Drafts.Offer(load.tap(), load.stream(), projection, load.takeOver()),
                        null,
                        false,
                        destination)
                .unblocked();
        Publication merge = draft.publication();
        Changes columns = merge.changes();
        if (columns == null) {
            throw ErrorCode.NEEDS_FULL_SYNC.exception(
                    "The target has no table %s to compare with. Run a sync, which loads it.".formatted(merge.table()));
        }
        String markedAt = load.tap().hardDelete() ? null : MetadataColumns.deletedAt(Instant.now());
        Publication repair = new Publication(
                merge.table(),
                merge.format(),
                merge.schema(),
                merge.shape(),
                PublicationMethod.REPAIR,
                merge.addedColumns(),
                range,
                new Changes(true, markedAt, false, columns.widened(), columns.versioned(), columns.unmanagedColumns()),
                merge.planned(),
                merge.readers(),
                merge.archive());
        return new Drafts.Draft(
                        projection,
                        repair,
                        draft.change(),
                        draft.takesOver(),
                        load.stream().masks().blockers(projection.schema(), range))
                .unblocked();
    }
}
