-- Repeats a database's first era into the past. An earlier era has its own runs,
-- texts, test sets, payloads, changes and bugs. Releases, and with them jobs and
-- streams, last nine eras. Common signatures last for ever, others a release, and
-- the rarest and those that regressed one era.
CREATE SCHEMA history;

-- Era n takes the ids that lie n million below those of era 0.
ALTER TABLE runs ALTER id RESTART 1000000000;
ALTER TABLE excerpts ALTER id RESTART 1000000000;
ALTER TABLE test_sets ALTER id RESTART 1000000000;
ALTER TABLE search_segments ALTER id RESTART 1000000000;

CREATE TABLE history.eras AS SELECT 1 AS stored;

CREATE FUNCTION history.release(name text, era integer) RETURNS text LANGUAGE plpgsql STRICT AS $$
BEGIN
    FOR minor IN 19..22 LOOP
        name := replace(name, '4.' || minor, '4.' || minor - era / 9);
    END LOOP;
    RETURN name;
END $$;

CREATE FUNCTION history.bug(key text, era integer) RETURNS text LANGUAGE sql
RETURN split_part(key, '-', 1) || '-' || split_part(key, '-', 2)::integer - 5000 * era;

CREATE PROCEDURE history.keep_first_era() LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{jobs, payloads, changes, signatures, test_sets, excerpts, runs, run_details, failures, run_logs,
        bugs, links, findings, regressions, search_segments, search_chunks, search_slices}'::text[] LOOP
        EXECUTE format('CREATE TABLE history.%1$s AS TABLE %1$s; ANALYZE history.%1$s', name);
    END LOOP;
    CREATE TABLE history.lifetimes AS
    SELECT signature_id, CASE
        WHEN count(*) < 3 OR signature_id IN (SELECT signature_id FROM regressions) THEN 1
        WHEN count(*) < 30 THEN 9 ELSE 1000000 END AS eras
    FROM failures GROUP BY signature_id;
END $$;

CREATE PROCEDURE history.add_names(era integer, back interval, with_findings boolean) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO jobs (name, family, release, platform, architecture, network, topology, upgrade, feature_set, from_release)
    SELECT history.release(name, era), history.release(family, era), history.release(release, era),
        platform, architecture, network, topology, upgrade, feature_set, history.release(from_release, era)
    FROM history.jobs ON CONFLICT DO NOTHING;
    CREATE TEMP TABLE new_job AS
    SELECT j.id AS old, jobs.id AS new, jobs.name FROM history.jobs j JOIN jobs ON jobs.name = history.release(j.name, era);

    CREATE TEMP TABLE new_payload AS
    SELECT tag AS old, history.release(stream, era) AS stream, to_char(built_at - back, 'YYYY-MM-DD-HH24MISS') AS position,
        history.release(stream, era) || to_char(built_at - back, '-YYYY-MM-DD-HH24MISS') AS new
    FROM history.payloads;
    INSERT INTO payloads (tag, stream, release, position, built_at, phase, pull_spec, controller, results, changelog, changelog_from, pull_count, analysed)
    SELECT n.new, n.stream, history.release(release, era), n.position, built_at - back, phase, pull_spec, controller, results,
        changelog, (SELECT new FROM new_payload WHERE old = changelog_from), pull_count, with_findings
    FROM history.payloads JOIN new_payload n ON n.old = tag;
    INSERT INTO changes (payload, position, kind, url, repo, number, subject, images, bugs)
    SELECT n.new, c.position, kind, replace(url, number::text, (number - 5000 * era)::text), repo, number - 5000 * era,
        coalesce(replace(subject, bugs[1], history.bug(bugs[1], era)), subject), images,
        ARRAY(SELECT history.bug(key, era) FROM unnest(bugs) key)
    FROM history.changes c JOIN new_payload n ON n.old = payload;

    CREATE TEMP TABLE new_signature AS
    SELECT signature_id AS old, CASE WHEN era < eras THEN signature_id ELSE left(md5(signature_id || era / eras), length(signature_id)) END AS new
    FROM history.lifetimes;
    INSERT INTO signatures (id, title, component)
    SELECT new, title, component FROM history.signatures JOIN new_signature ON old = id ON CONFLICT DO NOTHING;

    WITH linked AS (
        INSERT INTO links (signature_id, kind, target, actor, linked_at)
        SELECT new, kind, history.bug(target, era), actor, linked_at - back
        FROM history.links JOIN new_signature ON old = signature_id WHERE new NOT IN (SELECT signature_id FROM links)
        RETURNING target)
    INSERT INTO bugs (key, tracker, lookup, title, status, resolution, closed, read_at)
    SELECT history.bug(key, era), tracker, lookup, title, 'Closed', 'Done', true, read_at FROM history.bugs
    WHERE history.bug(key, era) IN (SELECT target FROM linked);
    ANALYZE new_job, new_payload, new_signature;
END $$;

-- Rows go in newest first, so that a table is in the order of time, as a real one is.
CREATE PROCEDURE history.add_runs(era integer, back interval) LANGUAGE plpgsql AS $$
DECLARE
    below integer := era * 1000000;
    salt bytea := int4send(era);
    earlier bigint := (1000 * extract(epoch FROM back))::bigint << 22; -- as a build id counts time
