-- +goose Up

CREATE TABLE jobs (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL UNIQUE,
    family       text NOT NULL, -- the same across a rename
    release      text NOT NULL,
    platform     text NOT NULL,
    architecture text NOT NULL,
    network      text NOT NULL,
    topology     text NOT NULL,
    upgrade      text NOT NULL,
    feature_set  text NOT NULL,
    from_release text NOT NULL
);
CREATE INDEX jobs_family ON jobs (family);

-- Every payload that the release controller lists or a run names.
CREATE TABLE payloads (
    tag            text PRIMARY KEY,
    stream         text NOT NULL,
    release        text NOT NULL,
    position       text COLLATE "C" NOT NULL, -- orders a stream, oldest first
    built_at       timestamptz,
    phase          text NOT NULL DEFAULT 'Unknown',
    pull_spec      text NOT NULL DEFAULT '',
    controller     text NOT NULL DEFAULT '', -- empty if no release controller ever listed it
    results        jsonb NOT NULL DEFAULT '[]',
    -- 'none': no predecessor was listed, so its changes are unknown, which is not "no changes".
    changelog      text NOT NULL DEFAULT 'pending' CHECK (changelog IN ('pending', 'stored', 'none')),
    changelog_from text,
    pull_count     integer, -- null unless the changelog is stored
    analysed       boolean NOT NULL DEFAULT false
);
CREATE INDEX payloads_stream ON payloads (stream, position);
CREATE INDEX payloads_to_analyse ON payloads (tag) WHERE NOT analysed;

CREATE TABLE changes (
    payload  text NOT NULL REFERENCES payloads ON DELETE CASCADE,
    position integer NOT NULL,
    kind     text NOT NULL,
    url      text NOT NULL,
    repo     text NOT NULL,
    number   integer NOT NULL,
    subject  text NOT NULL,
    images   text[] NOT NULL,
    bugs     text[] NOT NULL,
    PRIMARY KEY (payload, position)
);
CREATE INDEX changes_url ON changes (url);
CREATE INDEX changes_bugs ON changes USING gin (bugs);

CREATE TABLE signatures (
    id        text PRIMARY KEY,
    title     text NOT NULL,
    component text NOT NULL,
    -- Where its failures went, once it has none of its own left. Old ids keep working through it.
    successor text REFERENCES signatures,
    analysed  boolean NOT NULL DEFAULT true -- cleared when failures move to or from it
);
CREATE INDEX signatures_to_analyse ON signatures (id) WHERE NOT analysed;
CREATE INDEX signatures_successor ON signatures (successor) WHERE successor IS NOT NULL;

CREATE TABLE tests (
    id    integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash  bytea NOT NULL UNIQUE, -- names can be longer than an index entry
    suite text NOT NULL,
    name  text NOT NULL
);
CREATE INDEX tests_name ON tests USING hash (name);

-- The tests that a run executed, in ascending order. Most runs of a job share one set.
CREATE TABLE test_sets (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash     bytea NOT NULL UNIQUE,
    test_ids bytea NOT NULL -- each as a varint of its distance from the one before
);

-- Each distinct text of a failure or a log, redacted.
CREATE TABLE excerpts (
    id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    body text NOT NULL
);

