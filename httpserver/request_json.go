package httpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/sched"
)

const jsonShape = `{"query": "...", "params": [7, {"name": "day", "type": "time", "value": "..."}]}`

func decodeJSON(body []byte, req *sched.Request) error {
	var object struct {
		Query  *string   `json:"query"`
		Params paramList `json:"params"`
	}
	err := decodeStrictly(body, &object)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		err = fmt.Errorf("the body is a JSON %s", wrong.Value) // the library would spell out our struct
	}
	if err != nil {
		return fmt.Errorf("%w; with application/json the body is like %s", err, jsonShape)
	}
	if object.Query == nil {
		return errors.New(`the body has no "query"`)
	}
	req.Query, req.Params = *object.Query, object.Params
	return param.Validate(req.Params)
}

func decodeStrictly[T any](text []byte, into *T) error {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil { // unlike a Decoder, it refuses text after the value
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// A paramList is decoded an element at a time, so that too long a one costs no memory.
type paramList []param.Param

func (l *paramList) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	first, _ := decoder.Token()
	if first != nil && first != json.Delim('[') {
		return errors.New(`"params" is not an array`)
	}
	for *l = nil; decoder.More(); {
		if len(*l) == param.MaxCount {
			return fmt.Errorf("there are more than %d parameters", param.MaxCount)
		}
		var element json.RawMessage
		_ = decoder.Decode(&element) // the syntax has been checked
		p, err := decodeParam(element)
		if err != nil {
			return fmt.Errorf("parameter %d: %w", len(*l)+1, err)
		}
		*l = append(*l, p)
	}
	return nil
}

// decodeParam takes a bare value, or an object that adds a name or a type.
func decodeParam(element json.RawMessage) (param.Param, error) {
	var object struct {
		Name  string          `json:"name"`
		Type  string          `json:"type"`
		Value json.RawMessage `json:"value"`
	}
	if element[0] != '{' {
		object.Value = element
	} else if err := decodeStrictly(element, &object); err != nil {
		return param.Param{}, err
	}
	text, kind := string(object.Value), param.KindInt
	switch {
	case text == "" && object.Type != "null":
		return param.Param{}, errors.New(`it has no "value"`)
	case text == "" || text == "null":
		_, err := param.ParseKind(cmp.Or(object.Type, "null"))
		return param.Named(object.Name, param.Null()), err
	case text[0] == '{' || text[0] == '[':
		return param.Param{}, errors.New("its value is not a string, a number, a boolean or null")
	case text[0] == '"':
		kind = param.KindText
		_ = json.Unmarshal(object.Value, &text) // the syntax has been checked
	case text == "true" || text == "false":
		kind = param.KindBool
	case bytes.ContainsAny(object.Value, ".eE"):
		kind = param.KindFloat
	}
	kind, err := param.ParseKind(cmp.Or(object.Type, kind.String()))
	if err != nil {
		return param.Param{}, err
	}
	value, err := param.Parse(kind, text)
	return param.Named(object.Name, value), err
}
