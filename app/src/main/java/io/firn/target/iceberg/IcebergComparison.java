package io.firn.target.iceberg;

import io.firn.staging.Part;
import io.firn.target.Assignment;
import io.firn.target.Awaited;
import io.firn.target.Comparison;
import io.firn.target.Diff;
import io.firn.target.Publication;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** Compares parts with one version of a table. Data files never change, so to remember the version is to pin it. */
final class IcebergComparison implements Comparison {

    private final AttemptTable table;
    private final Assignment holder;
    private final DuckDb duckDb;
    private @Nullable TableVersion pinned;

    IcebergComparison(AttemptTable table, Assignment holder, DuckDb duckDb) {
        this.table = table;
        this.holder = holder;
        this.duckDb = duckDb;
    }

    @Override
    public void pin() {
        pinned = LakeErrors.get("read " + holder.publication().table(), table::loadOrDraft);
    }

    @Override
    public Diff compare(List<Part> parts, @Nullable Awaited awaited) {
        Publication publication = holder.publication();
        return LakeErrors.get("compare " + publication.table(), () -> {
            TableVersion version = pinned == null ? table.loadOrDraft() : pinned;
            TableMetadata evolved = Schemas.evolve(version.metadata(), publication, holder.layout());
            List<DataFile> staged = ParquetFiles.describe(
                    evolved, version.files(), PartPlace.of(holder, evolved), parts, holder.handover());
            try (Workshop workshop = new Workshop(version.files(), holder.handover(), holder.scratch())) {
                TableMetadata widened = new ColumnRewrite(version, holder).applyTo(evolved, workshop);
                return new Differences(
                                workshop,
                                new NextVersion(widened, version.files()).table(),
                                publication,
                                new RowQueries(duckDb, workshop, evolved.schema(), List.of()),
                                staged,
                                awaited)
                        .diff();
            }
        });
    }
}