BEGIN
    INSERT INTO test_sets (id, hash, test_ids) OVERRIDING SYSTEM VALUE SELECT id - below, salt || hash, test_ids FROM history.test_sets;
    INSERT INTO excerpts (id, hash, body) OVERRIDING SYSTEM VALUE SELECT id - below, salt || hash, body FROM history.excerpts;
    INSERT INTO runs (id, job_id, build_id, bucket, path, kind, outcome, aggregator, started_at, finished_at, stream, payload, from_payload,
        counts, phase, cause_id, test_set_id, tests_passed, failed_tests, flaked_tests, sample, settled, classifier, redactor, analysed)
    OVERRIDING SYSTEM VALUE
    SELECT id - below, j.new, build_id::bigint - earlier, bucket, 'logs/' || j.name || '/' || build_id::bigint - earlier, kind, outcome,
        aggregator, started_at - back, finished_at - back, p.stream, p.new, f.new,
        counts, phase, s.new, test_set_id - below, tests_passed, failed_tests, flaked_tests, sample, settled, classifier, redactor,
        true -- a new payload is enough to bring the analysis here
    FROM history.runs JOIN new_job j ON j.old = job_id LEFT JOIN new_signature s ON s.old = cause_id
    LEFT JOIN new_payload p ON p.old = payload LEFT JOIN new_payload f ON f.old = from_payload
    ORDER BY started_at DESC;
    INSERT INTO run_details (run_id, digest, description, cluster, pulls, timeline, gaps)
    SELECT run_id - below, digest, description, cluster, pulls, timeline, gaps FROM history.run_details;
    INSERT INTO failures (run_id, excerpt_id, started_at, job_id, test_id, position, counts, signature_id, computed_id, role, phase, stream, payload, artifact)
    SELECT run_id - below, excerpt_id - below, started_at - back, j.new, test_id, f.position, counts, s.new, s.new, role, phase, p.stream, p.new, artifact
    FROM history.failures f JOIN new_job j ON j.old = job_id JOIN new_signature s ON s.old = signature_id LEFT JOIN new_payload p ON p.old = payload
    ORDER BY started_at DESC;
    INSERT INTO run_logs (run_id, position, kind, artifact, excerpt_id)
    SELECT run_id - below, position, kind, artifact, excerpt_id - below FROM history.run_logs;

    -- Sketches that waited for a segment are not repeated, so a search misses some of an earlier era.
    INSERT INTO search_segments (id, oldest, newest) OVERRIDING SYSTEM VALUE SELECT id - below, oldest - back, newest - back FROM history.search_segments;
    INSERT INTO search_chunks (run_id, segment, slot, source) SELECT run_id - below, segment - below, slot, source FROM history.search_chunks;
    INSERT INTO search_slices (segment, bit, slots) SELECT segment - below, bit, slots FROM history.search_slices;
END $$;

-- Stands in for the analysis of an era: its regressions are those of era 0, ended, and still name era 0's payloads.
CREATE PROCEDURE history.add_findings(era integer, back interval) LANGUAGE plpgsql AS $$
DECLARE
    periods integer := ceil(extract(epoch FROM back) / extract(epoch FROM interval '28 days'));
BEGIN
    INSERT INTO analysed_windows SELECT DISTINCT period - periods FROM history.findings ON CONFLICT DO NOTHING;
    INSERT INTO findings (period, signature_id)
    SELECT period - periods, new FROM history.findings JOIN new_signature ON old = signature_id ON CONFLICT DO NOTHING;
    INSERT INTO regressions (signature_id, verdict, summary, began_at, ended_at, runs_lost, streams, ranges, confined_to, suspects, minor, effects)
    SELECT new, verdict, summary, began_at - back, coalesce(ended_at, began_at + '3 days') - back, runs_lost,
        ARRAY(SELECT history.release(stream, era) FROM unnest(streams) stream), ranges, confined_to, suspects, minor,
        ARRAY(SELECT e.new FROM new_signature e WHERE e.old = ANY (effects))
    FROM history.regressions JOIN new_signature ON old = signature_id;
END $$;

CREATE PROCEDURE history.repeat(length interval, total integer, with_findings boolean) LANGUAGE plpgsql SET timezone = 'UTC' SET work_mem = '64MB' AS $$
DECLARE
    first integer := (SELECT stored FROM history.eras);
    undo text[];
    redo text[];
    statement text;
BEGIN
    IF first = 1 THEN
        CALL history.keep_first_era();
    END IF;
    -- Foreign keys and plain indexes cost far less once at the end than row by row.
    SELECT array_agg(drop_it), array_agg(make_it) INTO undo, redo FROM (
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', conrelid::regclass, conname, replace(pg_get_constraintdef(oid), ' NOT VALID', ''))
        FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY ('{runs, run_details, failures, run_logs}'::regclass[])
        UNION ALL
        SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index WHERE NOT indisunique AND indrelid = ANY ('{runs, failures, run_logs}'::regclass[])
    ) statements (drop_it, make_it);
    FOREACH statement IN ARRAY undo LOOP
        EXECUTE statement;
    END LOOP;
    FOR era IN first..total - 1 LOOP
        CALL history.add_names(era, era * length, with_findings);
        CALL history.add_runs(era, era * length);
        IF with_findings THEN
            CALL history.add_findings(era, era * length);
        END IF;
        DROP TABLE new_job, new_payload, new_signature;
    END LOOP;
    FOREACH statement IN ARRAY redo LOOP
        EXECUTE statement;
    END LOOP;
    UPDATE history.eras SET stored = total;
END $$;
