package broker

import (
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

func unknownAdvice(name string, ownKeys []string) string {
	if advice := foreignAdvice(name); advice != "" {
		return advice
	}
	known := slices.Concat(ownKeys, awsProperties(), slices.Sorted(maps.Keys(catalog())))
	return "unknown setting; " + conf.Suggest(name, known)
}

// foreignAdvice translates the settings of other clients.
func foreignAdvice(name string) string {
	const java, kafkaJS = "is a setting of the Java client; ", "is a setting of KafkaJS; "
	switch name {
	case "sasl.jaas.config":
		return java + `set sasl.username and sasl.password in its place, or "sasl.mechanism": "AWS_MSK_IAM" for IAM`
	case "ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.type", "ssl.truststore.certificates":
		return java + "export the authority as PEM (keytool -exportcert -rfc) and set ssl.ca.location"
	case "ssl.keystore.type", "ssl.keystore.key", "ssl.keystore.certificate.chain":
		return java + "set ssl.keystore.location to a PKCS #12 file, or ssl.certificate.location and ssl.key.location to PEM files"
	case "key.deserializer", "value.deserializer":
		return java + "remove it, and set valueFormat if messages are not JSON"
	case "schema.registry.url", "basic.auth.user.info", "basic.auth.credentials.source":
		return java + "put the registry's address and login under schemaRegistry"
	case "fetch.max.wait.ms":
		return java + "use fetch.wait.max.ms"
	case "max.poll.records", "key.serializer", "value.serializer", "ssl.protocol", "ssl.enabled.protocols", "default.api.timeout.ms",
		"sasl.client.callback.handler.class", "sasl.login.callback.handler.class":
		return java + "remove it"
	case "share.acknowledgement.mode":
		return "is for share groups, and the bridge reads in a consumer group; remove it"
	case "brokers":
		return kafkaJS + "use bootstrap.servers"
	case "ssl", "sasl":
		return kafkaJS + "use security.protocol, with sasl.mechanism, sasl.username and sasl.password"
	case "default.topic.config", "default_topic_conf":
		return "is not needed; move its properties up, next to the others"
	default:
		return ""
	}
}
