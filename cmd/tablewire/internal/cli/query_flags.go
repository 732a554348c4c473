package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/sched"
)

// parseURLs reads the first argument and any more, each of which may be a list with commas.
func parseURLs(args []string) (urls []endpoint.URL, _ error) {
	for _, arg := range args {
		texts := strings.Split(arg, ",")
		if _, err := endpoint.ParseURL(arg); err == nil && strings.Count(arg, "://") == 1 {
			texts = []string{arg} // a socket's path may have a comma
		}
		for _, text := range texts {
			url, err := endpoint.ParseURL(text)
			if err != nil {
				return nil, err
			}
			urls = append(urls, url)
		}
	}
	return urls, nil
}

// addOption takes one value of --option.
func addOption(req *sched.Request, text string) error {
	key, value, found := strings.Cut(text, "=")
	switch {
	case !found || key == "" || !utf8.ValidString(text):
		return errors.New("want KEY=VALUE, in UTF-8")
	case key == "requestId" || key == "cancel" || key == "enableStreaming" || key == "payloadType":
		return fmt.Errorf("%s is the client's own to set", key)
	}
	if req.Options == nil {
		req.Options = make(map[string]string)
	}
	req.Options[key] = value
	return nil
}

const (
	tokenVariable = "TABLEWIRE_TOKEN"
	maxTokenBytes = 64 << 10
)

// readToken reads the file, or without one the environment. No error shows the token.
func readToken(path string) (string, error) {
	source, text := tokenVariable, os.Getenv(tokenVariable)
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		source, text = path, string(content)
	}
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case len(text) > maxTokenBytes:
		return "", fmt.Errorf("%s has more than %d bytes, too many for a token", source, maxTokenBytes)
	case token == "" && path != "":
		return "", fmt.Errorf("%s holds no token", source)
	case !utf8.ValidString(token) || strings.ContainsRune(token, 0):
		return "", fmt.Errorf("%s is not UTF-8 text", source)
	case len(strings.Fields(token)) > 1:
		return "", fmt.Errorf("%s must hold one token and nothing else", source)
	}
	return token, nil
}
