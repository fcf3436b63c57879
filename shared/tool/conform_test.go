package tool

import "testing"

func TestConformForgivesWhatTheSchemaMakesPlain(t *testing.T) {
	const schema = `{"type":"object","$defs":{"point":{"type":"object","properties":{"x":{"type":"number"}}},"loop":{"$ref":"#/$defs/loop"}},"properties":{
		"count":{"type":"integer"},"on":{"type":"boolean"},"zip":{"type":"string"},"either":{"type":["string","number"]},"free":{},
		"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]},"ids":{"type":"array","items":{"type":"integer"}},
		"at":{"$ref":"#/$defs/point"},"loop":{"$ref":"#/$defs/loop"}}}`
	for given, want := range map[string]string{
		`{"count":"5","on":"true","zip":1234}`: `{"count":5,"on":true,"zip":"1234"}`,
		`{"maybe":"7"}`:                        `{"maybe":7}`,
		`{"maybe":""}`:                         `{"maybe":null}`,
		`{"ids":"[1,\"2\"]"}`:                  `{"ids":[1,2]}`,
		`{"ids":"3"}`:                          `{"ids":[3]}`,
		`{"at":"{\"x\":\"1.5\"}"}`:             `{"at":{"x":1.5}}`,
		`{"count":"five","either":"5","free":"5","loop":"5"}`: `{"count":"five","either":"5","free":"5","loop":"5"}`,
		`{"count":9007199254740993,"other":"5","zip":"007"}`:  `{"count":9007199254740993,"other":"5","zip":"007"}`,
	} {
		if got := Conform([]byte(given), []byte(schema)); string(got) != want {
			t.Errorf("Conform(%s) = %s, want %s", given, got, want)
		}
	}
}
