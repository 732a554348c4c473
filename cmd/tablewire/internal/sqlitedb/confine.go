package sqlitedb

import (
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// confine leaves a connection able only to read its own database. Opening the
// file read-only is not enough: that still allows ATTACH, VACUUM INTO,
// temporary tables, and pragmas and transactions that outlast a request.
func (c *conn) confine() error {
	c.raw.Limit(sqlite3.LIMIT_ATTACHED, 0)
	if _, err := c.raw.Config(sqlite3.DBCONFIG_DEFENSIVE, true); err != nil {
		return err
	}
	// The file's views may then use FTS5's functions. They can do no more than a request's own SQL.
	if _, err := c.raw.Config(sqlite3.DBCONFIG_TRUSTED_SCHEMA, true); err != nil {
		return err
	}
	if err := c.raw.Exec("PRAGMA query_only = ON"); err != nil {
		return err
	}
	return c.raw.SetAuthorizer(c.authorize)
}

// authorize is asked about each thing that a statement would do, as it is compiled.
func (c *conn) authorize(action sqlite3.AuthorizerActionCode, name, argument, _, _ string) sqlite3.AuthorizerReturnCode {
	if action == sqlite3.AUTH_READ && argument != "" {
		c.readsTable = true
	}
	if permitted(action, name, argument) {
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

func permitted(action sqlite3.AuthorizerActionCode, name, argument string) bool {
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_READ, sqlite3.AUTH_FUNCTION, sqlite3.AUTH_RECURSIVE:
		return true
	case sqlite3.AUTH_INSERT, sqlite3.AUTH_UPDATE, sqlite3.AUTH_DELETE:
		// An R*Tree compiles its writes even when it is only read. A request's
		// own are refused once compiled, and query_only stops any from running.
		return true
	case sqlite3.AUTH_PRAGMA:
		return onlyReports(name, argument)
	default:
		return false
	}
}

func onlyReports(pragma, argument string) bool {
	switch strings.ToLower(pragma) {
	case "table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list",
		"page_count", "data_version":
		return true
	case "page_size", "encoding", "user_version", "application_id":
		return argument == "" // an argument would set it
	default:
		return false
	}
}
