-- +goose Up

CREATE SEQUENCE rule_revisions;

-- Of several rules that match a failure, the one with the highest id wins.
CREATE TABLE rules (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The highest revision and the number of rules tell a process whether its compiled rules are current.
    revision     bigint NOT NULL DEFAULT nextval('rule_revisions'),
    signature_id text NOT NULL REFERENCES signatures, -- follows from the title
    title        text NOT NULL,
    component    text NOT NULL,
    text_pattern text NOT NULL,
    test_pattern text NOT NULL,
    job_pattern  text NOT NULL,
    logs         boolean NOT NULL,
    leads        boolean NOT NULL,
    note         text NOT NULL,
    changed_by   text NOT NULL,
    changed_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX rules_signature ON rules (signature_id);
