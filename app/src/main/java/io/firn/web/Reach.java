package io.firn.web;

import static java.util.Objects.requireNonNull;

import io.firn.access.Caller;
import io.firn.problem.ErrorCode;
import io.firn.problem.FirnException;
import io.firn.publication.Attempts;
import io.firn.registry.Taps;
import io.firn.run.Runs;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** What a caller who is limited to some taps can reach. Whatever is not known to belong to those taps is refused. */
@Component
class Reach {
    private final Taps taps;
    private final Runs runs;
    private final Attempts attempts;

    Reach(Taps taps, Runs runs, Attempts attempts) {
        this.taps = taps;
        this.runs = runs;
        this.attempts = attempts;
    }

    void require(Caller caller, Operation operation, Map<String, String> variables) {
        if (!caller.isLimited()) {
            return;
        }
        String path = operation.path();
        String id = variables.getOrDefault("id", "");
        if (path.startsWith("/v1/taps/{id}")) {
            forbidUnless(caller.reaches(id), caller, "the tap '" + id + "'");
        } else if (path.startsWith("/v1/runs/{id}")) {
            hideUnlessReached(caller, "run", id, run -> runs.get(run).order().tapId());
        } else if (path.startsWith("/v1/attempts/{id}")) {
            hideUnlessReached(
                    caller,
                    "attempt",
                    id,
                    attempt -> attempts.outline(attempt).stream().tapId());
        } else {
            forbidUnless(operation.filtersTaps(), caller, "the operation " + operation.id());
            if (path.startsWith("/v1/targets/{id}")) {
                forbidUnless(requireNonNull(targets(caller)).contains(id), caller, "the target '" + id + "'");
            }
        }
    }

    /** The targets of the caller's taps; null for all. */
    @Nullable
    Set<String> targets(Caller caller) {
        return Views.optional(
                caller.taps(),
                ids -> taps.list(ids, "", ids.size()).stream()
                        .map(tap -> tap.document().path("target").asString())
                        .collect(Collectors.toSet()));
    }

    private static void forbidUnless(boolean allowed, Caller caller, String what) {
        if (!allowed) {
            throw ErrorCode.FORBIDDEN.exception(
                    "%s is limited to some taps, and %s lies beyond them. Ask an admin for another token."
                            .formatted(caller.name(), what));
        }
    }

    /** Answers alike for what is missing and for what is another's. */
    private static void hideUnlessReached(Caller caller, String noun, String id, Function<UUID, @Nullable String> tap) {
        try {
            if (id.matches("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}")
                    && caller.reaches(tap.apply(UUID.fromString(id)))) {
                return;
            }
        } catch (FirnException e) {
            if (e.code() != ErrorCode.NOT_FOUND) {
                throw e;
            }
        }
        throw ErrorCode.NOT_FOUND.exception(
                "This token's taps have no %s %s. GET /v1/%ss lists theirs.".formatted(noun, id, noun));
    }
}
