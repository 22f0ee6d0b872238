package io.firn.bench;

import java.util.List;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/** Fills the control database with taps, and with copies of a real run and of all that belongs to it. */
record History(List<String> taps, List<String> runs) {

    /** One run in a hundred has failed, and each tap has a table of its own. */
    private static final List<String> COPIES = List.of("""
            CREATE TEMPORARY TABLE copies AS
            SELECT n, gen_random_uuid() AS run, gen_random_uuid() AS attempt, 'idle' || n % :taps AS tap,
                   'public.table' || n % :taps AS name, now() - (:runs - n) * interval '1 s' AS moment,
                   CASE WHEN n % 101 = 0 THEN 'FAILED' ELSE 'SUCCEEDED' END AS outcome
            FROM generate_series(1, :runs) n""", """
            INSERT INTO runs (id, kind, tap_id, target_id, request, labels, requested_by, status, claims, job_execution_id,
                              created_at, started_at, finished_at)
            SELECT run, kind, tap, target_id, request, jsonb_build_object('batch', (n / 100)::text), requested_by, outcome,
                   claims, job_execution_id, moment, moment, moment
            FROM copies, runs WHERE id = ':run' ORDER BY n""", """
            INSERT INTO run_tables (run_id, source_table, position, target_table, status, row_count, method, attempt_id,
                                    started_at, finished_at)
            SELECT run, name, position, target_table, outcome, row_count, method, attempt, moment, moment
            FROM copies, run_tables WHERE run_id = ':run'""", """
            INSERT INTO run_events (run_id, at, type, source_table, message)
            SELECT run, moment, type, source_table, message FROM copies, run_events WHERE run_id = ':run'""", """
            INSERT INTO attempts (id, run_id, tap_id, source_table, target_id, physical_table, epoch, state, decision,
                                  outline, progress, created_at, updated_at)
            SELECT attempt, run, tap, name, target_id, physical_table || tap, epoch, state, decision, outline, progress,
                   moment, moment
            FROM copies, attempts WHERE run_id = ':run' ORDER BY n""", "VACUUM ANALYZE", "CHECKPOINT");

    /** The document is that of the tap whose last run is copied. */
    static History store(Lab lab, Tap model, ObjectNode document) throws Exception {
        int runs = lab.options().scaled(100_000, 200);
        List<String> taps = IntStream.range(0, lab.options().scaled(1000, 10))
                .mapToObj(number -> "idle" + number)
                .toList();
        Report.progress("Storing %,d taps and %,d runs", taps.size(), runs);
        for (String tap : taps) {
            lab.firn().send("PUT", "/v1/taps/" + tap, document.deepCopy().put("default_target_schema", tap));
        }
        Database control = lab.firn().control();
        control.execute(COPIES.stream()
                .map(sql -> sql.replace(":taps", Integer.toString(taps.size()))
                        .replace(":runs", Integer.toString(runs))
                        .replace(":run", model.lastRun().path("id").asString()))
                .toArray(String[]::new));
        return new History(taps, control.values("SELECT id FROM runs WHERE tap_id LIKE 'idle%'"));
    }
}
