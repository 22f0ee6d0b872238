package io.firn.publication;

import io.firn.lease.Lease;
import io.firn.lease.Leases;
import io.firn.target.Destination;
import io.firn.target.TableFormat;
import io.firn.target.Target;
import java.util.UUID;
import org.springframework.stereotype.Component;

/** Begins attempts. */
@Component
public class Publications {

    private final Leases leases;
    private final Attempt.Store store;
    private final Undertakings undertakings;
    private final TypeChecks typeChecks;

    Publications(Leases leases, Attempt.Store store, Undertakings undertakings, TypeChecks typeChecks) {
        this.leases = leases;
        this.store = store;
        this.undertakings = undertakings;
        this.typeChecks = typeChecks;
    }

    /** Runs the target's type check if its result is not stored yet. Call it before planning, which reads that result. */
    public void ensureTypesChecked(Target target, TableFormat format, Turn turn) {
        typeChecks.ensureStored(target, format, turn);
    }

    /** Waits for the right to write a physical table. Plan under it, so that no other attempt comes in between. */
    public Lease lock(String physicalTable, Turn turn) {
        return leases.acquire(Attempt.leaseName(physicalTable), turn.handover(), turn.cancellation());
    }

    public Publishing begin(
            Lease lease, Turn turn, UUID id, StreamId stream, Decision decision, Destination destination) {
        undertakings
                .reservation(decision.physicalTable(), decision.publication().table(), stream.tapId())
                .ifPresent(problem -> {
                    throw problem.exception();
                });
        Manifest manifest = store.writes().create(lease, id, turn.runId(), stream, decision, turn.streamLease());
        return new Publishing(new Attempt(store, lease, turn, manifest), destination, decision.publication());
    }
}
