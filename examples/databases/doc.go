// Package databases tests sqltable against PostgreSQL, MariaDB and DuckDB,
// through a server and a client. Its tests need the integration build tag.
package databases
