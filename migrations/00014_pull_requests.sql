-- +goose Up

-- GitHub numbers issues and pull requests alike, so a mistyped fix may name an issue.
ALTER TABLE bugs ADD COLUMN pull boolean NOT NULL DEFAULT false;
