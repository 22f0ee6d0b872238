package io.firn.sync;

import io.firn.document.StoredJson;
import io.firn.lease.Leases;
import io.firn.problem.ErrorCode;
import io.firn.publication.Attempts;
import io.firn.publication.Bookmarks;
import io.firn.publication.Publications;
import io.firn.publication.Recovery;
import io.firn.registry.Schedule;
import io.firn.registry.Tap;
import io.firn.registry.Taps;
import io.firn.run.ActiveRun;
import io.firn.run.Order;
import io.firn.run.Retries;
import io.firn.run.Run;
import io.firn.run.RunJob;
import io.firn.run.RunQueue;
import io.firn.run.Steps;
import io.firn.schedule.Routine;
import io.firn.source.RecordSource;
import io.firn.state.DroppedTables;
import io.firn.state.LogRetention;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.batch.core.step.Step;
import org.springframework.stereotype.Component;

/** The job of {@code sync}, {@code full_sync} and {@code partial_sync} runs. */
@Component
public class SyncJob implements RunJob, Routine {

    /** What the steps work with. */
    @Component
    public record Services(
            Leases leases,
            Attempts attempts,
            Bookmarks bookmarks,
            Publications publications,
            Recovery recovery,
            StreamLocks locks,
            TableLoads loads,
            LogBatches batches,
            LogRetention retention,
            DroppedTables droppedTables) {}

    private final Taps taps;
    private final RunQueue queue;
    private final Steps steps;
    private final Retries retries;
    private final Services services;
    private final RecordSyncs records;

    SyncJob(Taps taps, RunQueue queue, Steps steps, Retries retries, Services services, RecordSyncs records) {
        this.records = records;
        this.taps = taps;
        this.queue = queue;
        this.steps = steps;
        this.retries = retries;
        this.services = services;
    }

    public Run submit(Tap tap, SyncRequest.Body body, String caller, @Nullable String idempotencyKey) {
        if (tap.source()
                .records()
                .filter(source -> !source.deliveries().contains(RecordSource.Delivery.PULL))
                .isPresent()) {
            throw ErrorCode.SOURCE_UNSUPPORTED.exception(
                    "The tap '%s' has nothing to run. POST its messages to /v1/taps/%s/messages, or give it a db_conn.executable."
                            .formatted(tap.id(), tap.id()));
        }
        SyncRequest request = body.request();
        Order order = new Order(request.kind().spelling(), tap.id(), StoredJson.write(request), body.labels(), caller);
        return queue.submit(order, Sync.targetsBySource(request.named(tap)), idempotencyKey);
    }

    @Override
    public String kind() {
        return SyncRequest.Kind.SYNC.spelling();
    }

    @Override
    public Optional<Schedule> schedule(Tap tap) {
        return Optional.ofNullable(tap.schedule());
    }

    @Override
    public void fire(Tap tap) {
        submit(tap, new SyncRequest.Body(SyncRequest.ROUTINE, Map.of()), Order.SCHEDULE, null);
    }

    @Override
    public String name() {
        return "sync";
    }

    @Override
    public Set<String> kinds() {
        return Arrays.stream(SyncRequest.Kind.values())
                .map(SyncRequest.Kind::spelling)
                .collect(Collectors.toSet());
    }

    @Override
    public Iterable<Step> steps(ActiveRun run) {
        Supplier<Tap> tap = taps.current(run.tapId());
        Sync sync = new Sync(
                run, tap, StoredJson.read(run.order().request(), SyncRequest.class), retries.forRun(run), services);
        return tap.get().source().records().isPresent() ? records.pulling(sync) : () -> new SyncSteps(sync, steps);
    }
}
