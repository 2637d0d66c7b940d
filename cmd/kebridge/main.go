// Command kebridge moves Kafka messages into Elasticsearch or OpenSearch.
package main

import "github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli"

func main() { cli.Main() }
