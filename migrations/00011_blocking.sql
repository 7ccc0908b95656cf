-- +goose Up

-- False for a run that is read only because its blocking job failed. It counts in no rate.
ALTER TABLE runs ADD COLUMN followed boolean NOT NULL DEFAULT true;
ALTER TABLE backlog ADD COLUMN followed boolean NOT NULL DEFAULT true;

-- 'gone': the bucket does not hold the run, so it is not asked for again each time a payload names it.
ALTER TABLE backlog DROP CONSTRAINT backlog_state_check,
    ADD CONSTRAINT backlog_state_check CHECK (state IN ('queued', 'set-aside', 'too-old', 'gone'));

-- The runs that an aggregator judged, each with its failed and passed tests.
ALTER TABLE run_details ADD COLUMN members jsonb NOT NULL DEFAULT '[]';

ALTER TABLE payloads
    ADD COLUMN pruned boolean NOT NULL DEFAULT false, -- its release controller no longer lists it
    ADD COLUMN results_changed_at timestamptz,
    ADD COLUMN results_read_at timestamptz,
    ADD COLUMN results_read_after bigint NOT NULL DEFAULT 0, -- the newest run's id when they were read
    ADD COLUMN changelog_error text NOT NULL DEFAULT '',
    ADD COLUMN changelog_failures integer NOT NULL DEFAULT 0,
    ADD COLUMN changelog_retry_at timestamptz;

-- One row: how many runs the current pass has found to read.
CREATE TABLE pass_progress (found integer NOT NULL);
INSERT INTO pass_progress VALUES (0);
