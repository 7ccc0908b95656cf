-- +goose Up

-- The spans of time for which GitHub has listed the changes to a step of CI.
CREATE TABLE step_searches (
    step  text NOT NULL,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    PRIMARY KEY (step, since, until)
);

-- The pull requests that those searches found. No changelog lists them.
CREATE TABLE step_changes (
    step      text NOT NULL,
    url       text NOT NULL,
    merged_at timestamptz NOT NULL,
    change    jsonb NOT NULL,
    PRIMARY KEY (step, url)
);
CREATE INDEX step_changes_url ON step_changes (url);
