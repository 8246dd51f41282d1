package integration

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
)

func TestCatalogInPostgres(t *testing.T) {
	t.Parallel()
	const password = testbed.SecretMark + "password"
	home := newDatabase(t)
	role := home.name + "_writer"
	home.exec("CREATE ROLE " + role + " LOGIN PASSWORD '" + password + "'")
	p := onS3(t, newDatabaseWith(t, oneTable), home.urlAs(url.UserPassword(role, password)))

	grant := "GRANT USAGE, CREATE ON SCHEMA public TO " + role + ";"
	unmet := p.run(1, "check").Output()
	requireContains(t, unmet, grant)
	home.exec(grant)
	requireNoSecret(t, unmet, p.run(0, "check").Output())
	if home.text("to_regclass('iceberg_tables')") != "" {
		t.Fatal("check made the catalog's tables")
	}

	p.start()
	p.requireReplicates()
	p.stop()
	home.exec("REVOKE CREATE ON SCHEMA public FROM " + role)
	p.start()
	p.requireReplicates()
	p.requireSnippetWorks("PGPASSWORD=" + password)
	p.requireDiscreet()

	old := p.described("t").Location
	home.exec("UPDATE iceberg_tables SET table_name = 'renamed'")
	p.run(0, "reload", "t")
	p.requireReplicates()
	if p.described("t").Location == old {
		t.Errorf("the new table shares %s with the renamed one", old)
	}
}

func TestGlueFoldsNames(t *testing.T) {
	t.Parallel()
	glue := testbed.StartGlue()
	t.Cleanup(glue.Close)
	requireFoldedNames(t, "glue://", propertyFlags(map[string]string{
		"glue.endpoint": glue.URL, "glue.access-key-id": testbed.GatewayAccessKey, "glue.secret-access-key": testbed.GatewaySecretKey,
	})...)
}

func TestHiveFoldsNames(t *testing.T) {
	t.Parallel()
	hive, err := testbed.StartHive()
	must(t, err)
	t.Cleanup(func() { must(t, hive.Close()) })
	requireFoldedNames(t, hive.URL())
}

// requireFoldedNames reads the tables by registering their metadata in the
// Java catalog, as the readers speak neither Glue nor Hive.
func requireFoldedNames(t *testing.T, catalog string, flags ...string) {
	t.Helper()
	db := newDatabaseWith(t, oneTable+`CREATE TABLE "T" (LIKE t INCLUDING ALL); INSERT INTO "T" VALUES (7, 'upper')`)
	p := onS3(t, db, catalog, flags...)
	requireContains(t, p.run(0, "check").Stdout, "lists its namespaces", "can be listed and written")
	p.start()
	p.wait()
	db.exec(`UPDATE t SET v = 'lower' WHERE id = 1; INSERT INTO "T" VALUES (8, 'case')`)
	p.wait()

	p.catalog = restCatalog.get(t).URL()
	var names []string
	for _, table := range []string{"t", "T"} {
		shown := p.described(table)
		names = append(names, shown.Name)
		must(t, restCatalog.get(t).Register(p.namespace, table, shown.MetadataLocation))
	}
	if names[0] != "t" || !strings.HasPrefix(names[1], "t_") || slices.Contains(names, "T") {
		t.Errorf("the tables are called %q", names)
	}
	p.requireEqual("t", `"T"`)
	p.requireDiscreet()
}
