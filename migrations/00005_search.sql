-- +goose Up

-- The search index; docs/search.md explains it. A run's text is cut into chunks,
-- and each chunk has a sketch of what it holds. The index only proposes runs, so
-- a row that outlives its run's text is harmless, and none has a key to runs.

-- Sketches that wait for a segment to fill.
CREATE TABLE search_pending (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id     bigint NOT NULL,
    started_at timestamptz NOT NULL,
    source     integer NOT NULL, -- a position in run_logs, or -1 for the run's failures
    sketch     bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0);

CREATE TABLE search_segments (
    id     integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    oldest timestamptz NOT NULL, -- of its runs' starts
    newest timestamptz NOT NULL
);

-- Whose text each slot of a segment stands for.
CREATE TABLE search_chunks (
    run_id  bigint NOT NULL,
    segment integer NOT NULL,
    slot    integer NOT NULL,
    source  integer NOT NULL,
    PRIMARY KEY (segment, slot)
);

-- For one bit of a sketch, the slots of a segment that have it.
CREATE TABLE search_slices (
    segment integer NOT NULL,
    bit     integer NOT NULL,
    slots   bytea NOT NULL,
    PRIMARY KEY (segment, bit)
);
