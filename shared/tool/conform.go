package tool

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Conform forgives, by a tool's JSON Schema, what Arguments forgives by a Go type.
// A value that the schema allows as it stands, or says nothing of, is left alone.
func Conform(arguments, schema json.RawMessage) json.RawMessage {
	var root jsonschema.Schema
	if json.Unmarshal(schema, &root) != nil {
		return arguments
	}
	return conform(arguments, alternatives(&root, &root, 0), &root)
}

// standIns are Go types that coerce treats as the JSON types must be treated, in the order in which they are tried.
var standIns = []struct {
	name string
	of   reflect.Type
}{
	{"number", reflect.TypeFor[float64]()},
	{"boolean", reflect.TypeFor[bool]()},
	{"object", reflect.TypeFor[map[string]any]()},
	{"string", reflect.TypeFor[string]()},
	{"array", reflect.TypeFor[[]any]()},
}

func conform(value json.RawMessage, options []*jsonschema.Schema, root *jsonschema.Schema) json.RawMessage {
	fitting := func(value json.RawMessage) int {
		return slices.IndexFunc(options, func(s *jsonschema.Schema) bool { return allows(s, typeOf(value)) })
	}
	for _, standIn := range standIns {
		if fitting(value) >= 0 {
			break
		}
		if changed := coerce(value, standIn.of); fitting(changed) >= 0 {
			value = changed
		}
	}
	at := fitting(value)
	if at < 0 || slices.ContainsFunc(options[at+1:], func(s *jsonschema.Schema) bool { return allows(s, typeOf(value)) }) {
		return value
	}
	var items []json.RawMessage
	if schema := options[at].Items; schema != nil && json.Unmarshal(value, &items) == nil {
		for i := range items {
			items[i] = conform(items[i], alternatives(schema, root, 0), root)
		}
		return remarshal(items, value)
	}
	var fields map[string]json.RawMessage
	if properties := options[at].Properties; len(properties) > 0 && json.Unmarshal(value, &fields) == nil {
		for name, given := range fields {
			fields[name] = conform(given, alternatives(properties[name], root, 0), root)
		}
		return remarshal(fields, value)
	}
	return value
}

// alternatives flattens references and unions, as far as a schema that refers to itself allows.
func alternatives(schema, root *jsonschema.Schema, depth int) []*jsonschema.Schema {
	const maxDepth = 3
	if schema == nil || depth > maxDepth {
		return []*jsonschema.Schema{{}}
	}
	if name, ok := strings.CutPrefix(schema.Ref, "#/$defs/"); ok {
		return alternatives(root.Defs[name], root, depth+1)
	}
	if schema.Type != "" || len(schema.AnyOf)+len(schema.OneOf) == 0 {
		return []*jsonschema.Schema{schema}
	}
	var all []*jsonschema.Schema
	for _, option := range slices.Concat(schema.AnyOf, schema.OneOf) {
		if all = append(all, alternatives(option, root, depth+1)...); len(all) > 100 {
			return []*jsonschema.Schema{{}}
		}
	}
	return all
}

func allows(schema *jsonschema.Schema, kind string) bool {
	names := append([]string{schema.Type}, schema.Types...)
	return (schema.Type == "" && len(schema.Types) == 0) || slices.Contains(names, kind) || (kind == "number" && slices.Contains(names, "integer"))
}

func typeOf(value json.RawMessage) string {
	switch text := strings.TrimSpace(string(value)) + " "; text[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}
