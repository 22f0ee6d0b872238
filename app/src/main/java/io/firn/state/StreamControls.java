package io.firn.state;

import io.firn.lease.Lease;
import io.firn.lease.Leases;
import io.firn.problem.ErrorCode;
import io.firn.problem.Halt;
import io.firn.publication.Bookmarks;
import io.firn.publication.StreamId;
import io.firn.registry.Tap;
import io.firn.source.RecordSource;
import io.firn.table.TableName;
import org.springframework.stereotype.Component;

/** What an operator does to one table of a tap. None of it is in the tap's document, so it outlasts a PUT. */
@Component
public class StreamControls {

    private final Streams streams;
    private final States states;
    private final Bookmarks bookmarks;
    private final Leases leases;
    private final LogRetention retention;

    StreamControls(Streams streams, States states, Bookmarks bookmarks, Leases leases, LogRetention retention) {
        this.streams = streams;
        this.states = states;
        this.bookmarks = bookmarks;
        this.leases = leases;
        this.retention = retention;
    }

    public Streams.Report pause(Tap tap, TableName table, boolean paused) {
        StreamId stream = id(tap, table);
        if (paused
                && tap.source()
                        .records()
                        .filter(source -> !source.deliveries().contains(RecordSource.Delivery.PULL))
                        .isPresent()) {
            throw ErrorCode.SOURCE_UNSUPPORTED.exception(
                    "The tap '%s' only takes what is pushed to it, so Firn cannot hold a stream back. Stop sending it."
                            .formatted(tap.id()));
        }
        bookmarks.pause(stream, paused);
        return streams.of(tap, table);
    }

    /** The stream's lease keeps out a run that has read the old bookmark, and would go on from it. */
    public Streams.Report reset(Tap tap, TableName table, String caller) {
        StreamId stream = id(tap, table);
        String why = "It was reset by " + caller + ".";
        try (Lease lease = acquire(
                stream.leaseName(),
                "A run is writing %s. Pause the stream, and wait for the run or cancel it.".formatted(table))) {
            if (tap.source().records().isEmpty()) {
                lease.guard(() -> bookmarks.reset(stream, why));
            } else {
                restart(tap, stream, lease, why + " Its table keeps its rows, and the source is read again.");
            }
        }
        if (retention.logs().has(tap.id())) {
            retention.releaseIfIdle(tap);
        }
        return streams.of(tap, table);
    }

    /** A reader of records has the stream's lease only while it publishes, so its own is needed too. */
    private void restart(Tap tap, StreamId stream, Lease lease, String why) {
        try (Lease reader = acquire(
                tap.source().partitioned().isPresent() ? stream.readerLeaseName() : StreamId.logLeaseName(tap.id()),
                "A run is reading the records of %s. Wait for the run, or cancel it.".formatted(stream.table()))) {
            reader.guard(() -> lease.guard(() -> bookmarks.reset(stream, states.restart(tap, stream), why)));
        }
    }

    private Lease acquire(String name, String refusal) {
        return leases.tryAcquire(name, new Halt()).orElseThrow(() -> ErrorCode.IN_USE.exception(refusal));
    }

    private StreamId id(Tap tap, TableName table) {
        return new StreamId(tap.id(), streams.of(tap, table).stream().source());
    }
}
