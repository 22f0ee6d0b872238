-- Which types arrive unchanged at a target. Targets that reach the same database through the same staging share a row.
CREATE TABLE type_checks (
    probe_key    text NOT NULL,
    table_format text NOT NULL,
    result       jsonb NOT NULL,
    checked_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (probe_key, table_format)
);
