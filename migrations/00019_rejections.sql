-- +goose Up
-- What an announcement about a payload advised, so that a change of advice can be told.
ALTER TABLE events ADD COLUMN advice text NOT NULL DEFAULT '';

-- The payloads that are already rejected are history.
INSERT INTO events (kind, signature_id, key, span, title, body, path, silent)
SELECT 'rejected', '', tag, 'empty', tag, '', '/payloads/' || tag, true FROM payloads
WHERE phase = 'Rejected' AND coalesce(built_at, 'infinity') >= (SELECT max(started_at) FROM runs) - interval '3 days';
