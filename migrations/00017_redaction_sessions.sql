-- +goose Up
ALTER TABLE runs ADD COLUMN redactor integer NOT NULL DEFAULT 0; -- the version that redacted its text
CREATE INDEX runs_redactor ON runs (redactor);

-- One row: the version that redacted the text that belongs to no single run, such as titles.
CREATE TABLE shared_redaction (version integer NOT NULL);
INSERT INTO shared_redaction VALUES (0);

-- The sessions that were signed out of, until they would have expired.
CREATE TABLE ended_sessions (
    id         text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
