// Package interop tests this module against Apache Pinot's released Java
// classes. The tests need Java, so they have a build tag: run "make interop".
package interop
