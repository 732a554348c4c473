package wire

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tablewire/tablewire/sched"
)

// HeaderPrefix begins the name of a header that holds a request's key.
const HeaderPrefix = "tablewire-"

// NeverRanHeader comes with a status whose request never ran.
const NeverRanHeader = HeaderPrefix + "never-ran"

// mixedCaseKeys are those whose spelling a header's name loses.
var mixedCaseKeys = []string{keyRequestID, keyTimeout, keyMaxBytes, keyWorkload, keySecondary, keyMemory}

// DecodeHeaders fills req's keys from headers, whose names are in lower case. It
// also rewrites Basic credentials there as a bearer token, which is their password.
func DecodeHeaders(headers map[string][]string, req *sched.Request) error {
	for name, values := range headers {
		key, ok := strings.CutPrefix(name, HeaderPrefix)
		if !ok || len(values) == 0 || key == KeyAuthorization {
			continue
		}
		if len(slices.Compact(slices.Clone(values))) > 1 || !utf8.ValidString(values[0]) {
			return fmt.Errorf("the header %.40q must have one value, in UTF-8", name)
		}
		if i := slices.IndexFunc(mixedCaseKeys, func(k string) bool { return strings.EqualFold(k, key) }); i >= 0 {
			key = mixedCaseKeys[i]
		}
		if req.Options == nil {
			req.Options = make(map[string]string)
		}
		req.Options[key] = values[0]
	}
	if credentials := headers[KeyAuthorization]; len(credentials) > 0 {
		headers[KeyAuthorization] = []string{asBearer(credentials[0])}
	}
	return takeRequestID(req)
}

func takeRequestID(req *sched.Request) error {
	text, ok := take(req.Options, keyRequestID)
	if !ok {
		return nil
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("%s is %.40q, not a 64-bit integer", keyRequestID, text)
	}
	req.ID = id
	return nil
}

func asBearer(credentials string) string {
	scheme, encoded, _ := strings.Cut(credentials, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return credentials
	}
	pair, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " =")) // arrow-go sends no padding
	_, password, ok := strings.Cut(string(pair), ":")
	if err != nil || !ok {
		return credentials
	}
	return "Bearer " + password
}
