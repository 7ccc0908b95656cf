-- +goose Up

-- Set when retention drops runs that a regression's onset was judged by: the start of
-- the first of them. The onset is not judged again unless that run is stored again.
ALTER TABLE regressions ADD COLUMN dropped_from timestamptz;

-- Retention did not move the cursors, so runs that it dropped were never listed again.
UPDATE job_cursors SET listed_from = greatest(listed_from, coalesce((SELECT min(started_at) FROM runs), now()));
