-- +goose Up

-- The packages that an OS image changed. Null until the release controller has answered, and for other kinds of change.
ALTER TABLE changes ADD COLUMN packages jsonb;
