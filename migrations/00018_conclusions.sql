-- +goose Up

-- What people have decided about payloads. A row is added or undone, and never rewritten.
CREATE TABLE conclusions (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    payload    text NOT NULL REFERENCES payloads,
    kind       text NOT NULL CHECK (kind IN ('confirm', 'clear', 'outage', 'note')),
    signatures text[] NOT NULL, -- of the causes that it is about, as the payload's page had them
    whole      boolean NOT NULL, -- it is about all that failed the payload, known or not
    failed_at  timestamptz NOT NULL,
    suspect    jsonb, -- null unless it confirms or clears one
    note       text NOT NULL,
    actor      text NOT NULL,
    at         timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX conclusions_payload ON conclusions (payload, id);
CREATE INDEX conclusions_signatures ON conclusions USING gin (signatures);

-- The advice on each payload as it stood when the payload was accepted or rejected.
CREATE TABLE kept_advice (
    payload text PRIMARY KEY REFERENCES payloads,
    kept_at timestamptz NOT NULL,
    advice  jsonb NOT NULL,
    cures   jsonb NOT NULL DEFAULT '[]' -- the reverts that have since ended its causes
);
CREATE INDEX kept_advice_time ON kept_advice (kept_at);
