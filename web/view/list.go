package view

import (
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Paging asks for one part of a list. A page leaves Limit at zero, which means
// all of it: its tables do their own paging.
type Paging struct {
	Limit  int    `query:"limit" page:"-" minimum:"1" maximum:"500" default:"100" doc:"Most items to return"`
	Cursor string `query:"cursor" page:"-" doc:"The next_cursor of the previous answer"`
}

// List is one part of a list.
type List[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null at the end of the list"`
}

// ErrCursor answers a cursor that no list gave out.
var ErrCursor = ci.Errorf(ci.ErrInvalid, "cursor is not one that this list gave out; pass next_cursor unchanged")

// Offset reads a cursor that counts items.
func (p Paging) Offset() (int, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	offset, err := strconv.Atoi(p.Cursor)
	if err != nil || offset < 0 {
		return 0, ErrCursor
	}
	return offset, nil
}

// Paginate cuts the part that p asks for out of a whole list.
func Paginate[T any](items []T, p Paging) (List[T], error) {
	offset, err := p.Offset()
	if err != nil {
		return List[T]{}, err
	}
	list := List[T]{Items: All(items[min(offset, len(items)):])}
	if p.Limit > 0 && len(list.Items) > p.Limit {
		list.Items = list.Items[:p.Limit]
		list.NextCursor = new(strconv.Itoa(offset + p.Limit))
	}
	return list, nil
}
