// Package clients tests the command against clients that others wrote: pyarrow,
// ADBC, JDBC, arrow-go's database/sql driver and curl. The Python and Java halves
// are in testdata/clients. The tests have a build tag: run "make clients".
package clients
