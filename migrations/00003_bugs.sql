-- +goose Up

-- Every bug that is linked, or that a linked bug duplicates. Only public bugs have details.
CREATE TABLE bugs (
    key          text PRIMARY KEY,
    tracker      text NOT NULL,
    url          text NOT NULL DEFAULT '',
    lookup       text NOT NULL DEFAULT 'pending',
    problem      text NOT NULL DEFAULT '',
    title        text NOT NULL DEFAULT '',
    status       text NOT NULL DEFAULT '',
    resolution   text NOT NULL DEFAULT '',
    component    text NOT NULL DEFAULT '',
    closed       boolean NOT NULL DEFAULT false,
    duplicate_of text NOT NULL DEFAULT '', -- the next key in the chain, which may be a cycle
    backports    text[] NOT NULL DEFAULT '{}',
    moved_to     text, -- its new key; this row then only keeps the old key working
    read_at      timestamptz, -- when the tracker last answered about it
    retry_at     timestamptz  -- the end of a rate limit, shared by all processes
);
CREATE INDEX bugs_duplicate_of ON bugs (duplicate_of) WHERE duplicate_of <> '';
CREATE INDEX bugs_moved_to ON bugs (moved_to) WHERE moved_to IS NOT NULL;

-- What people tied to a signature: a bug, or the pull request or payload that fixes it.
CREATE TABLE links (
    signature_id text NOT NULL REFERENCES signatures,
    kind         text NOT NULL CHECK (kind IN ('bug', 'fix')),
    target       text NOT NULL, -- a bug's key; a pull request's URL or a payload's tag
    actor        text NOT NULL,
    linked_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    carried_from text[] NOT NULL DEFAULT '{}', -- signatures whose failures brought it; empty if made here
    PRIMARY KEY (signature_id, kind, target)
);
CREATE INDEX links_target ON links (target);

-- Which signatures gave failures to which, so that undoing a merge can hand each its own links back.
CREATE TABLE signature_moves (
    from_id  text NOT NULL REFERENCES signatures ON DELETE CASCADE,
    to_id    text NOT NULL REFERENCES signatures ON DELETE CASCADE,
    moved_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (from_id, to_id)
);
CREATE INDEX signature_moves_to ON signature_moves (to_id);

-- Who changed a link or a rule. It outlives what it names, so it has no foreign keys.
CREATE TABLE audit (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor        text NOT NULL,
    action       text NOT NULL,
    signature_id text NOT NULL,
    subject      text NOT NULL,
    detail       text NOT NULL
);
CREATE INDEX audit_signature ON audit (signature_id, id);
CREATE INDEX audit_subject ON audit (subject, id);

-- A title can make a change a fix, though its bugs do not: by a bug's number, or as a revert.
CREATE FUNCTION numbers_in(title text) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN array_remove(regexp_split_to_array(title, '[^0-9]+0*'), '');
CREATE INDEX changes_numbers ON changes USING gin (numbers_in(subject));
CREATE INDEX changes_reverts ON changes (repo) WHERE subject ILIKE '%revert%';
CREATE INDEX changes_folded_url ON changes (lower(url));

-- What has been noticed, announced or not, so that nothing is announced twice.
CREATE TABLE events (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uid          uuid NOT NULL DEFAULT gen_random_uuid(), -- its id in the feed, whatever the site's address
    at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind         text NOT NULL,
    signature_id text NOT NULL, -- empty for stale data
    -- Two events of one kind and signature are the same if their keys are equal or their spans overlap.
    key          text NOT NULL,
    span         tstzrange NOT NULL, -- the time that a regression lasted; empty for other kinds
    title        text NOT NULL,
    body         text NOT NULL,
    path         text NOT NULL,
    silent       boolean NOT NULL, -- history that a backfill found
    posted_at    timestamptz, -- to Slack
    UNIQUE (signature_id, kind, key)
);
CREATE INDEX events_announced ON events (id) WHERE NOT silent;

-- One row, written when the first backfill ends.
CREATE TABLE announcer (
    singleton     boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    backfilled_to timestamptz NOT NULL, -- the start of the newest run that the backfill stored
    newest_run    timestamptz NOT NULL,
    arrived_at    timestamptz NOT NULL DEFAULT now() -- when newest_run last advanced
);
