package io.firn.sync;

import io.firn.problem.ErrorCode;
import io.firn.problem.Problem;
import io.firn.publication.Manifest;
import io.firn.publication.Planner;
import io.firn.target.TableState;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Rows that only the target still has: those that were deleted softly, and those of an INCREMENTAL table that the source has
 * purged. A reload that nobody asked for must not remove them.
 */
final class RetainedRows {

    private RetainedRows() {}

    /** Whether a load of the whole table is part of a routine sync, and the table may have such rows. */
    static boolean areAtRisk(Load load, Planner.Facts facts, Supplier<Optional<Manifest>> lastPublication) {
        TableState found = facts.found();
        if (load.request().kind() != SyncRequest.Kind.SYNC
                || load.slice() != null
                || found == null
                || Objects.equals(found.rows(), 0L)) {
            return false;
        }
        boolean softDeletes = !load.tap().hardDelete();
        return switch (load.stream().replication().method()) {
            case LOG_BASED -> softDeletes;
            case INCREMENTAL -> softDeletes || !facts.takesOver();
            // It has such rows only if it had another method before.
            case FULL_TABLE ->
                softDeletes
                        && lastPublication
                                .get()
                                .map(Manifest::publication)
                                .filter(last -> last.changes() != null
                                        && !last.schema().key().isEmpty())
                                .isPresent();
        };
    }

    static Problem refusal(Load load) {
        return ErrorCode.RELOAD_WOULD_LOSE_ROWS.problem(
                "%s has to be replaced, because its masks, exclusions, key, types or database have changed. That would remove %s, which the source cannot give back. Copy those elsewhere if you need them, then start a run with force: true; or undo the change."
                        .formatted(
                                load.stream().target(),
                                load.tap().hardDelete()
                                        ? "any rows that were deleted at the source and that INCREMENTAL has kept"
                                        : "its softly deleted rows"));
    }
}
