// Package restarttest restarts and kills real serve processes under the load of
// a failover client. Its tests need the build tag integration.
package restarttest
