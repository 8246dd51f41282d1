package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
)

// answer is a reply that has not been sent yet.
type answer struct {
	status int
	body   []byte
}

func (a answer) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}

var done = answer{http.StatusOK, []byte("{}")}

func failure(status int, message string) answer {
	type detail struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Code    int    `json:"code"`
	}
	body, _ := json.Marshal(map[string]detail{"error": {message, http.StatusText(status), status}}) // strings and numbers always encode
	return answer{status, body}
}

// refusal calls every failure a conflict, unless something is missing: the SQL
// catalog does not tell a stale commit from other errors.
func refusal(err error) answer {
	if errors.Is(err, catalog.ErrNoSuchTable) || errors.Is(err, catalog.ErrNoSuchNamespace) {
		return failure(http.StatusNotFound, err.Error())
	}
	return failure(http.StatusConflict, err.Error())
}

func metadataAnswer(metadata table.Metadata, location string, err error) answer {
	if err != nil {
		return refusal(err)
	}
	body, err := json.Marshal(struct {
		Metadata table.Metadata `json:"metadata"`
		Location string         `json:"metadata-location"`
	}{metadata, location})
	if err != nil {
		return failure(http.StatusInternalServerError, err.Error())
	}
	return answer{http.StatusOK, body}
}

func tableAnswer(t *table.Table, err error) answer {
	if err != nil {
		return refusal(err)
	}
	return metadataAnswer(t.Metadata(), t.MetadataLocation(), nil)
}

func (c *Catalog) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) answer{
		"GET /v1/config":                                 func(*http.Request) answer { return done },
		"POST /v1/namespaces":                            c.createNamespace,
		"POST /v1/namespaces/{namespace}/tables":         c.createTable,
		"GET /v1/namespaces/{namespace}/tables/{table}":  c.loadTable,
		"POST /v1/namespaces/{namespace}/tables/{table}": c.commit,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			handle(r).send(w)
		})
	}
	return mux
}

func identifier(r *http.Request) table.Identifier {
	return table.Identifier{r.PathValue("namespace"), r.PathValue("table")}
}

func (c *Catalog) createNamespace(r *http.Request) answer {
	var request struct{ Namespace table.Identifier }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	if err := c.tables.CreateNamespace(r.Context(), request.Namespace, nil); err != nil {
		return refusal(err)
	}
	return done
}

func (c *Catalog) createTable(r *http.Request) answer {
	var request struct {
		Name       string
		Schema     *iceberg.Schema
		Properties iceberg.Properties
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	id := table.Identifier{r.PathValue("namespace"), request.Name}
	return tableAnswer(c.tables.CreateTable(r.Context(), id, request.Schema, catalog.WithProperties(request.Properties)))
}

func (c *Catalog) loadTable(r *http.Request) answer {
	defer c.applyHeld(r.PathValue("table"))
	return tableAnswer(c.tables.LoadTable(r.Context(), identifier(r)))
}

func (c *Catalog) commit(r *http.Request) answer {
	var request struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	// A commit goes on when its client has left.
	ctx, id := context.WithoutCancel(r.Context()), identifier(r)
	apply := func() answer {
		return metadataAnswer(c.tables.CommitTable(ctx, id, request.Requirements, request.Updates))
	}
	if hold := c.takeHold(r.PathValue("table"), request.Updates); hold != nil {
		return hold.keep(r.Context(), apply)
	}
	return c.commitWithFault(r, apply)
}
