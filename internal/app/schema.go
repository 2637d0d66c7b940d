package app

import (
	"encoding/json"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app/confschema"
)

// Schema returns the text of config.schema.json.
func Schema() ([]byte, error) {
	text, err := json.MarshalIndent(confschema.Generate("kebridge config.json", defaults()), "", "  ")
	return append(text, '\n'), err
}
