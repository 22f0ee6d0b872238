package io.firn.sync;

import static java.util.Objects.requireNonNull;

import io.firn.lease.Lease;
import io.firn.problem.ErrorCode;
import io.firn.problem.Failures;
import io.firn.problem.FirnException;
import io.firn.problem.HaltedException;
import io.firn.problem.Problem;
import io.firn.problem.Warning;
import io.firn.publication.AttemptState;
import io.firn.publication.Bookmark;
import io.firn.publication.Bookmarks;
import io.firn.publication.Manifest;
import io.firn.publication.StreamId;
import io.firn.publication.Turn;
import io.firn.registry.Replication;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.run.ActiveRun;
import io.firn.run.Order;
import io.firn.run.Retries;
import io.firn.run.RunStatus;
import io.firn.run.RunTable;
import io.firn.state.Continuity;
import io.firn.table.TableName;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The steps of one sync run on one pod. */
public record Sync(
        ActiveRun run, Supplier<Tap> current, SyncRequest request, Retries.Budget retries, SyncJob.Services services) {

    public static final Warning PAUSED = Warning.of("stream_paused", "The stream is paused, so the run has left it.");

    static Map<TableName, TableName> targetsBySource(List<TapStream> streams) {
        Map<TableName, TableName> targets = new LinkedHashMap<>();
        streams.forEach(stream -> targets.put(stream.source(), stream.target()));
        return targets;
    }

    /**
     * Finishes the unfinished attempts that need no waiting, and no source. What it cannot finish is left to the table's
     * partition, so that one doubtful table does not hold up the others.
     */
    RunStatus settle() {
        leavePaused();
        Set<TableName> open = openTables();
        for (Manifest attempt : services.attempts().unfinishedOfTap(run.tapId())) {
            TableRun table = table(attempt.stream().table());
            boolean concernsRun = open.contains(attempt.stream().table())
                    && attempt.progress().attention() == null;
            if (concernsRun
                    && (attempt.runId().equals(run.id()) || !run.cancellation().isRaised())) {
                Optional<Lease> lease =
                        services.leases().tryAcquire(attempt.stream().leaseName(), run.handover());
                try {
                    lease.ifPresent(held -> settleIfClear(table, table.turn(held, false)));
                } finally {
                    lease.ifPresent(Lease::close);
                }
            }
        }
        return RunStatus.SUCCEEDED;
    }

    /** Finds the tables of wildcards, and fails those that cannot be loaded before any is. */
    RunStatus plan() {
        Tap tap = current.get();
        // Read before the source is, so that a table which another run loads meanwhile is not taken for dropped.
        Map<TableName, Bookmarks.Standing> known =
                request.tables().isEmpty() && tap.tables().hasWildcard()
                        ? services.bookmarks().ofTap(tap.id())
                        : Map.of();
        Survey survey;
        try {
            survey = retries.call(null, isLast -> {
                run.cancellation().check();
                return Survey.of(tap, request);
            });
        } catch (HaltedException e) {
            run.handover().check();
            return RunStatus.CANCELLED;
        } catch (FirnException e) {
            if (request.tables().isEmpty() && tap.tables().hasWildcard()) {
                // The tables that the wildcard stands for are unknown, so none of them can carry the failure.
                run.fail(e.problem());
            }
            openTables().forEach(table -> failUnlessAttempted(table, e.problem()));
            return RunStatus.FAILED;
        }
        run.declare(targetsBySource(survey.streams()));
        known.values().stream()
                .filter(standing -> !standing.isDropped()
                        && survey.wildcards().isDropped(standing.stream().table()))
                .forEach(this::retireDropped);
        leavePaused();
        survey.warnings(tap, request).forEach(warning -> run.event(warning.code(), null, warning.detail()));
        for (TapStream stream : survey.streams()) {
            try {
                survey.require(stream);
            } catch (FirnException e) {
                failUnlessAttempted(stream.source(), e.problem());
            }
        }
        return RunStatus.SUCCEEDED;
    }

    /** Shows on each stream why it failed, unless that may pass by itself or lies behind it, as rejected rows do. */
    public void recordFailures() {
        for (RunTable table : request.kind() == SyncRequest.Kind.SYNC ? run.tables() : List.<RunTable>of()) {
            Problem error = table.outcome().error();
            if (error != null
                    && error.code().blame() != ErrorCode.Blame.TRANSIENT
                    && error.code() != ErrorCode.ROWS_REJECTED
                    && table.outcome().status() == RunStatus.FAILED) {
                services.bookmarks()
                        .recordFailure(table(table.table()).stream(), error, requireNonNull(table.finishedAt()));
            }
        }
    }

    /** Whether the run reads the log for this stream, once it has been loaded. */
    boolean follows(TapStream stream) {
        return request.kind() == SyncRequest.Kind.SYNC && stream.replication().followsLog();
    }

    /**
     * Settles a table, and loads it unless the log can bring it up to date.
     *
     * @param reloads says why it is to be loaded although it has a bookmark
     */
    RunStatus snapshot(TableName name, Function<Bookmarks.Standing, Optional<Reload>> reloads) {
        TableRun table = table(name);
        StreamLocks locks = services.locks();
        if (run.isLeftToEarlierRun(name) && table.ownAttempt().isEmpty() && !needsOnlyIncrement(table)) {
            return table.conclude(() -> table.published(StreamLocks.BUSY));
        }
        return table.proceed(() -> retries.call(name, isLast -> {
            Replication.Method method = current.get()
                    .tables()
                    .find(name)
                    .map(stream -> stream.replication().method())
                    .orElse(Replication.Method.FULL_TABLE);
            if (request.slice() != null && method == Replication.Method.LOG_BASED) {
                return locks.holdingWithLog(table, isLast, (turn, log) -> load(table, turn, reloads, log));
            }
            Function<Turn, Optional<RunTable.Outcome>> work = turn -> load(table, turn, reloads, null);
            return request.kind() == SyncRequest.Kind.SYNC && method != Replication.Method.FULL_TABLE
                    ? locks.unlessBusy(table, isLast, work, () -> Optional.of(table.published(StreamLocks.BUSY)))
                    : locks.holding(table, isLast, work);
        }));
    }

    /** The tap is read under the stream's lease, so that a long run cannot publish over a mask that came meanwhile. */
    private Optional<RunTable.Outcome> load(
            TableRun table,
            Turn turn,
            Function<Bookmarks.Standing, Optional<Reload>> reloads,
            @Nullable LogHold logHold) {
        Tap tap = current.get();
        TableName name = table.stream().table();
        services.locks().settle(tap, table, turn);
        if (table.ownAttempt().filter(attempt -> concludes(tap, attempt)).isPresent()) {
            return Optional.of(table.published());
        }
        run.cancellation().check();
        TapStream stream = tap.tables()
                .find(name)
                .orElseThrow(() -> ErrorCode.NOT_FOUND.exception(
                        "The tap no longer selects %s, which it did when the run was queued.".formatted(name)));
        Bookmarks.Standing standing = services.bookmarks().of(table.stream()).orElse(null);
        if (standing != null && standing.paused() && leavesPaused()) {
            return Optional.of(table.published(PAUSED));
        }
        Bookmark from = Continuity.usable(tap, stream, standing).orElse(null);
        Reload reload = Optional.ofNullable(standing).flatMap(reloads).orElse(null);
        if (request.slice() != null) {
            // Rows written under other settings must not go unnoticed if the old ones are put back.
            Optional.ofNullable(standing)
                    .map(Bookmarks.Standing::bookmark)
                    .flatMap(bookmark -> Continuity.breach(tap, stream, bookmark))
                    .ifPresent(breach ->
                            turn.streamLease().guard(() -> services.bookmarks().reset(table.stream(), breach)));
        }
        if (follows(stream) && from != null && reload == null) {
            return Optional.empty();
        }
        if (request.slice() != null && stream.replication().followsLog() && logHold == null) {
            throw ErrorCode.SOURCE_INTERRUPTED.exception("The table became LOG_BASED while the run waited for it.");
        }
        announceReload(table, tap, stream, standing, reload);
        Load.Manner manner = reload != null && from != null ? reload.manner() : request.manner(stream, from);
        Optional<Load> load = Load.of(tap, stream, request, manner, from, run.cancellation());
        if (load.isEmpty()) {
            return Optional.of(table.published(Load.NO_START));
        }
        if (manner != Load.Manner.INCREMENT || !passIfIdle(load.get(), requireNonNull(standing), turn)) {
            services.loads().load(load.get(), table, turn, logHold);
        }
        // A reload is newer than the end of the log that the run reads to.
        return follows(stream) && reload == null ? Optional.empty() : Optional.of(table.published());
    }

    /** A schedule that names a table knows nothing of a later pause. */
    boolean leavesPaused() {
        return request.leavesPaused() || run.order().requestedBy().equals(Order.SCHEDULE);
    }

    private void leavePaused() {
        if (leavesPaused()) {
            finishPaused();
        }
    }

    /** One that the run has begun an attempt for goes on to its partition, which sees to that first. */
    void finishPaused() {
        services.bookmarks().ofTap(run.tapId()).forEach((name, standing) -> {
            if (standing.paused() && table(name).ownAttempt().isEmpty()) {
                run.finish(name, TableRun.succeeded(List.of(), PAUSED));
            }
        });
    }

    /** A dropped table would hold back the log for ever. If another run has its lease, a later run retires it. */
    private void retireDropped(Bookmarks.Standing standing) {
        TableRun table = table(standing.stream().table());
        services.leases()
                .tryAcquire(standing.stream().leaseName(), run.handover())
                .ifPresent(lease -> {
                    try (lease) {
                        settleIfClear(table, table.turn(lease, false));
                        if (services.attempts().unfinished(standing.stream()).isEmpty()) {
                            services.droppedTables().retire(standing, lease, run);
                        }
                    }
                });
    }

    private boolean needsOnlyIncrement(TableRun table) {
        Tap tap = current.get();
        return tap.tables()
                .find(table.stream().table())
                .filter(stream -> stream.replication().method() == Replication.Method.INCREMENTAL)
                .flatMap(stream -> Continuity.usable(
                        tap, stream, services.bookmarks().of(table.stream()).orElse(null)))
                .isPresent();
    }

    private void announceReload(
            TableRun table, Tap tap, TapStream stream, Bookmarks.@Nullable Standing standing, @Nullable Reload reload) {
        if (request.kind() == SyncRequest.Kind.SYNC) {
            Optional.ofNullable(standing)
                    .map(Bookmarks.Standing::bookmark)
                    .flatMap(bookmark -> Continuity.breach(tap, stream, bookmark))
                    .map(Reload::whole)
                    .or(() -> Optional.ofNullable(reload))
                    .ifPresent(table::reloading);
        }
    }

    private boolean passIfIdle(Load load, Bookmarks.Standing standing, Turn turn) {
        Optional<Bookmark> idle = Increments.bookmarkIfIdle(load, turn);
        idle.ifPresent(to -> turn.streamLease()
                .guard(() -> services.bookmarks().pass(load.tap().id(), Map.of(standing, to))));
        return idle.isPresent();
    }

    /** Whether an attempt leaves the run nothing to do for its table. A PartialSync may apply the log before its range. */
    private boolean concludes(Tap tap, Manifest attempt) {
        return attempt.state() == AttemptState.FINALIZED
                && attempt.runId().equals(run.id())
                && (request.slice() == null || attempt.publication().range() != null)
                && tap.tables()
                        .find(attempt.stream().table())
                        .filter(this::follows)
                        .isEmpty();
    }

    private void settleIfClear(TableRun table, Turn turn) {
        Tap tap = current.get();
        TableName name = table.stream().table();
        try {
            services.locks()
                    .unfinished(tap, table)
                    .map(attempt -> services.recovery().settleIfClear(attempt, Bindings.of(tap, name), turn))
                    .filter(attempt -> concludes(tap, attempt))
                    .ifPresent(attempt -> run.finish(name, table.published()));
        } catch (HaltedException e) {
            run.handover().check();
        } catch (RuntimeException e) {
            if (Failures.isControlDatabaseOutage(e)) {
                throw e;
            }
            run.event("recovery_deferred", name, Failures.problem(e).detail());
        }
    }

    /** A table with an attempt goes on to its partition, since finishing an attempt does not need the source. */
    private void failUnlessAttempted(TableName name, Problem problem) {
        TableRun table = table(name);
        if (table.ownAttempt()
                .filter(attempt -> attempt.state() != AttemptState.ABANDONED)
                .isEmpty()) {
            run.finish(name, RunTable.Outcome.of(RunStatus.FAILED, problem));
        }
    }

    public Set<TableName> openTables() {
        return run.tables().stream()
                .filter(table -> !table.outcome().status().isFinal())
                .map(RunTable::table)
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    public TableRun table(TableName name) {
        return new TableRun(run, new StreamId(run.tapId(), name), services.attempts());
    }
}
