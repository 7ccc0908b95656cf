package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// querier is the pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// queryWith returns what scan makes of each row.
func queryWith[T any](ctx context.Context, db querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // pgx reports this error again when the rows are read
	return pgx.CollectRows(rows, scan)
}

// queryStructs returns a struct for each row, whose columns fill the fields in order.
func queryStructs[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	return queryWith(ctx, db, pgx.RowToStructByPos[T], sql, args...)
}

// queryColumn returns the values of a statement's only column.
func queryColumn[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	return queryWith(ctx, db, pgx.RowTo[T], sql, args...)
}

// queryMap returns the values of a statement's second column by those of its first.
func queryMap[K comparable, V any](ctx context.Context, db querier, sql string, args ...any) (map[K]V, error) {
	var key K
	var value V
	found := map[K]V{}
	rows, _ := db.Query(ctx, sql, args...)
	err := eachRow(rows, []any{&key, &value}, func() { found[key] = value })
	return found, err
}

// eachRow scans each row into the same variables, and then calls visit.
func eachRow(rows pgx.Rows, into []any, visit func()) error {
	_, err := pgx.ForEachRow(rows, into, func() error {
		visit()
		return nil
	})
	return err
}

// wrap says what was being done when err happened. It returns nil for nil.
func wrap(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
