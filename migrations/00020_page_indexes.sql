-- +goose Up
-- The status page lists the changelogs that failed, which are a handful of all payloads.
CREATE INDEX payloads_failed_changelogs ON payloads (built_at) WHERE changelog = 'pending' AND changelog_failures > 0;

-- A rule's preview looks for signatures of the same title. A hash index takes a title of any length.
CREATE INDEX signatures_folded_title ON signatures USING hash (lower(title));
