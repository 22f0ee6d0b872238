-- Tells this installation's replication slots from those of another with the same tap id. Every tap gets the same random
-- value, except one that already has a slot, which keeps its name.
DO $$
BEGIN
    EXECUTE format('ALTER TABLE taps ADD COLUMN installation text DEFAULT %L', left(md5(gen_random_uuid()::text), 12));
END
$$;
UPDATE taps SET installation = NULL WHERE id IN (SELECT tap_id FROM tap_logs);

-- A tap with a hash rule must give hash_key. Those that were stored without one keep their unkeyed hashes.
UPDATE taps
SET document = regexp_replace(document::text, '}\s*$', ',"hash_key":"none"}')::json, etag = gen_random_uuid()
WHERE document::text ~ '"type"\s*:\s*"HASH(-SKIP-FIRST-[1-9])?"';

-- An unfinished attempt is no longer bound to on_unrepresentable, whose default has changed.
UPDATE attempts
SET decision = regexp_replace(decision::text, '"on_unrepresentable"\s*:\s*"(adjust|fail)"\s*,', '')::json
WHERE NOT finished;
