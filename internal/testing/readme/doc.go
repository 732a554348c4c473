// Package readme tests the code in the project's README.
package readme
