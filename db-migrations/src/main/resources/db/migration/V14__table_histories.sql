-- One row for each table that is loaded from Kafka offsets. It outlives the taps that write the table.
CREATE TABLE table_histories (
    name              text PRIMARY KEY,
    -- How many times a run has found the table missing or empty.
    generation        bigint NOT NULL DEFAULT 0,
    -- The last positions of deleted taps, oldest first.
    retired_positions text[] NOT NULL DEFAULT '{}'
);
