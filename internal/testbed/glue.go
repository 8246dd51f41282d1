package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// foldedName is what Glue and Hive take as a name.
var foldedName = regexp.MustCompile(`^[a-z0-9_]+$`)

// StartGlue serves as much of AWS Glue as an Iceberg writer needs, to requests
// signed with GatewayAccessKey.
func StartGlue() *httptest.Server {
	return httptest.NewServer(&glueMock{databases: map[string]bool{}, tables: map[string]glueTable{}})
}

type glueMock struct {
	mu        sync.Mutex
	databases map[string]bool
	tables    map[string]glueTable
	versions  int
}

type glueTable struct {
	Name, DatabaseName, TableType string
	VersionID                     string `json:"VersionId"`
	Parameters                    map[string]string
}

type glueRequest struct {
	Name, DatabaseName string
	VersionID          string `json:"VersionId"`
	DatabaseInput      struct{ Name string }
	TableInput         glueTable
}

func glueFailure(kind string) answer {
	return answer{http.StatusBadRequest, fmt.Appendf(nil, `{"__type": "%sException"}`, kind)}
}

func (g *glueMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request glueRequest
	if !isSigned(r) || json.NewDecoder(r.Body).Decode(&request) != nil {
		glueFailure("InvalidSignature").send(w)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), request).send(w)
}

func (g *glueMock) answer(action string, r glueRequest) answer {
	key := r.DatabaseName + "." + r.Name + r.TableInput.Name
	table, exists := g.tables[key]
	switch {
	case action == "GetDatabases":
		return done
	case !foldedName.MatchString(r.DatabaseName + r.Name + r.TableInput.Name + r.DatabaseInput.Name):
		return glueFailure("InvalidInput")
	case action == "CreateDatabase":
		g.databases[r.DatabaseInput.Name] = true
		return done
	case action == "GetDatabase" && g.databases[r.Name]:
		return answer{http.StatusOK, fmt.Appendf(nil, `{"Database": {"Name": %q}}`, r.Name)}
	case action == "GetTable" && exists:
		body, _ := json.Marshal(map[string]glueTable{"Table": table}) // strings always encode
		return answer{http.StatusOK, body}
	case action == "CreateTable" && exists:
		return glueFailure("AlreadyExists")
	case action == "UpdateTable" && r.VersionID != table.VersionID:
		return glueFailure("ConcurrentModification")
	case action == "CreateTable" && g.databases[r.DatabaseName], action == "UpdateTable" && exists:
		g.versions++
		r.TableInput.DatabaseName, r.TableInput.VersionID = r.DatabaseName, strconv.Itoa(g.versions)
		g.tables[key] = r.TableInput
		return done
	}
	return glueFailure("EntityNotFound")
}
