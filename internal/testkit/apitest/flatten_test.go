package apitest

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/flaketrail/flaketrail/"

// A flattener writes what outside code can reach in several packages as the source
// of one package. apidiff compares the types of other packages by name alone, so it
// would call a moved internal type a break, and miss a field that was removed from
// one. In the flat package an internal type has an unexported name, which may change,
// and apidiff follows it from the exported names to its fields and methods.
type flattener struct {
	packages     map[string]*types.Package // by the prefix of their flat names
	declarations map[string]string         // by flat name
}

func flatten(packages []*types.Package) string {
	f := flattener{packages: map[string]*types.Package{}, declarations: map[string]string{}}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() && !isInternal(pkg) {
				f.declare(object)
			}
		}
	}
	source := "package api\n"
	for _, name := range slices.Sorted(maps.Keys(f.declarations)) {
		source += "\n" + f.declarations[name] + "\n"
	}
	return source
}

func isInternal(pkg *types.Package) bool { return strings.Contains(pkg.Path()+"/", "/internal/") }

var (
	punctuation   = regexp.MustCompile(`\W`)
	qualifiedName = regexp.MustCompile(`\w+\.\w+`)
)

func (f flattener) prefix(pkg *types.Package) string {
	prefix := punctuation.ReplaceAllString(strings.TrimPrefix(pkg.Path(), module), "_")
	if isInternal(pkg) {
		prefix = "x_" + prefix
	} else {
		prefix = "X_" + prefix
	}
	f.packages[prefix] = pkg
	return prefix
}

// spell returns a type under flat names, and declares each named type in it.
func (f flattener) spell(t types.Type) string {
	text := strings.ReplaceAll(types.TypeString(t, f.prefix), "#rv", "result") // the compiler's name for an unnamed result
	return qualifiedName.ReplaceAllStringFunc(text, func(qualified string) string {
		prefix, name, _ := strings.Cut(qualified, ".")
		if pkg := f.packages[prefix]; pkg != nil {
			return f.declare(pkg.Scope().Lookup(name))
		}
		return qualified // part of a field's tag
	})
}

// declare adds an object's declaration once, and returns its flat name.
func (f flattener) declare(object types.Object) string {
	name := f.prefix(object.Pkg()) + "_" + object.Name()
	if _, ok := f.declarations[name]; ok {
		return name
	}
	f.declarations[name] = "" // a type may refer to itself
	var text string
	switch object := object.(type) {
	case *types.Const:
		typ := f.spell(object.Type())
		if strings.HasPrefix(typ, "untyped") {
			typ = ""
		}
		text = fmt.Sprintf("const %s %s = %s", name, typ, object.Val())
		if strings.HasPrefix(object.Val().ExactString(), `"`) { // the short form cuts long strings
			text = fmt.Sprintf("const %s %s = %s", name, typ, object.Val().ExactString())
		}
	case *types.Var:
		text = fmt.Sprintf("var %s %s", name, f.spell(object.Type()))
	case *types.Func:
		text = "func " + name + strings.TrimPrefix(f.spell(object.Type()), "func") + " {}"
	case *types.TypeName:
		text = f.typeDeclaration(name, object)
	}
	f.declarations[name] = text
	return name
}

func (f flattener) typeDeclaration(name string, object *types.TypeName) string {
	named, ok := object.Type().(*types.Named)
	if !ok {
		return fmt.Sprintf("type %s = %s", name, f.spell(types.Unalias(object.Type())))
	}
	var declared, used []string
	for p := range named.TypeParams().TypeParams() {
		declared, used = append(declared, p.Obj().Name()+" "+f.spell(p.Constraint())), append(used, p.Obj().Name())
	}
	head, receiver := "type "+name+" ", name
	if len(used) > 0 {
		head, receiver = "type "+name+"["+strings.Join(declared, ", ")+"] ", name+"["+strings.Join(used, ", ")+"]"
	}
	_, basic := named.Underlying().(*types.Basic)
	switch {
	case strings.HasPrefix(object.Pkg().Path(), module):
	case basic:
		return head + named.Underlying().String()
	default:
		return head + "interface{}" // another module answers for its own types
	}

	var text string
	switch underlying := named.Underlying().(type) {
	case *types.Interface:
		return head + f.spell(underlying)
	case *types.Struct:
		text = head + f.structBody(underlying, name)
	default:
		text = head + f.spell(underlying)
	}
	ofValue := types.NewMethodSet(named)
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if !method.Obj().Exported() {
			continue
		}
		star := "*"
		if ofValue.Lookup(nil, method.Obj().Name()) != nil {
			star = ""
		}
		text += fmt.Sprintf("\nfunc (%s%s) %s%s", star, receiver, method.Obj().Name(), strings.TrimPrefix(f.spell(method.Type()), "func"))
	}
	return text
}

// structBody lists a struct's own exported fields. Promoted fields go in an embedded
// struct, since a composite literal can name only the former.
func (f flattener) structBody(s *types.Struct, name string) string {
	var own, promoted string
	for field := range s.Fields() {
		if field.Exported() {
			own += fmt.Sprintf("\t%s %s\n", field.Name(), f.spell(field.Type()))
		}
	}
	for _, fieldName := range embeddedFieldNames(s) {
		object, path, _ := types.LookupFieldOrMethod(s, true, nil, fieldName)
		if field, ok := object.(*types.Var); ok && len(path) > 1 {
			promoted += fmt.Sprintf("\t%s %s\n", fieldName, f.spell(field.Type()))
		}
	}
	if promoted != "" {
		f.declarations["promoted_"+name] = "type promoted_" + name + " struct {\n" + promoted + "}"
		own += "\t*promoted_" + name + "\n"
	}
	if !types.Comparable(s) {
		own += "\t_ func()\n"
	}
	return "struct {\n" + own + "}"
}

func embeddedFieldNames(s *types.Struct) (names []string) {
	for field := range s.Fields() {
		t := field.Type()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		inner, ok := t.Underlying().(*types.Struct)
		if !ok || !field.Embedded() {
			continue
		}
		for innerField := range inner.Fields() {
			if innerField.Exported() {
				names = append(names, innerField.Name())
			}
		}
		names = append(names, embeddedFieldNames(inner)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
