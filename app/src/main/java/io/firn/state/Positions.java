package io.firn.state;

import io.firn.publication.Bookmark;
import io.firn.publication.Bookmarks;
import io.firn.publication.StreamId;
import io.firn.publication.TableHistories;
import io.firn.registry.Tap;
import io.firn.source.PartitionedSource;
import io.firn.table.TableName;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** The positions of a {@link PartitionedSource}'s streams as a state, each of which lies in its stream's bookmark. */
record Positions(Tap tap, PartitionedSource source, Bookmarks bookmarks) {

    Positions(Tap tap, Bookmarks bookmarks) {
        this(tap, tap.source().partitioned().orElseThrow(), bookmarks);
    }

    JsonNode state() {
        return source.toState(stored(bookmarks.ofTap(tap.id())));
    }

    /** Joins the caller's transaction. What is known of each table outlives a new position. */
    void put(JsonNode state, boolean takeOver) {
        Map<TableName, Bookmarks.Standing> standings = bookmarks.ofTap(tap.id());
        Map<String, String> given = source.fromState(state, stored(standings));
        for (String stream : source.streams()) {
            Optional<Bookmark> old =
                    Optional.ofNullable(standings.get(tableOf(stream))).map(Bookmarks.Standing::bookmark);
            Optional<Bookmark> moved = Optional.ofNullable(given.get(stream)).map(position -> moved(old, position));
            if (moved.isPresent() || takeOver) {
                bookmarks.put(
                        new StreamId(tap.id(), tableOf(stream)),
                        moved.or(() -> old).orElse(null),
                        takeOver);
            }
        }
    }

    /** The bookmark from which a stream is read anew. */
    Bookmark restart(StreamId stream) {
        Optional<Bookmark> old = bookmarks.of(stream).map(Bookmarks.Standing::bookmark);
        Optional<String> position = old.map(Bookmark::records).map(Bookmark.RecordMark::position);
        return moved(old, source.restart(stream.table().name(), position)).currentAt(null);
    }

    /** Keeps each position with its table, so that a later tap does not load the same records into that table again. */
    void retire(TableHistories histories) {
        stored(bookmarks.ofTap(tap.id()))
                .forEach((name, position) -> tap.tables()
                        .find(tableOf(name))
                        .ifPresent(stream -> histories.retire(tap.target(), stream.target(), position)));
    }

    private static Bookmark moved(Optional<Bookmark> old, String position) {
        return old.orElseGet(() -> new Bookmark(null, new TreeMap<>(), null, null, null, null))
                .at(Bookmark.RecordMark.at(position));
    }

    private Map<String, String> stored(Map<TableName, Bookmarks.Standing> standings) {
        Map<String, String> positions = new HashMap<>();
        source.streams()
                .forEach(stream -> Continuity.recordMark(standings.get(tableOf(stream)))
                        .map(Bookmark.RecordMark::position)
                        .ifPresent(position -> positions.put(stream, position)));
        return positions;
    }

    private TableName tableOf(String stream) {
        return tap.tables().routes().orElseThrow().nameOf(stream);
    }
}
