package datatable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// KeyRequestID is the metadata key by which a client matches a response to its request.
const KeyRequestID = "requestId"

type metadataKey struct {
	name string
	typ  Type
}

// metadataKeys is indexed by key id. The wire does not carry a value's type.
//
// Pinot 1.3 knows the ids up to 34, 1.4 those up to 40, and 1.5 also 41. No release up to
// 1.5 knows 42 to 44.
var metadataKeys = [...]metadataKey{
	0:  {"unknown", TypeString},
	1:  {"table", TypeString},
	2:  {"numDocsScanned", TypeLong},
	3:  {"numEntriesScannedInFilter", TypeLong},
	4:  {"numEntriesScannedPostFilter", TypeLong},
	5:  {"numSegmentsQueried", TypeInt},
	6:  {"numSegmentsProcessed", TypeInt},
	7:  {"numSegmentsMatched", TypeInt},
	8:  {"numConsumingSegmentsQueried", TypeInt},
	9:  {"minConsumingFreshnessTimeMs", TypeLong},
	10: {"totalDocs", TypeLong},
	11: {"numGroupsLimitReached", TypeString},
	12: {"timeUsedMs", TypeLong},
	13: {"traceInfo", TypeString},
	14: {KeyRequestID, TypeLong},
	15: {"numResizes", TypeInt},
	16: {"resizeTimeMs", TypeLong},
	17: {"threadCpuTimeNs", TypeLong},
	18: {"systemActivitiesCpuTimeNs", TypeLong},
	19: {"responseSerializationCpuTimeNs", TypeLong},
	20: {"numSegmentsPrunedByServer", TypeInt},
	21: {"numSegmentsPrunedByInvalid", TypeInt},
	22: {"numSegmentsPrunedByLimit", TypeInt},
	23: {"numSegmentsPrunedByValue", TypeInt},
	24: {"explainPlanNumEmptyFilterSegments", TypeInt},
	25: {"explainPlanNumMatchAllFilterSegments", TypeInt},
	26: {"numConsumingSegmentsProcessed", TypeInt},
	27: {"numConsumingSegmentsMatched", TypeInt},
	28: {"numBlocks", TypeInt},
	29: {"numRows", TypeInt},
	30: {"operatorExecutionTimeMs", TypeLong},
	31: {"operatorId", TypeString},
	32: {"operatorExecStartTimeMs", TypeLong},
	33: {"operatorExecEndTimeMs", TypeLong},
	34: {"maxRowsInJoinReached", TypeString},
	35: {"numGroupsWarningLimitReached", TypeString},
	36: {"threadMemAllocatedBytes", TypeLong},
	37: {"responseSerMemAllocatedBytes", TypeLong},
	38: {"sorted", TypeBoolean},
	39: {"groupsTrimmed", TypeString},
	40: {"workloadName", TypeString},
	41: {"queryId", TypeString},
	42: {"earlyTerminationReason", TypeString},
	43: {"incompleteMerge", TypeString},
	44: {"liteModeLeafStageLimitReached", TypeString},
}

// CheckMetadata returns the error that a table would give for this entry of
// [Notes.Metadata]: the key is not one of Pinot's, or the value is not of its type.
func CheckMetadata(key, value string) error {
	id, err := metadataID(key)
	if err != nil || metadataKeys[id].typ == TypeString {
		return err
	}
	var room [8]byte
	if _, err := metadataKeys[id].appendValue(room[:0], value); err != nil {
		return metadataKeys[id].refusal(value, err)
	}
	return nil
}

func metadataID(name string) (int, error) {
	id := slices.IndexFunc(metadataKeys[:], func(k metadataKey) bool { return k.name == name })
	if id < 0 {
		return 0, fmt.Errorf("datatable: %.80q is not one of Pinot's metadata keys", name)
	}
	return id, nil
}

func (k metadataKey) refusal(value string, parseErr error) error {
	return fmt.Errorf("datatable: metadata %s is a %v, and cannot be %.40q: %w", k.name, k.typ, value, errors.Unwrap(parseErr))
}

// encodeMetadata writes entries by ascending id. An older Java reader loses its
// place at the first id that it does not know, so the newest must come last.
func encodeMetadata(metadata map[string]string) ([]byte, error) {
	ids := make([]int, 0, 8)
	for name := range metadata {
		id, err := metadataID(name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)

	out := appendInt(make([]byte, 4, 8+12*len(ids)), len(ids))
	for _, id := range ids {
		key := metadataKeys[id]
		var err error
		if out, err = key.appendValue(appendInt(out, id), metadata[key.name]); err != nil {
			return nil, key.refusal(metadata[key.name], err)
		}
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	return out, nil
}

func (k metadataKey) appendValue(out []byte, value string) ([]byte, error) {
	switch k.typ {
	case TypeInt:
		n, err := strconv.ParseInt(value, 10, 32)
		return appendInt(out, int(n)), err
	case TypeLong:
		n, err := strconv.ParseInt(value, 10, 64)
		return binary.BigEndian.AppendUint64(out, uint64(n)), err
	case TypeBoolean:
		set, err := strconv.ParseBool(value)
		return append(out, byte(boolWord(set))), err
	default:
		return appendString(out, value), nil
	}
}

// A metadataValue is a number, or else text that is borrowed from the table.
type metadataValue struct {
	number int64
	text   []byte
}

func eachMetadata(p *parser, visit func(metadataKey, metadataValue)) {
	length := p.count(1)
	if length == 0 {
		return
	}
	p.end = p.at + length
	// Java's writer can count entries that it then omits, so the section's end also stops us.
	for count := p.int32(); count > 0 && p.at < p.end && p.err == nil; count-- {
		id := p.int32()
		if id < 0 || int(id) >= len(metadataKeys) {
			break // the end of an unknown value cannot be found
		}
		switch key := metadataKeys[id]; key.typ {
		case TypeInt:
			visit(key, metadataValue{number: int64(p.int32())})
		case TypeLong:
			visit(key, metadataValue{number: p.int64()})
		case TypeBoolean:
			visit(key, metadataValue{text: p.borrow(1)})
		default:
			visit(key, metadataValue{text: p.borrowString()})
		}
	}
}

func decodeMetadata(p *parser) (metadata map[string]string) {
	eachMetadata(p, func(key metadataKey, value metadataValue) {
		if metadata == nil {
			metadata = make(map[string]string)
		}
		switch key.typ {
		case TypeInt, TypeLong:
			metadata[key.name] = strconv.FormatInt(value.number, 10)
		case TypeBoolean:
			metadata[key.name] = strconv.FormatBool(string(value.text) == "\x01")
		default:
			metadata[key.name] = string(value.text)
		}
	})
	return metadata
}
