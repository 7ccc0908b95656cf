package view

// Reference describes the API to a person. Its JSON twin is the OpenAPI document.
type Reference struct {
	Filters []Field // the parameters that many routes share
	Routes  []Route // in the order of their groups
	Objects []Object
}

// Route is one operation of the API.
type Route struct {
	ID, Group            string
	Method, Path         string
	Summary, Description string
	Parameters           []Field
	Filtered             bool // it also takes the Reference's Filters
	Takes, Gives         *Type
	Try                  bool // its path alone is a whole request
}

// Object is a named JSON object.
type Object struct {
	Name   string
	Fields []Field
}

// Field is a parameter, or a field of an Object.
type Field struct {
	Name     string
	Type     Type
	Doc      string
	Values   []string // all that it can have, if they are few
	Default  string
	Required bool
}

// Type is the type of a JSON value.
type Type struct {
	Within   string // such as "list of "
	Name     string
	Object   bool // Name is an Object's
	Nullable bool
}
