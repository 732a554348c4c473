package serve

import "github.com/tablewire/tablewire/sched"

// What a request holds beside its text, in bytes.
const (
	callBytes    = 1 << 10 // its call, contexts and place in the queue
	optionBytes  = 80      // two strings, in a map that may be half empty
	segmentBytes = 16
	paramBytes   = 48
)

// EstimateSize returns about what a message will hold once it is decoded.
func EstimateSize(message, options, segments int) int64 {
	return callBytes + int64(message) + int64(options)*optionBytes + int64(segments)*segmentBytes
}

// SizeOf returns about what req holds. The message that it was decoded from is
// the least, since one short string may keep a copy of all of it alive.
// It may call the user's code.
func SizeOf(req *sched.Request, message int) int64 {
	content := int64(TextSize(req.Query, req.Segments, req.Options))
	if body, ok := req.Body.(interface{ RetainedBytes() int64 }); ok {
		content += body.RetainedBytes()
	}
	params := int64(cap(req.Params)) * paramBytes
	for _, p := range req.Params {
		params += int64(len(p.Name) + p.Value.Len())
	}
	if len(req.Params) > 0 {
		params += int64(len(req.Query)) // like them, it is a copy beside the message
	}
	return max(content, int64(message)) + params + EstimateSize(0, len(req.Options), cap(req.Segments))
}

// TextSize returns the length of all of a request's strings.
func TextSize(query string, segments []string, options map[string]string) int {
	size := len(query)
	for _, segment := range segments {
		size += len(segment)
	}
	for key, value := range options {
		size += len(key) + len(value)
	}
	return size
}

// HeaderSize returns about what a gRPC call's headers hold.
func HeaderSize(headers map[string][]string) (size int64) {
	for key, values := range headers {
		size += optionBytes + int64(TextSize(key, values, nil)) + int64(len(values))*segmentBytes
	}
	return size
}
