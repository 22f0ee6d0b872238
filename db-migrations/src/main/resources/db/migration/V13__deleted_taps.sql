-- When a tap of each id was last deleted. An id can be used again, so the runs, attempts and tokens that name it and were
-- created before this time belong to a deleted tap, and not to the one that has the id now.
CREATE TABLE deleted_taps (
    id         text COLLATE "C" PRIMARY KEY,
    deleted_at timestamptz NOT NULL
);

-- A repeated Idempotency-Key must not answer a request to a new tap with a run of the deleted one.
CREATE FUNCTION record_tap_deletion() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO deleted_taps (id, deleted_at) VALUES (OLD.id, clock_timestamp())
    ON CONFLICT (id) DO UPDATE SET deleted_at = excluded.deleted_at;
    DELETE FROM idempotency_keys USING runs WHERE runs.id = run_id AND runs.tap_id = OLD.id COLLATE "default";
    RETURN NULL;
END $$;

CREATE TRIGGER taps_record_deletion AFTER DELETE ON taps FOR EACH ROW EXECUTE FUNCTION record_tap_deletion();

-- The audit trail has every earlier deletion.
INSERT INTO deleted_taps (id, deleted_at)
SELECT substr(path, length('/v1/taps/') + 1), max(at)
FROM audit_events
WHERE operation = 'deleteTap' AND status BETWEEN 200 AND 299
GROUP BY 1;

DELETE FROM idempotency_keys USING runs, deleted_taps
WHERE runs.id = run_id AND deleted_taps.id = runs.tap_id AND runs.created_at <= deleted_at;
