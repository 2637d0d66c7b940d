package elastic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// valuesPath leads from the mapping of the kebridge field to that of rescued.values.
const valuesPath = ".properties.rescued.properties.values"

// missingFieldMapping returns the mapping of what an index lacks of the kebridge field, or "".
func missingFieldMapping(has *misfit.Mapping) string {
	var parts []string
	for _, part := range []string{ownfield.KafkaMapping, ownfield.TraceMapping, ownfield.RescuedMapping} {
		if has.Field(jsonscan.ReservedField+"."+gjson.Parse(part).Str) == nil {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return ""
	}
	return `{"properties":{` + strings.Join(parts, ",") + `}}`
}

// withField adds the kebridge field to the mappings at a path in a JSON object, unless it is there.
func withField(body, path string) string {
	path += ".properties." + jsonscan.ReservedField
	if gjson.Get(body, path).Exists() {
		return body
	}
	return setRaw(setRaw(body, path, missingFieldMapping(new(misfit.Mapping))), path+valuesPath, ownfield.Keyword)
}
