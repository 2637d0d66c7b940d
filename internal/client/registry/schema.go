package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// registered is a schema with what else a registry says of it.
type registered struct {
	decode.Schema
	// Subject begins with its context, as in ":.staging:orders-value", unless that is the default one.
	Subject string `json:"subject"`
	RuleSet struct {
		Domain   []rule `json:"domainRules"`
		Encoding []rule `json:"encodingRules"`
	} `json:"ruleSet"`
}

type rule struct {
	Name, Kind, Mode, Type string
	Disabled               bool
}

// qualifyReferences puts each reference that names no context in the context of its schema.
func (r *registered) qualifyReferences() {
	rest, qualified := strings.CutPrefix(r.Subject, ":.")
	context, _, _ := strings.Cut(rest, ":")
	for i, reference := range r.References {
		if qualified && !strings.HasPrefix(reference.Subject, ":.") {
			r.References[i].Subject = ":." + context + ":" + reference.Subject
		}
	}
}

// ruleForReaders names a rule without which the values are not what the producer meant, such as encryption.
func (r *registered) ruleForReaders() error {
	for _, rule := range slices.Concat(r.RuleSet.Encoding, r.RuleSet.Domain) {
		if !rule.Disabled && rule.Kind != "CONDITION" && (rule.Mode == "READ" || rule.Mode == "WRITEREAD") {
			return fmt.Errorf("its rule %q (%s) should change each value as it is read, and the bridge runs no rules; "+
				"to index the values as Kafka holds them, set sourceConfig.schemaRegistry.ignoreRules", rule.Name, rule.Type)
		}
	}
	return nil
}
