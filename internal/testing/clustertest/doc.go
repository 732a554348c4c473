// Package clustertest tests clusters on a real etcd, with real server processes.
// It holds only tests, which need the build tag integration and etcd and etcdctl on the PATH.
//
// From etcd 3.6 on, they need etcdutl too.
package clustertest
