-- +goose Up

-- Of several rules that match a failure, the one with the highest position wins.
ALTER TABLE rules ADD COLUMN position bigint;
UPDATE rules SET position = id;
ALTER TABLE rules ALTER position SET NOT NULL;

-- A move by a rule is undone once its failures have left again. The row stays, to tell where a rule's failures may be.
ALTER TABLE signature_moves
    ADD COLUMN undone boolean NOT NULL DEFAULT false,
    ADD COLUMN classifier integer; -- the version that made the move; null if a rule did
INSERT INTO signature_moves (from_id, to_id)
SELECT DISTINCT computed_id, signature_id FROM failures
WHERE signature_id IN (SELECT signature_id FROM rules) AND computed_id IS NOT NULL ON CONFLICT DO NOTHING;

-- Each time that a person linked or unlinked a bug or a fix. A statement is about the failures that
-- its signature held under the rules of that time. The table links is derived from these rows.
CREATE TABLE link_statements (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, -- the later of two statements wins
    signature_id text NOT NULL REFERENCES signatures,
    kind         text NOT NULL CHECK (kind IN ('bug', 'fix')),
    target       text NOT NULL,
    linked       boolean NOT NULL,
    actor        text NOT NULL,
    said_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    origins      text[] NOT NULL, -- the computed signatures of those failures
    rules        jsonb NOT NULL -- the rules that told those failures from others, in order
);
CREATE INDEX link_statements_signature ON link_statements (signature_id);
CREATE INDEX link_statements_target ON link_statements (target);

CREATE FUNCTION origins_of(signature text) RETURNS text[] LANGUAGE sql STABLE
RETURN CASE WHEN EXISTS (SELECT FROM rules WHERE signature_id = signature)
    THEN ARRAY(SELECT DISTINCT computed_id FROM failures WHERE signature_id = signature AND computed_id IS NOT NULL)
    ELSE ARRAY[signature] END;

-- For a rule's signature, its rules and all that can overrule them. For a computed one, the rules that take from it.
CREATE FUNCTION rules_around(signature text) RETURNS jsonb LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'id', id, 'signature', signature_id, 'text', text_pattern, 'test', test_pattern, 'job', job_pattern) ORDER BY position), '[]')
    FROM rules
    WHERE position >= (SELECT min(position) FROM rules WHERE signature_id = signature)
        OR signature_id IN (SELECT to_id FROM signature_moves WHERE from_id = signature AND NOT undone));

-- Until now a link was copied wherever failures went. A row becomes a statement unless it is such a copy.
INSERT INTO link_statements (signature_id, kind, target, linked, actor, said_at, origins, rules)
SELECT s.id, l.kind, l.target, true, l.actor, l.linked_at, origins_of(s.id), CASE WHEN ruled THEN rules_around(s.id) ELSE '[]' END
FROM links l JOIN signatures s ON s.id = l.signature_id,
    LATERAL (SELECT EXISTS (SELECT FROM rules WHERE signature_id = s.id) AS ruled) r
WHERE CASE
    -- A rule's signature: made there, or the last copy of a link that its origin has lost.
    WHEN ruled THEN l.carried_from = '{}' OR s.successor IS NULL AND NOT EXISTS (
        SELECT FROM links own WHERE (own.kind, own.target) = (l.kind, l.target) AND own.signature_id = ANY (origins_of(s.id)))
    WHEN s.successor IS NULL THEN true
    -- A signature that a rule has emptied, but not that of a rule which was renamed or deleted.
    ELSE EXISTS (SELECT FROM signature_moves m JOIN rules ON rules.signature_id = m.to_id WHERE m.from_id = s.id)
        AND NOT EXISTS (SELECT FROM audit WHERE audit.signature_id = s.id AND action LIKE 'rule-%') END
ORDER BY l.linked_at;

-- Where a rule holds a part of a linked signature and has no copy, a person has removed it or never meant that part.
INSERT INTO link_statements (signature_id, kind, target, linked, actor, origins, rules)
SELECT to_id, kind, target, false, '', origins_of(to_id), rules_around(to_id)
FROM (
    SELECT DISTINCT m.to_id, st.kind, st.target FROM link_statements st JOIN signature_moves m ON m.from_id = st.signature_id
    WHERE EXISTS (SELECT FROM failures WHERE signature_id = m.to_id AND computed_id = m.from_id)
        AND NOT EXISTS (SELECT FROM links WHERE (signature_id, kind, target) = (m.to_id, st.kind, st.target))) parts;

DELETE FROM links USING signatures WHERE id = signature_id AND successor IS NOT NULL;
ALTER TABLE links DROP COLUMN carried_from;

ALTER TABLE bugs ADD COLUMN merged_at timestamptz; -- of a pull request

-- A pull request that is named as a fix is looked up like a bug, for the time of its merge.
CREATE FUNCTION pull_key(url text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(substring(url FROM '^https://github\.com/(.+/pull/\d+)$'), '/pull/', '#');
INSERT INTO bugs (key, tracker)
SELECT DISTINCT pull_key(target), 'github' FROM link_statements WHERE kind = 'fix' AND pull_key(target) IS NOT NULL ON CONFLICT DO NOTHING;
