-- +goose Up

-- GitHub numbers issues and pull requests alike, so a mistyped fix may name an issue.
ALTER TABLE bugs ADD COLUMN pull boolean NOT NULL DEFAULT false;

-- A statement keeps all the conditions of the rules around it, the jobs that they leave out among them.
CREATE OR REPLACE FUNCTION rules_around(signature text) RETURNS jsonb LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(jsonb_agg(jsonb_build_object('id', id, 'signature', signature_id,
        'text', text_pattern, 'test', test_pattern, 'job', job_pattern, 'excludeJob', exclude_job_pattern) ORDER BY position), '[]')
    FROM rules
    WHERE position >= (SELECT min(position) FROM rules WHERE signature_id = signature)
        OR signature_id IN (SELECT to_id FROM signature_moves WHERE from_id = signature AND NOT undone));
