package filter

// Options describes the filters to tools, such as the one that writes the config's JSON Schema. It maps
// each type's name to a pointer to a struct whose tagged fields are its options, set to their defaults.
func Options() map[string]any {
	options := make(map[string]any)
	for name, f := range filterTypes() {
		options[name] = f
	}
	return options
}
