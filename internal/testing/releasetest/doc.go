// Package releasetest holds only tests, which set this commit's client and
// server against those of each release. They need git and the repository's history.
package releasetest
