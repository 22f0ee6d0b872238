package io.firn.source.kafka;

import static java.util.Objects.requireNonNull;

import io.firn.problem.FirnException;
import io.firn.problem.Warning;
import io.firn.source.PartitionReader;
import io.firn.source.PartitionedSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads the committed records of one stream's partitions up to their ends. */
final class TopicReader implements PartitionReader {

    /** Takes one record, which the decoder holds. */
    interface Handler {

        /**
         * Does nothing if it throws {@link UndecodableException}.
         *
         * @param ahead the records at hand from this one on
         */
        void take(Cursor cursor, Supplier<List<ConsumerRecord<byte[], byte[]>>> ahead);
    }

    private final KafkaSettings settings;
    private final Cluster cluster;
    private final Offsets offsets;
    private final Map<TopicPartition, Cursor> cursors = new HashMap<>();
    private final Decoder decoder;
    private final DeadLetters deadLetters;
    private final List<Warning> warnings = new ArrayList<>();
    private @Nullable Fetcher fetcher;
    private @Nullable JsonLines lines;
    private boolean commitsGroup = true;

    TopicReader(
            KafkaSettings settings,
            Cluster cluster,
            Offsets offsets,
            List<Cursor> cursors,
            PartitionedSource.Expectation expectation) {
        this.settings = settings;
        this.cluster = cluster;
        this.offsets = offsets;
        this.decoder = new Decoder(settings, expectation, cluster.errors().halt());
        this.deadLetters = new DeadLetters(settings, cluster.errors(), expectation.withholds());
        cursors.forEach(cursor -> this.cursors.put(cursor.partition(), cursor));
    }

    Decoder decoder() {
        return decoder;
    }

    @Override
    public Set<Partition> unread() {
        return cursors.values().stream()
                .filter(cursor -> !cursor.isAtEnd())
                .map(Cursor::name)
                .collect(Collectors.toSet());
    }

    @Override
    public void skipThrough(Partition partition, long offset) {
        if (fetcher != null) {
            throw new IllegalStateException("Reading has begun.");
        }
        requireNonNull(cursors.get(new TopicPartition(partition.topic(), partition.number())))
                .advanceTo(offset + 1);
    }

    @Override
    public void read(Envelope envelope, Documents documents) {
        JsonLines json = lines == null ? new JsonLines(decoder, settings.schematized(), envelope) : lines;
        lines = json;
        poll((cursor, ahead) -> {
            if (decoder.isTombstone() && envelope.fields().isEmpty()) {
                // Without its metadata it would be a row of NULLs.
                return;
            }
            json.write();
            if (!documents.take(cursor.name(), decoder.record().offset(), json.bytes(), json.length())) {
                throw new UndecodableException("it is larger than the target takes in one request");
            }
        });
        deadLetters.flush();
    }

    /** Hands over the records that one poll brings. */
    void poll(Handler handler) {
        Fetcher.Poll poll = fetch();
        List<ConsumerRecord<byte[], byte[]>> records = poll.records();
        for (int i = 0; i < records.size(); i++) {
            int place = i;
            ConsumerRecord<byte[], byte[]> record = records.get(place);
            Cursor cursor = poll.cursors().get(place);
            try {
                if (record.value() != null || !settings.skipsTombstones()) {
                    decoder.decode(record, poll.scans(), place);
                    handler.take(cursor, () -> records.subList(place, records.size()));
                }
            } catch (UndecodableException e) {
                deadLetters.send(record, e.reason());
            } catch (FirnException e) {
                throw RECORD_FAULTS.contains(e.code()) ? located(e, record) : e;
            }
            cursor.advanceTo(record.offset() + 1);
        }
        poll.pass();
    }

    /** The records of one poll, for a reader that stores nothing. */
    List<ConsumerRecord<byte[], byte[]>> peek() {
        Fetcher.Poll poll = fetch();
        poll.pass();
        return poll.records();
    }

    @Override
    public String position() {
        deadLetters.flush();
        cursors.forEach((partition, cursor) -> requireNonNull(offsets.topics().get(partition.topic()))
                .next()
                .put(partition.partition(), cursor.next()));
        return offsets.position();
    }

    @Override
    public List<Warning> takeWarnings() {
        deadLetters.takeWarning().ifPresent(warnings::add);
        if (unread().isEmpty()) {
            warnings.addAll(decoder.names().takeWarnings());
        }
        List<Warning> taken = List.copyOf(warnings);
        warnings.clear();
        return taken;
    }

    @Override
    public void acknowledge() {
        cursors.values().forEach(Cursor::acknowledge);
        String group = settings.group();
        try {
            if (group != null && commitsGroup) {
                cluster.commit(
                        group, cursors.values().stream().collect(Collectors.toMap(Cursor::partition, Cursor::next)));
            }
        } catch (FirnException e) {
            commitsGroup = false;
            warnings.add(Warning.of(
                    "group_not_updated",
                    e.getMessage() + " No other consumer may be in the group. Firn's own offsets are not affected."));
        }
    }

    /** For a value that is refused only when its batch is written, by when its record is no longer known. */
    FirnException locatedInBatch(FirnException fault) {
        String places = cursors.values().stream()
                .flatMap(cursor -> cursor.unacknowledged().stream())
                .sorted()
                .collect(Collectors.joining(" or "));
        return fault.problem()
                .withDetail("A record within %s cannot be loaded. %s".formatted(places, fault.getMessage()))
                .exception();
    }

    @Override
    public void close() {
        try {
            deadLetters.close();
        } finally {
            if (fetcher != null) {
                fetcher.close();
            }
        }
    }

    private Fetcher.Poll fetch() {
        if (fetcher == null) {
            fetcher = new Fetcher(settings, cluster.errors(), cursors.values());
        }
        return fetcher.next();
    }

    private static FirnException located(FirnException fault, ConsumerRecord<byte[], byte[]> record) {
        return fault.problem()
                .withDetail(
                        "The record at offset %d of %s-%d cannot be loaded. %s Or put that offset in the tap's state to pass over it."
                                .formatted(record.offset(), record.topic(), record.partition(), fault.getMessage()))
                .exception();
    }
}
