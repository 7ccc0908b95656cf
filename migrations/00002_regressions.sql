-- +goose Up

-- The analysis works on overlapping calendar windows, so that its cost follows
-- the new runs and its result does not depend on the order in which they came.
CREATE TABLE analysed_windows (
    period integer PRIMARY KEY -- the later of the window's two periods
);

-- What must be analysed again in a window: the signatures of a stream, or one
-- signature. With neither, only the rises that it already has.
CREATE TABLE analysis_backlog (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    period       integer NOT NULL,
    stream       text,
    signature_id text
);

-- What one window says about each signature that it shows often enough to test.
CREATE TABLE findings (
    period       integer NOT NULL,
    signature_id text NOT NULL REFERENCES signatures ON DELETE CASCADE,
    rises        jsonb, -- null if its rate is flat; empty if it only seemed to rise
    PRIMARY KEY (period, signature_id)
);
CREATE INDEX findings_signature ON findings (signature_id);

-- Findings, joined across windows. A row keeps its id while its range narrows.
CREATE TABLE regressions (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    signature_id text NOT NULL REFERENCES signatures ON DELETE CASCADE,
    verdict      text NOT NULL,
    summary      text NOT NULL,
    began_at     timestamptz NOT NULL,
    ended_at     timestamptz, -- null while it is open
    runs_lost    integer NOT NULL,
    streams      text[] NOT NULL, -- of its ranges and of the runs that it failed
    ranges       jsonb NOT NULL,
    confined_to  jsonb NOT NULL,
    suspects     jsonb NOT NULL,
    effects      text[] NOT NULL -- signatures
);
CREATE INDEX regressions_signature ON regressions (signature_id);
CREATE INDEX regressions_began ON regressions (began_at, id);
CREATE INDEX regressions_ended ON regressions (ended_at);
CREATE INDEX regressions_effects ON regressions USING gin (effects);
