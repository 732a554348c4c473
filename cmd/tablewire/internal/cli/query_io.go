package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
)

// queryIO is where a query's text comes from, and where its result goes.
type queryIO struct {
	*formatFlags
	file, output string
}

func (q *queryIO) register(cmd *cobra.Command) {
	q.formatFlags = newFormatFlags(cmd)
	cmd.PreRunE = q.chooseFormat
	cmd.Flags().Func("file", "read the query from this `FILE` in place of TEXT; - is standard input", into(&q.file, fileName))
	cmd.Flags().Func("output", "write the result to this `FILE`, only if it is whole; its extension sets the default format", into(&q.output, fileName))
}

// checkArguments wants any number of URLs, and then the text unless a file has it.
func (q *queryIO) checkArguments(cmd *cobra.Command, args []string) error {
	names := []string{"URL", "TEXT"}
	if q.file != "" {
		names = names[:1]
	}
	for len(args) > len(names) && strings.Contains(args[1], "://") {
		args = args[1:]
	}
	return arguments(names...)(cmd, args)
}

// maxQueryBytes is the most that a server takes by default.
const maxQueryBytes = 16 << 20

// splitArguments returns the URLs, and the text from wherever it is.
func (q *queryIO) splitArguments(cmd *cobra.Command, args []string) (urls []string, text string, err error) {
	name := q.file
	if name == "" {
		args, text = args[:len(args)-1], args[len(args)-1]
		if text != "-" {
			return args, text, nil
		}
		name = text
	}
	text, err = readInput(cmd, name, readQuery)
	return args, text, failed(err)
}

// hiddenLine matches a comment with more text after a lone carriage return. An editor shows that text as a
// new line, but SQLite ends a comment only at a line feed, so it would run the query without it.
var hiddenLine = regexp.MustCompile(`--[^\n]*\r[ \t]*\S`)

func readQuery(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxQueryBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxQueryBytes:
		return "", fmt.Errorf("the query has more than %d bytes", maxQueryBytes)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", errors.New("the query is not UTF-8 text")
	case len(bytes.TrimSpace(text)) == 0:
		return "", errors.New("there is no query")
	case hiddenLine.Match(text):
		return "", errors.New("a -- comment ends in a lone carriage return, so it would hide the next line: save the query with LF or CRLF line endings")
	}
	return string(text), nil
}

// chooseFormat lets the output's extension stand in for --format.
func (q *queryIO) chooseFormat(cmd *cobra.Command, _ []string) (err error) {
	if !cmd.Flags().Changed("format") {
		q.format, err = formatOfFile(q.output)
	}
	return err
}

// deliver calls fetch with the writer that the flags ask for.
func (q *queryIO) deliver(cmd *cobra.Command, fetch func(context.Context, render.Writer) error) error {
	if q.output == "" || q.output == "-" {
		return q.show(cmd.Context(), cmd, cmd.OutOrStdout(), fetch)
	}
	return writeFile(cmd.Context(), q.output, func(ctx context.Context, file io.Writer) error { return q.show(ctx, cmd, file, fetch) })
}

func (q *queryIO) show(ctx context.Context, cmd *cobra.Command, out io.Writer, fetch func(context.Context, render.Writer) error) (err error) {
	writer, err := q.writer(out)
	if err != nil {
		return err
	}
	defer func() {
		if stream, ok := writer.(*arrowStream); ok && err != nil {
			stream.cut()
		}
	}()
	shared := isTerminal(out) && q.format != "summary"
	if !isTerminal(cmd.ErrOrStderr()) || shared && q.format == "json" { // whose blocks end in the middle of a line
		return fetch(ctx, writer)
	}
	progress := render.NewProgress(writer, cmd.ErrOrStderr())
	defer progress.Stop()
	progress.Shared = shared
	return fetch(ctx, progress)
}
