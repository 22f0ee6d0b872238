package io.firn.publication;

import static java.util.Objects.requireNonNull;

import io.firn.document.StoredJson;
import io.firn.lease.Lease;
import io.firn.target.PublicationMethod;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** Writes manifests. Each write is one transaction that commits only under the epoch of the table's lease. */
@Component
class ManifestWrites {

    private final JdbcClient jdbc;

    private final List<AttemptObserver> observers;

    ManifestWrites(JdbcClient jdbc, List<AttemptObserver> observers) {
        this.jdbc = jdbc;
        this.observers = observers;
    }

    Manifest create(Lease lease, UUID id, UUID runId, StreamId stream, Decision decision, Lease streamLease) {
        return write(
                lease,
                stillHeld(streamLease),
                Manifest::from,
                jdbc.sql("""
                INSERT INTO attempts
                    (id, run_id, tap_id, source_table, target_id, physical_table, epoch, state, decision, outline, progress,
                     merges_range)
                VALUES (?, ?, ?, ?, ?, ?, ?, 'PREPARED', ?::json, ?::json, ?::json, ?) RETURNING *""")
                        .params(id, runId, stream.tapId(), stream.table().toString())
                        .params(decision.targetId(), decision.physicalTable(), lease.epoch())
                        .params(StoredJson.write(decision), StoredJson.write(Outline.Aim.of(decision)))
                        .param(StoredJson.write(Progress.NONE))
                        .param(decision.bookmark() == null
                                && decision.publication().method() == PublicationMethod.MERGE));
    }

    /** Makes the lease's holder the attempt's, and reads it as its last holder left it. That one may have left litter. */
    Manifest adopt(Lease lease, UUID id, Lease streamLease) {
        return write(
                lease,
                stillHeld(streamLease),
                Manifest::from,
                jdbc.sql("UPDATE attempts SET epoch = ?, sweep_at = clock_timestamp() WHERE id = ? RETURNING *")
                        .params(lease.epoch(), id));
    }

    /** @param alongside more writes for the same transaction */
    Manifest save(Lease lease, Manifest before, AttemptState state, Progress progress, Runnable alongside) {
        Manifest saved = write(
                lease,
                alongside,
                (row, number) ->
                        before.next(state, progress, row.getTimestamp(1).toInstant()),
                jdbc.sql("""
                UPDATE attempts
                SET state = :state, progress = :progress::json, needs_attention = :attention, updated_at = clock_timestamp(),
                    sweep_at = CASE WHEN :state = 'ABANDONED' THEN clock_timestamp() ELSE sweep_at END
                WHERE id = :id RETURNING updated_at""")
                        .param("state", state.name())
                        .param("progress", StoredJson.write(progress))
                        .param("attention", progress.attention() != null)
                        .param("id", before.id()));
        if (state == AttemptState.FINALIZED) {
            observers.forEach(observer -> observer.finalized(saved));
        }
        return saved;
    }

    void note(Lease lease, UUID id, String kind, String value) {
        lease.guard(() -> jdbc.sql("INSERT INTO attempt_journal (attempt_id, epoch, kind, value) VALUES (?, ?, ?, ?)")
                .params(id, lease.epoch(), kind, value.replace('\0', ' '))
                .update());
    }

    /** Joins the transaction, which then commits only under both epochs. */
    private static Runnable stillHeld(Lease lease) {
        return () -> lease.guard(() -> {});
    }

    private static Manifest write(
            Lease lease, Runnable alongside, RowMapper<Manifest> result, JdbcClient.StatementSpec statement) {
        AtomicReference<Manifest> written = new AtomicReference<>();
        lease.guard(() -> {
            alongside.run();
            written.set(statement.query(result).single());
        });
        return requireNonNull(written.get());
    }
}
