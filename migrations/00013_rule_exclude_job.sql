-- +goose Up

ALTER TABLE rules ADD COLUMN exclude_job_pattern text NOT NULL DEFAULT '';
