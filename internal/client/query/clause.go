package query

// Clause is an object of the engine's query language. It is encoded as JSON, so a value in it stays a value.
type Clause map[string]any

// Term matches documents whose field has exactly the value.
func Term[T string | int32 | int64](field string, value T) Clause {
	return Clause{"term": Clause{field: value}}
}

// Terms matches documents whose field has exactly one of the values.
func Terms[T string | int64](field string, values []T) Clause {
	return Clause{"terms": Clause{field: values}}
}

// Phrase is Term for a field that may be mapped as text, where it matches some other values too.
func Phrase(field, value string) Clause { return Clause{"match_phrase": Clause{field: value}} }

// IDs matches documents by id.
func IDs(ids ...string) Clause { return Clause{"ids": Clause{"values": append([]string{}, ids...)}} }

// Exists matches documents that have the field.
func Exists(field string) Clause { return Clause{"exists": Clause{"field": field}} }

// AtLeast matches documents whose field is from or more.
func AtLeast(field string, from int64) Clause {
	return Clause{"range": Clause{field: Clause{"gte": from}}}
}

// All matches what every clause matches.
func All(clauses ...Clause) Clause {
	return Clause{"bool": Clause{"filter": append([]Clause{}, clauses...)}}
}

// Any matches what one or more of the clauses match.
func Any(first Clause, more ...Clause) Clause {
	return Clause{"bool": Clause{"should": append([]Clause{first}, more...)}}
}

// Not matches what the clause does not.
func Not(clause Clause) Clause { return Clause{"bool": Clause{"must_not": clause}} }
