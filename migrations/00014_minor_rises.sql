-- +goose Up

ALTER TABLE regressions
    ADD COLUMN minor      text NOT NULL DEFAULT '', -- why it is kept off the lists, if it is
    ADD COLUMN shift_from text, -- the signature whose place a change of wording took
    ADD COLUMN untested   boolean NOT NULL DEFAULT false; -- it ended because no run could show it any more

-- The rises that one window shows in each job's rate of failure.
CREATE TABLE job_findings (
    period integer NOT NULL,
    family text NOT NULL,
    rises  jsonb NOT NULL,
    PRIMARY KEY (period, family)
);

-- The next pass judges every window again.
INSERT INTO analysis_backlog (period, stream)
SELECT period, stream FROM analysed_windows, (SELECT DISTINCT stream FROM payloads) streams;
