-- +goose Up

-- IMAGE/BINARY of the program that ran a failed test; null if its results do not say.
ALTER TABLE failures ADD COLUMN test_source text;
