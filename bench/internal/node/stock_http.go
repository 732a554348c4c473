package node

import (
	"encoding/csv"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// NewHTTPServer returns the server that both sides' handlers run on.
func NewHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
}

var compressors = sync.Pool{New: func() any {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // the options are valid
	return w
}}

// answerStockHTTP does a job on its request's goroutine. If it fails, the client misses rows.
func answerStockHTTP(w http.ResponseWriter, r *http.Request) {
	query, _ := io.ReadAll(r.Body) // a cut one does not parse
	job, err := parseJob(string(query))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var body io.Writer = w
	if r.Header.Get("Accept-Encoding") == "zstd" {
		w.Header().Set("Content-Encoding", "zstd")
		compressor := compressors.Get().(*zstd.Encoder)
		defer compressors.Put(compressor)
		compressor.Reset(w)
		defer compressor.Close()
		body = compressor
	}
	out, hash := csv.NewWriter(body), uint64(1)
	defer out.Flush()
	err = out.Write([]string{"id", "hash"})
	for id := int64(0); id < job.Rows && err == nil; id++ {
		hash = compute(hash, job.Steps)
		err = out.Write([]string{strconv.FormatInt(id, 10), strconv.FormatInt(int64(hash), 10)})
		if id%1024 == 0 && r.Context().Err() != nil {
			return
		}
	}
}
