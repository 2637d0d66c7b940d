package broker

// ConsumerProperties lists, in no order, the properties that can have an effect on a consumer.
func ConsumerProperties() []string {
	names := awsProperties()
	for name, entry := range catalog() {
		if entry.role != "P" && entry.kind != "see dedicated API" && !withoutEffect(entry.name) && foreignAdvice(entry.name) == "" {
			names = append(names, name)
		}
	}
	return names
}
