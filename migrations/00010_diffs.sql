-- +goose Up

-- What GitHub has said of a pull request. One that was never asked for has no row.
CREATE TABLE pulls (
    url         text PRIMARY KEY,
    author      text NOT NULL DEFAULT '',
    diff        jsonb, -- the redacted digest; null while it is unread
    problem     text NOT NULL DEFAULT '', -- why it is unread
    retry_at    timestamptz, -- it is not asked for again before this
    open_revert text -- the URL of its revert; empty if none is open, and null if none was sought
);