CREATE TABLE runs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id       integer NOT NULL REFERENCES jobs,
    build_id     text NOT NULL,
    bucket       text NOT NULL,
    path         text NOT NULL,
    kind         text NOT NULL,
    outcome      text NOT NULL,
    aggregator   boolean NOT NULL,
    started_at   timestamptz NOT NULL,
    finished_at  timestamptz,
    stream       text,
    payload      text REFERENCES payloads,
    from_payload text REFERENCES payloads,
    counts       boolean NOT NULL, -- in its payload's rates
    phase        text, -- null when nothing tells how far it got
    cause_id     text REFERENCES signatures, -- null on a failed run: unexplained
    test_set_id  integer REFERENCES test_sets, -- null: no test results
    tests_passed integer NOT NULL,
    failed_tests integer[] NOT NULL,
    flaked_tests integer[] NOT NULL,
    sample       boolean NOT NULL, -- a passing run whose logs are kept for contrast
    settled      boolean NOT NULL, -- its files will not change any more
    classifier   integer NOT NULL, -- the version that computed its signatures
    analysed     boolean NOT NULL DEFAULT false,
    UNIQUE (build_id, job_id) -- in this order, a build id alone finds its run
);
CREATE INDEX runs_started ON runs (started_at, id);
CREATE INDEX runs_job ON runs (job_id, started_at);
CREATE INDEX runs_payload ON runs (payload) INCLUDE (job_id, outcome, phase, counts, cause_id);
CREATE INDEX runs_from_payload ON runs (from_payload);
CREATE INDEX runs_stream ON runs (stream, started_at);
CREATE INDEX runs_cause ON runs (cause_id, started_at) WHERE cause_id IS NOT NULL;
CREATE INDEX runs_test_set ON runs (test_set_id);
CREATE INDEX runs_samples ON runs (job_id, started_at) WHERE sample;
CREATE INDEX runs_unsettled ON runs (id) WHERE NOT settled;
CREATE INDEX runs_classifier ON runs (classifier);
CREATE INDEX runs_to_analyse ON runs (id) WHERE NOT analysed;

-- What only a run's own page needs, kept apart so that scans of runs stay narrow.
CREATE TABLE run_details (
    run_id      bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    digest      bytea NOT NULL, -- of all that was read, so that an unchanged run is not written again
    description text NOT NULL,
    cluster     text NOT NULL,
    pulls       jsonb NOT NULL,
    timeline    jsonb NOT NULL,
    gaps        jsonb NOT NULL
);

CREATE TABLE failures (
    run_id       bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    excerpt_id   bigint NOT NULL REFERENCES excerpts,
    started_at   timestamptz NOT NULL, -- copied from the run, as are job_id, counts, stream and payload
    job_id       integer NOT NULL,
    test_id      integer REFERENCES tests,
    position     integer NOT NULL, -- the lowest leads
    counts       boolean NOT NULL,
    signature_id text NOT NULL REFERENCES signatures, -- after rules
    computed_id  text REFERENCES signatures, -- by the classifier; null if only a rule found it
    role         text NOT NULL,
    phase        text NOT NULL,
    stream       text,
    payload      text,
    artifact     text NOT NULL,
    PRIMARY KEY (run_id, position)
);
CREATE INDEX failures_signature ON failures (signature_id, started_at) INCLUDE (run_id, role, counts, payload);
CREATE INDEX failures_excerpt ON failures (excerpt_id);

CREATE TABLE run_logs (
    run_id     bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    position   integer NOT NULL,
    kind       text NOT NULL,
    artifact   text NOT NULL,
    excerpt_id bigint NOT NULL REFERENCES excerpts,
    PRIMARY KEY (run_id, position)
);
CREATE INDEX run_logs_excerpt ON run_logs (excerpt_id);

-- Runs that were discovered and are not stored.
CREATE TABLE backlog (
    job        text NOT NULL,
    build_id   text NOT NULL,
    bucket     text NOT NULL,
    path       text NOT NULL,
    state      text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'set-aside', 'too-old')),
    error      text NOT NULL DEFAULT '',
    older_than timestamptz, -- of a run that is too old, and whose id tells no time
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job, build_id)
);

-- The span of time in which each job's runs have been listed.
CREATE TABLE job_cursors (
    bucket       text NOT NULL,
    folder       text NOT NULL,
    listed_from  timestamptz NOT NULL,
    listed_until timestamptz NOT NULL,
    PRIMARY KEY (bucket, folder)
);

-- The last contact with each bucket, release controller and tracker.
CREATE TABLE sources (
    name         text PRIMARY KEY,
    kind         text NOT NULL,
    attempted_at timestamptz NOT NULL,
    succeeded_at timestamptz,
    error        text NOT NULL
);
