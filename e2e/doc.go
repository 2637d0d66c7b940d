// Package e2e tests the built binary against real Kafka and real engines. Without those servers
// its tests skip; make test starts them.
package e2e
