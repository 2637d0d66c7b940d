// Package registrytest is a stand-in for a Schema Registry, for tests and benchmarks. Serve it with
// httptest.NewServer(registrytest.New()).
package registrytest

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// Registry is an http.Handler with the registry's routes for reading and adding schemas.
type Registry struct {
	routes *http.ServeMux

	mu sync.Mutex
	// schemas holds the schema with id n at n-1, and subjects the ids of each subject's versions.
	schemas       []decode.Schema
	subjects      map[string][]int32
	requests      []string
	status        int
	authorization string
}

// New returns an empty registry.
func New() *Registry {
	r := &Registry{routes: http.NewServeMux(), subjects: make(map[string][]int32)}
	r.routes.HandleFunc("GET /schemas/ids/{id}", r.getSchema)
	r.routes.HandleFunc("GET /schemas/guids/{id}", r.getSchema)
	r.routes.HandleFunc("GET /schemas/ids/{id}/subjects", r.getSubjects)
	r.routes.HandleFunc("GET /subjects", r.getSubjects)
	r.routes.HandleFunc("GET /subjects/{subject}/versions/{version}", r.getVersion)
	r.routes.HandleFunc("POST /subjects/{subject}/versions", r.postVersion)
	return r
}

// Add registers a schema as the subject's next version, and returns its id. Ids count from 1, and a
// schema that is already known keeps its own.
func (r *Registry) Add(subject string, schema decode.Schema) int32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.add(subject, schema)
}

func (r *Registry) add(subject string, schema decode.Schema) int32 {
	i := slices.IndexFunc(r.schemas, func(s decode.Schema) bool {
		return s.Text == schema.Text && slices.Equal(s.References, schema.References)
	})
	if i < 0 {
		i, r.schemas = len(r.schemas), append(r.schemas, schema)
	}
	id := int32(i + 1)
	if !slices.Contains(r.subjects[subject], id) {
		r.subjects[subject] = append(r.subjects[subject], id)
	}
	return id
}

// FailWith answers every request with the given status, until it is called with 0.
func (r *Registry) FailWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// Require refuses the requests whose Authorization header is not the given one. Empty admits all.
func (r *Registry) Require(authorization string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.authorization = authorization
}

// Requests returns the paths that were asked for so far.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// GUID returns the GUID of the schema with the given id.
func GUID(id int32) [16]byte {
	return [16]byte(binary.BigEndian.AppendUint32([]byte("registrytest"), uint32(id)))
}

// Frame puts the prefix that names a schema before body. A Protobuf body begins with its message
// indexes: one zero byte for the file's first message.
func Frame(id int32, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), body...)
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, req.URL.Path)
	switch {
	case r.status != 0:
		refuse(w, r.status, r.status)
	case r.authorization != "" && req.Header.Get("Authorization") != r.authorization:
		refuse(w, http.StatusUnauthorized, 40101)
	default:
		r.routes.ServeHTTP(w, req)
	}
}

// find returns the id that a number or a GUID names, or 0.
func (r *Registry) find(name string) int32 {
	for id := int32(1); int(id) <= len(r.schemas); id++ {
		if name == (decode.SchemaID{Number: id}).String() || name == (decode.SchemaID{GUID: GUID(id)}).String() {
			return id
		}
	}
	return 0
}

func (r *Registry) getSchema(w http.ResponseWriter, req *http.Request) {
	id := r.find(req.PathValue("id"))
	if id == 0 {
		refuse(w, http.StatusNotFound, 40403)
		return
	}
	reply(w, http.StatusOK, r.schemas[id-1])
}

func (r *Registry) getSubjects(w http.ResponseWriter, req *http.Request) {
	name, subjects := req.PathValue("id"), []string{}
	for subject, ids := range r.subjects {
		if name == "" || slices.Contains(ids, r.find(name)) {
			subjects = append(subjects, subject)
		}
	}
	slices.Sort(subjects)
	reply(w, http.StatusOK, subjects)
}

func (r *Registry) getVersion(w http.ResponseWriter, req *http.Request) {
	ids := r.subjects[req.PathValue("subject")]
	switch version, err := strconv.Atoi(req.PathValue("version")); {
	case len(ids) == 0:
		refuse(w, http.StatusNotFound, 40401)
	case req.PathValue("version") == "latest":
		reply(w, http.StatusOK, r.schemas[ids[len(ids)-1]-1])
	case err != nil || version < 1 || version > len(ids):
		refuse(w, http.StatusNotFound, 40402)
	default:
		reply(w, http.StatusOK, r.schemas[ids[version-1]-1])
	}
}

func (r *Registry) postVersion(w http.ResponseWriter, req *http.Request) {
	var schema decode.Schema
	if err := json.NewDecoder(req.Body).Decode(&schema); err != nil || schema.Text == "" {
		refuse(w, http.StatusUnprocessableEntity, 42201)
		return
	}
	reply(w, http.StatusOK, map[string]int32{"id": r.add(req.PathValue("subject"), schema)})
}

func refuse(w http.ResponseWriter, status, code int) {
	reply(w, status, map[string]any{"error_code": code, "message": http.StatusText(status)})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}
