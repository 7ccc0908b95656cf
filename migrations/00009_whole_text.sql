-- +goose Up

-- The runs whose failures and logs are searched uncut. A text that its excerpt
-- holds in full is not stored again, so a run may have no blocks.
CREATE TABLE whole_runs (
    run_id     bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    started_at timestamptz NOT NULL,
    complete   boolean NOT NULL -- false if a limit or a broken file left some text out
);

-- Redacted text, compressed by package whole. In the search index, block n has the source -2 - n.
CREATE TABLE whole_blocks (
    run_id   bigint NOT NULL REFERENCES whole_runs ON DELETE CASCADE,
    position integer NOT NULL,
    logs     boolean NOT NULL, -- otherwise it holds failures
    packed   bytea NOT NULL,
    PRIMARY KEY (run_id, position)
);
ALTER TABLE whole_blocks ALTER packed SET STORAGE EXTERNAL;

ALTER TABLE search_segments ADD COLUMN whole boolean NOT NULL DEFAULT false;

-- The readings of a run, with no other beside it, that no process has outlived.
ALTER TABLE backlog ADD COLUMN lone_readings integer NOT NULL DEFAULT 0;
